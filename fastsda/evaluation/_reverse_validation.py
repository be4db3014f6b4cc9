"""Scoring an adaptation without the target's labels."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import recall_score

from fastsda._classifier import Unlabeled
from fastsda._classifier.unlabeled import UnlabeledData
from fastsda._input.documents import count_documents, join_documents, read_documents, take_documents
from fastsda._input.labels import encode_labels
from fastsda._input.parameters import draw_seed
from fastsda._linear import assign_folds, duplicate_groups
from fastsda._utils.types import DocumentsLike, RandomStateLike, UnlabeledLike


def reverse_validation_score(
    estimator: BaseEstimator,
    X: DocumentsLike,
    y: ArrayLike,
    *,
    X_target: UnlabeledLike | Unlabeled,
    random_state: RandomStateLike = 0,
) -> float:
    """Adapt from the source to the target, adapt back from the predicted labels, and score on the source.

    A method that labels the target well can relearn the source from those labels, so a higher score marks
    better settings. It ranks them; it does not estimate the accuracy on the target.

    Parameters
    ----------
    estimator : classifier whose `fit` takes `X_target`
        Cloned, and fitted twice.
    X, y : the labelled source
        A fifth is held out for the score, with any repeats of its rows.
    X_target : the unlabelled target
    random_state : int, generator or None, default=0
        Seeds the split. Use the same one for all the settings compared.

    Returns
    -------
    float
        The balanced accuracy on the held-out rows.

    Examples
    --------
    >>> from fastsda import TransferClassifier
    >>> from fastsda.datasets import make_reviews
    >>> from fastsda.evaluation import reverse_validation_score
    >>> data = make_reviews(200, domains=["books", "kitchen"], n_unlabeled=200, random_state=0)
    >>> books, kitchen = data.values()
    >>> model = TransferClassifier(random_state=0)
    >>> reverse_validation_score(model, books.X_train, books.y_train, X_target=kitchen.X_unlabeled) > 0.5
    True
    """
    source = read_documents(X)
    seed = draw_seed(random_state)
    classes, labels = encode_labels(y, count_documents(source))
    pieces = UnlabeledData(X_target, "X_target", seed).pieces
    if not pieces:
        raise ValueError("X_target must hold the unlabelled target documents.")
    target = join_documents(pieces)
    is_held_out = assign_folds(labels, duplicate_groups(source), seed) == 0
    train, test = (take_documents(source, np.flatnonzero(rows)) for rows in (~is_held_out, is_held_out))

    forward = clone(estimator).fit(train, classes[labels[~is_held_out]], X_target=Unlabeled(target))
    guesses = forward.predict(target)
    if len(np.unique(guesses)) < 2:
        return 1 / len(classes)  # nothing can be learned from one class
    backward = clone(estimator)
    if "target_prior" in backward.get_params():
        backward.set_params(target_prior=None)  # it describes the other domain
    backward.fit(target, guesses, X_target=Unlabeled(train))
    truth = labels[is_held_out]
    predicted = np.searchsorted(classes, backward.predict(test))
    # The balanced accuracy, without its warning about a class that no held-out row has.
    return float(recall_score(truth, predicted, labels=np.unique(truth), average="macro"))
