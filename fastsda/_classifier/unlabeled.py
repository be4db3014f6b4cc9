"""A wrapper that keeps scikit-learn from cutting up the unlabelled data."""

from collections.abc import Mapping

from fastsda._utils.types import UnlabeledLike


class Unlabeled:
    """Unlabelled data that cross-validation passes on whole.

    scikit-learn cuts up any argument of `fit` that happens to be as long as `X`, as it does with `y`. This
    wrapper has no length, so every fold gets all of the data.

    Parameters
    ----------
    X : anything that `TransferClassifier.fit` takes as `X_target`

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from fastsda import TransferClassifier, Unlabeled
    >>> from fastsda.datasets import make_reviews
    >>> books, kitchen = make_reviews(400, domains=["books", "kitchen"], random_state=0).values()
    >>> search = GridSearchCV(TransferClassifier(random_state=0), {"C": [0.3, 3]}, cv=2)
    >>> search = search.fit(books.X_train, books.y_train, X_target=Unlabeled(kitchen.X_train))
    >>> search.best_estimator_.self_trained_
    True
    """

    def __init__(self, X: UnlabeledLike | Mapping[str, UnlabeledLike]) -> None:
        self.X = X

    def __repr__(self) -> str:
        return f"Unlabeled({type(self.X).__name__})"
