"""Co-training for domain adaptation."""

import numpy as np
import scipy.sparse as sp
from scipy.special import logit

from fastsda._input.parameters import check_count, check_number
from fastsda._utils.types import CLike, RandomStateLike
from fastsda.baselines._base import UNLABELLED, AdaptationTask, Baseline, PseudoLabels
from fastsda.baselines._views import ViewProblem, view_scores


class CODA(Baseline):
    """Co-training for domain adaptation (Chen, Weinberger and Blitzer 2011), for two classes.

    Each round learns two logistic classifiers together with a split of the features between them. Target
    rows of which just one is sure get its label, and so teach the other. An L1 penalty, which fades to
    nothing over the rounds, weighs most on the features whose correlation with the source's labels is at
    odds with their correlation with the target's predictions. The final score is the sum of the two.

    `X_unlabeled` serves only for the vocabulary. Without a target, this is logistic regression.

    It was checked against the abstract and the introduction. The objective was not, and the solver and the
    schedule are our own, so its time says little about the authors' code.

    Parameters
    ----------
    n_rounds : int, default=10
        A round labels at most 1 / n_rounds of the target, in the source's class proportions.
    confidence : float, default=0.8
        The probability, between 0.5 and 1, above which a classifier is sure.
    l1 : float, default=1.0
        The first round's penalty, in units of the slope that chance alone gives a typical feature's weight.
    C : "auto", float or list of float, default="auto"
        The inverse L2 regularisation, chosen by cross-validation of logistic regression on the source.
    n_threads : int or None, default=None
    random_state : int, generator or None, default=None

    Attributes
    ----------
    view_coefs_ : ndarray of shape (2, features)
        The two classifiers' weights, which add up to `coef_`. No feature is in both.
    pseudo_labels_ : ndarray
        For each target row, the position in `classes_` of the label it was given, or -1.
    classes_, coef_, intercept_, C_, vectorizer_

    Notes
    -----
    Only the paper's abstract was available to check against. The objective is unchecked, and the schedule,
    the L2 penalty, the class quotas and the solver are our own: a few large rounds, each a bounded number of
    L-BFGS steps with the constraints as penalties. Its running time says little about the authors' code.

    Examples
    --------
    >>> from fastsda.baselines import CODA
    >>> from fastsda.datasets import make_reviews
    >>> data = make_reviews(200, domains=["books", "kitchen"], n_unlabeled=200, random_state=0)
    >>> books, kitchen = data.values()
    >>> model = CODA(n_rounds=3, random_state=0)
    >>> model = model.fit(books.X_train, books.y_train, X_target=kitchen.X_unlabeled)
    >>> len(model.view_coefs_)
    2
    >>> model.predict(kitchen.X_test).shape
    (400,)
    """

    _two_classes_only = True

    def __init__(
        self,
        *,
        n_rounds: int = 10,
        confidence: float = 0.8,
        l1: float = 1.0,
        C: CLike = "auto",
        n_threads: int | None = None,
        random_state: RandomStateLike = None,
    ) -> None:
        self.n_rounds = n_rounds
        self.confidence = confidence
        self.l1 = l1
        self.C = C
        self.n_threads = n_threads
        self.random_state = random_state

    def _check_parameters(self) -> None:
        check_count("n_rounds", self.n_rounds)
        check_number("l1", self.l1)
        check_number("confidence", self.confidence, below=1)
        if self.confidence <= 0.5:
            raise ValueError(f"confidence must be above 0.5, which is chance; got {self.confidence!r}.")

    def _adapt(self, task: AdaptationTask) -> tuple[np.ndarray, np.ndarray]:
        model = self._fit_on_source(task, [task.X], "logistic")
        pseudo = PseudoLabels(task, self.n_rounds)
        # Dealing the features out at random breaks the symmetry between the views.
        dealt = np.eye(2)[np.random.default_rng(task.seed).permutation(task.X.shape[1]) % 2]
        weights = np.vstack([model.coef_.T * dealt, np.repeat(model.intercept_ / 2, 2)])
        if task.n_target and task.source.nnz:
            weights = self._co_train(task, weights, pseudo)
        self.view_coefs_ = weights[:-1].T.copy()
        self.pseudo_labels_ = pseudo.labels
        return self.view_coefs_.sum(axis=0, keepdims=True), weights[-1].sum(keepdims=True)

    def _co_train(self, task: AdaptationTask, weights: np.ndarray, pseudo: PseudoLabels) -> np.ndarray:
        unit = np.sqrt(np.mean(task.source.data**2))
        X = task.source_and_target / unit
        sure_score = logit(self.confidence)
        source = X[: task.n_source]
        target = X[task.n_source :]
        weights = np.vstack([weights[:-1] * unit, weights[-1]])
        in_source = correlations(source, task.labels, task.weights)
        weighted = source[np.flatnonzero(task.weights)]
        chance_slope = np.sqrt(weighted.nnz / X.shape[1]) / (2 * weighted.shape[0])

        for rounds_left in range(self.n_rounds, -1, -1):
            predictions = view_scores(target, weights).sum(axis=1) > 0
            conflict = 1 - in_source * correlations(target, predictions, np.ones(task.n_target))
            costs = np.vstack([task.costs, pseudo.costs])
            rows = np.flatnonzero(costs.any(axis=1))
            weights = ViewProblem(
                labelled=X[rows],
                signs=2.0 * costs[rows].argmax(axis=1) - 1,
                shares=costs[rows].sum(axis=1) / costs.sum(),
                unlabelled=target[np.flatnonzero(pseudo.labels == UNLABELLED)],
                l1=self.l1 * chance_slope * rounds_left / self.n_rounds * conflict,
                l2=1 / (self.C_ * unit**2 * costs.sum()),
                sure_score=sure_score,
            ).solve(weights)
            if rounds_left:
                scores = view_scores(target, weights)
                one_is_sure = (np.abs(scores) > sure_score).sum(axis=1) == 1
                pseudo.add(scores.sum(axis=1) > 0, np.abs(scores.sum(axis=1)), eligible=one_is_sure)
        return np.vstack([weights[:-1] / unit, weights[-1]])


def correlations(X: sp.csr_array, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Pearson's, of each column with the labels; zero where either is constant."""
    shares = weights / weights.sum()
    centred = labels - shares @ labels
    variances = (shares @ X**2 - (shares @ X) ** 2) * (shares @ centred**2)
    return (shares * centred) @ X / np.sqrt(np.where(variances > 1e-14, variances, np.inf))
