"""The transductive SVM, trained by switching many pairs of labels at once."""

from collections.abc import Iterator

import numpy as np

from fastsda._input.parameters import check_number
from fastsda._utils.types import CLike, RandomStateLike
from fastsda.baselines._base import AdaptationTask, Baseline

_FIRST_WEIGHT = 1e-5
_GROWTH = 1.5


class TransductiveSVM(Baseline):
    """The multiple-switch transductive SVM (Sindhwani and Keerthi 2006), for two classes.

    It seeks both a linear SVM and labels for the unlabelled rows, a fixed share of them positive, so that
    the boundary passes where those rows are few. Their weight grows from 1e-5 by factors of 1.5. At each
    step, pairs of labels in the wrong order are switched and the SVM is refitted, until none is left.

    `X_target` and `X_unlabeled` are treated alike, as Glorot et al. (2011) give it every other domain.

    It was checked against the authors' SVMlin code. It has our own solver, and no limit on switches.

    Parameters
    ----------
    unlabeled_weight : float, default=1.0
        The final weight of all unlabelled rows together, over that of all labelled ones.
    positive_share : float or None, default=None
        The share of unlabelled rows in `classes_[1]`. None is the source's share.
    C : "auto", float or list of float, default="auto"
        The inverse regularisation, chosen by cross-validation of the plain SVM on the source.
    n_threads : int or None, default=None
    random_state : int, generator or None, default=None

    Attributes
    ----------
    pseudo_labels_ : ndarray
        For each unlabelled row, the target's first, the position in `classes_` of its final label.
    classes_, coef_, intercept_, C_, vectorizer_

    Notes
    -----
    The objective, schedule and switching rule were checked against the authors' SVMlin code, as Shogun
    ships it. Its lambda is 1 / (2 C n) for n labelled rows. The Newton solver is ours, and switches are not
    limited in number.

    Examples
    --------
    >>> from fastsda.baselines import TransductiveSVM
    >>> from fastsda.datasets import make_reviews
    >>> data = make_reviews(200, domains=["books", "kitchen"], n_unlabeled=200, random_state=0)
    >>> books, kitchen = data.values()
    >>> model = TransductiveSVM(positive_share=0.5, random_state=0)
    >>> model = model.fit(books.X_train, books.y_train, X_target=kitchen.X_unlabeled)
    >>> print(model.pseudo_labels_.mean())
    0.5
    >>> model.predict(kitchen.X_test).shape
    (400,)
    """

    _two_classes_only = True

    def __init__(
        self,
        *,
        unlabeled_weight: float = 1.0,
        positive_share: float | None = None,
        C: CLike = "auto",
        n_threads: int | None = None,
        random_state: RandomStateLike = None,
    ) -> None:
        self.unlabeled_weight = unlabeled_weight
        self.positive_share = positive_share
        self.C = C
        self.n_threads = n_threads
        self.random_state = random_state

    def _check_parameters(self) -> None:
        check_number("unlabeled_weight", self.unlabeled_weight, positive=True)
        if self.positive_share is not None:
            check_number("positive_share", self.positive_share, positive=True, below=1)

    def _adapt(self, task: AdaptationTask) -> tuple[np.ndarray, np.ndarray]:
        model = self._fit_on_source(task, [task.X])
        unlabeled = task.X[task.n_source :]
        self.pseudo_labels_ = labels = np.zeros(unlabeled.shape[0], np.intp)
        if len(labels) == 0:
            return model.coef_, model.intercept_
        share = task.class_shares[1] if self.positive_share is None else self.positive_share
        labels[np.argsort(-model.scores([unlabeled])[:, 0], kind="stable")[: round(share * len(labels))]] = 1
        for weight in _schedule(self.unlabeled_weight):
            row_costs = np.eye(2) * weight * task.weights.sum() / len(labels)
            while True:  # both steps lower the objective, so no labelling comes twice
                model.refit([task.X], np.vstack([task.costs, row_costs[labels]]), tolerance=1e-4)
                if not _switch(labels, model.scores([unlabeled])[:, 0]):
                    break
        return model.coef_, model.intercept_


def _schedule(last: float) -> Iterator[float]:
    weight = _FIRST_WEIGHT
    while weight < last:
        yield weight
        weight *= _GROWTH
    yield last


def _switch(labels: np.ndarray, scores: np.ndarray) -> int:
    """Exchange the labels of the worst positives and negatives while they are out of order; count pairs."""
    positives = np.flatnonzero((labels == 1) & (scores < 1))
    negatives = np.flatnonzero((labels == 0) & (scores > -1))
    n_pairs = min(len(positives), len(negatives))
    positives = positives[np.argsort(scores[positives], kind="stable")[:n_pairs]]
    negatives = negatives[np.argsort(-scores[negatives], kind="stable")[:n_pairs]]
    wrong = scores[positives] < scores[negatives] - 1e-9  # rounding alone must not keep the loop going
    labels[positives[wrong]] = 0
    labels[negatives[wrong]] = 1
    return int(wrong.sum())
