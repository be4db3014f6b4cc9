"""Multi-label consensus training."""

from copy import copy

import numpy as np

from fastsda._input.parameters import check_count
from fastsda._model import predicted_classes
from fastsda._utils.types import CLike, RandomStateLike
from fastsda.baselines._base import AdaptationTask, PseudoLabels
from fastsda.baselines._pivots import augmented, input_weights
from fastsda.baselines._scl import SCL


class MCT(SCL):
    """Multi-label consensus training (Li and Zong 2008), on the features of `SCL`.

    A committee has one linear SVM for each source domain. Each round, the target rows on which all members
    agree most firmly get that label, and every member is retrained with them. The final SVM is trained on
    the whole source and those rows.

    It was checked against the abstract and Glorot et al.'s summary. The rule of consensus and the schedule
    are our own, and a single source is split at random.

    Parameters
    ----------
    n_members : int, default=3
        With one source domain, the number of random parts into which it is split, one for each member. It
        is unused if `sample_domain` names several source domains.
    n_rounds : int, default=10
        A round labels at most 1 / n_rounds of the target, in the source's class proportions.
    n_pivots, n_components, min_df, scale, C, n_threads, random_state
        As for `SCL`.

    Attributes
    ----------
    pseudo_labels_ : ndarray
        For each target row, the position in `classes_` of the label it was given, or -1.
    pivots_, components_, classes_, coef_, intercept_, C_, vectorizer_
        As for `SCL`.

    Notes
    -----
    This is a reconstruction from the paper's abstract and its summary by Glorot et al. (2011). The paper's
    body was not available, so the rule of consensus, the schedule and the final classifier are our own. The
    paper needs several source domains; splitting a single one is our extension.

    Examples
    --------
    >>> from fastsda.baselines import MCT
    >>> from fastsda.datasets import make_reviews
    >>> data = make_reviews(200, domains=["books", "kitchen"], n_unlabeled=200, random_state=0)
    >>> books, kitchen = data.values()
    >>> model = MCT(n_components=5, n_rounds=3, random_state=0)
    >>> model = model.fit(books.X_train, books.y_train, X_target=kitchen.X_unlabeled)
    >>> model.pseudo_labels_.shape
    (200,)
    >>> model.predict(kitchen.X_test).shape
    (400,)
    """

    def __init__(
        self,
        *,
        n_members: int = 3,
        n_rounds: int = 10,
        n_pivots: int = 1000,
        n_components: int = 50,
        min_df: int = 5,
        scale: float = 1.0,
        C: CLike = "auto",
        n_threads: int | None = None,
        random_state: RandomStateLike = None,
    ) -> None:
        super().__init__(
            n_pivots=n_pivots,
            n_components=n_components,
            min_df=min_df,
            scale=scale,
            C=C,
            n_threads=n_threads,
            random_state=random_state,
        )
        self.n_members = n_members
        self.n_rounds = n_rounds

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("n_rounds", self.n_rounds)
        check_count("n_members", self.n_members)
        if self.n_members < 2:
            raise ValueError("n_members must be at least 2, for there to be a consensus; got 1.")

    def _adapt(self, task: AdaptationTask) -> tuple[np.ndarray, np.ndarray]:
        self._fit_components(task)
        parts = augmented(task.source_and_target, self.components_)
        model = self._fit_on_source(task, parts)
        pseudo = PseudoLabels(task, self.n_rounds)
        if task.n_target:
            committee = [(copy(model), task.costs * rows[:, None]) for rows in self._members_rows(task)]
            for _ in range(self.n_rounds):
                scores = [
                    member.refit(parts, np.vstack([costs, pseudo.costs])).scores(parts)[task.n_source :]
                    for member, costs in committee
                ]
                votes = np.array([predicted_classes(table) for table in scores])
                least_margin = np.min([_margins(table) for table in scores], axis=0)
                pseudo.add(votes[0], least_margin, eligible=(votes == votes[0]).all(axis=0))
            model.refit(parts, np.vstack([task.costs, pseudo.costs]), tolerance=1e-5)
        self.pseudo_labels_ = pseudo.labels
        return input_weights(model, self.components_)

    def _members_rows(self, task: AdaptationTask) -> list[np.ndarray]:
        groups = task.source_domains
        if len(np.unique(groups)) == 1:
            shuffled = np.random.default_rng(task.seed).random(task.n_source)
            groups = np.argsort(np.lexsort((shuffled, task.labels))) % self.n_members  # stratified
        return [groups == group for group in np.unique(groups)]


def _margins(scores: np.ndarray) -> np.ndarray:
    """How far the predicted class is ahead."""
    return np.abs(scores[:, 0]) if scores.shape[1] == 1 else np.diff(np.sort(scores, axis=1))[:, -1]
