"""A one-against-the-rest linear classifier whose C is chosen by cross-validation."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple, Self, cast

import numpy as np
from sklearn.base import BaseEstimator

from fastsda._backends.cpu import CpuBackend
from fastsda._input.matrix import canonical
from fastsda._input.parameters import check_number, is_auto, is_list
from fastsda._linear.newton import logistic, squared_hinge
from fastsda._linear.solvers import DualSolver, NewtonSolver, Solver, sparse_and_dense
from fastsda._linear.spaces import FeatureSpace, cheaper_space, squared_norms
from fastsda._linear.streamed import StreamedRows, solve_streamed
from fastsda._linear.validation import HeldOut, validation_rows
from fastsda._model import Link, Softmax, predicted_classes
from fastsda._utils.types import Block, MatrixLike

LOSSES = {"squared_hinge": squared_hinge, "logistic": logistic}

#: The values of C that "auto" tries, over the rows' mean squared norm.
_RELATIVE_CS = {"squared_hinge": np.logspace(-1.5, 1.5, 7), "logistic": np.logspace(0, 2, 5)}
_CAUTIOUS_CS = 0.45 * np.logspace(0, 2, 5)
_MAX_CELLS = 2**22  # of a matrix with a row for each problem
_SOFTMAX = Softmax()


class _Trial(NamedTuple):
    C: float
    solution: np.ndarray
    held_out: HeldOut
    bias: np.ndarray


class LinearClassifier(BaseEstimator):
    """With the squared hinge, the objective is that of scikit-learn's `LinearSVC`.

    C="auto" takes the lowest value whose validation accuracy is within half a standard error of the best.
    `cautious` suits a model of text that must hold up on other data than its own:

    - Sparse rows are solved in the dual, and no more exactly than accuracy needs.
    - "auto" allows a whole standard error, and starts from a C that suits unit rows of text.
    - With more features than rows, a model fits the few rows of a rare class one by one, and on new rows
      favours the common class in spite of any weights. That bias is taken out of the intercept.

    Attributes
    ----------
    coef_ : ndarray of shape (1, features) for two classes, else (classes, features)
    intercept_ : ndarray
    C_ : float
    classes_ : ndarray
    """

    coef_: np.ndarray
    intercept_: np.ndarray
    classes_: np.ndarray
    is_multilabel = False

    def __init__(
        self,
        *,
        loss: str = "squared_hinge",
        C: Any = "auto",
        cautious: bool = False,
        n_threads: int | None = None,
    ) -> None:
        self.loss = loss
        self.C = C
        self.cautious = cautious
        self.n_threads = n_threads

    def fit(
        self,
        parts: Sequence[Block],
        labels: np.ndarray,
        weights: np.ndarray,
        folds: np.ndarray,
        link: Link = _SOFTMAX,
    ) -> tuple[Self, HeldOut]:
        """Fit, and also return the cross-validation of the chosen C.

        The labels have a column for each class, or are each row's position among the classes.
        """
        if labels.ndim == 1:
            labels = labels[:, None] == np.arange(labels.max() + 1)
        self.is_multilabel = link.is_multilabel
        self.classes_ = np.arange(labels.shape[1])
        rows = validation_rows(len(labels))
        if len(rows) == len(labels):
            held_out, bias = self._search(parts, labels, weights, folds, link)
        else:
            sample = [part[rows] for part in parts]
            held_out, bias = self._search(sample, labels[rows], weights[rows], folds[rows], link)
            self._fit_all(parts, _by_problem(labels, len(self.coef_)), weights)
            bias *= len(rows) / len(labels)  # it fades as rows are added
            held_out = replace(held_out, rows=rows)
        self.intercept_ = self.intercept_ - bias
        return self, replace(held_out, bias=bias)

    def fit_streamed(
        self, rows: StreamedRows, centres: np.ndarray, report: Callable[[float], object]
    ) -> np.ndarray:
        """The weights for all these rows, with the C that `fit` has chosen on a sample of them."""
        return solve_streamed(rows, self.C_, centres, CpuBackend(self.n_threads).n_threads, report)

    @property
    def weights(self) -> np.ndarray:
        """A row for each score: the weight of each feature, and last the intercept."""
        return np.column_stack([self.coef_, self.intercept_])

    def with_weights(self, weights: np.ndarray) -> Self:
        model = copy(self)
        model._set_weights(weights)
        return model

    def refit(self, parts: Sequence[Block], costs: np.ndarray, tolerance: float = 1e-3) -> Self:
        """Go on from the present weights. costs[i, k] is the weight of row i as an example of class k."""
        weights = costs.sum(axis=1)
        labels = costs / np.where(weights > 0, weights, 1)[:, None]
        self._set_weights(self.refitter(parts, weights.mean(), tolerance)(labels, weights)[0].weights)
        return self

    def refitter(
        self,
        parts: Sequence[Block],
        mean_weight: float,
        tolerance: float = 1e-3,
        *,
        sample: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Callable[[np.ndarray, np.ndarray], tuple[Self, np.ndarray]]:
        """A function from soft labels and weights to a new model and its scores, with a warm start.

        If the rows hold only a `sample` of those trained on, give its labels and weights. What the others
        taught is then kept.
        """
        backend = CpuBackend(self.n_threads)

        def costs_of(labels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            costs = self.C_ * weights
            positive = costs * _by_problem(labels, len(self.coef_))
            return positive, costs - positive

        solver: Solver
        solutions = None
        if sample is not None:
            solver = DualSolver(backend, *sparse_and_dense(parts))
            with backend.active():
                solutions = solver.centre_on(self.weights, *costs_of(*sample))
        elif dual_solver := self._dual_solver(backend, parts, self.C_ * mean_weight):
            solver = dual_solver
        else:
            solver = NewtonSolver(FeatureSpace(backend, parts), LOSSES[self.loss], tolerance)
            solutions = self.weights if self.weights.shape[1] == solver.size else None

        def refit(labels: np.ndarray, weights: np.ndarray) -> tuple[Self, np.ndarray]:
            nonlocal solutions
            with backend.active():
                solutions, scores = solver.solve(*costs_of(labels, weights), solutions)
                return self.with_weights(solver.by_feature(solutions)), scores.T

        return refit

    def self_influence(self, labels: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """About how far its own label has moved each unit row's score, in the squared hinge."""
        positive = _by_problem(labels, len(self.coef_)).T
        pulls = positive * np.maximum(1 - scores, 0) - (1 - positive) * np.maximum(1 + scores, 0)
        return pulls * np.minimum(2 * self.C_ * weights, 1)[:, None]  # no more than is still missing

    def scores(self, parts: Sequence[Block]) -> np.ndarray:
        """One column for two classes, else one for each."""
        backend = CpuBackend(self.n_threads)
        with backend.active():
            return FeatureSpace(backend, parts).scores(self.weights).T

    def decision_function(self, X: MatrixLike) -> np.ndarray:
        """The scores of one matrix, with a column for each column of `coef_`."""
        rows = canonical(X)
        if rows.shape[1] != self.coef_.shape[1]:
            raise ValueError(
                f"X has {rows.shape[1]} features, and this last step expects {self.coef_.shape[1]}. For "
                "documents, call the TransferClassifier that holds it."
            )
        scores = self.scores([rows])
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: MatrixLike) -> np.ndarray:
        scores = self.decision_function(X)
        scores = scores.reshape(len(scores), -1)
        return (scores > 0).astype(int) if self.is_multilabel else self.classes_[predicted_classes(scores)]

    def _fit_all(self, parts: Sequence[Block], members: np.ndarray, weights: np.ndarray) -> None:
        """With the C that a sample has chosen."""
        backend = CpuBackend(self.n_threads)
        with backend.active():
            solver = self._dual_solver(backend, parts, self.C_ * weights.mean())
            start = None if solver else self.weights[None]
            solver = solver or NewtonSolver(FeatureSpace(backend, parts), LOSSES[self.loss])
            solved = _solutions(solver, self.C_ * weights[None], members, start)
            self._set_weights(np.vstack([solver.by_feature(solutions) for _, _, solutions, _ in solved]))

    def _dual_solver(self, backend: CpuBackend, parts: Sequence[Block], mean_cost: float) -> Solver | None:
        is_allowed = self.cautious and self.loss == "squared_hinge"
        return DualSolver.if_suited(backend, parts, mean_cost) if is_allowed else None

    def _search(
        self, parts: Sequence[Block], labels: np.ndarray, weights: np.ndarray, folds: np.ndarray, link: Link
    ) -> tuple[HeldOut, np.ndarray]:
        """Choose C and set the weights. Returns the cross-validation, and the bias taken out of it."""
        backend = CpuBackend(self.n_threads)
        members = _by_problem(labels, link.n_scores(labels.shape[1]))
        # The last "fold" leaves nothing out: the final model is solved along with the rest.
        training = weights * (folds != np.arange(folds.max() + 2)[:, None])
        candidates = self._candidates(parts)
        with backend.active():
            solver = self._dual_solver(backend, parts, candidates[-1] * weights.mean()) or NewtonSolver(
                cheaper_space(backend, parts, len(candidates) * len(training)), LOSSES[self.loss]
            )
            solutions = None
            trials = []
            for C in candidates:  # ascending, so that each starts from the one before
                solutions, unseen, seen = _validate(solver, C * training, members, folds, solutions)
                bias = np.zeros(len(members))
                if self.cautious:
                    bias = (weights @ unseen - weights @ seen) / weights.sum()
                unseen -= bias
                held_out = HeldOut(link, unseen, labels, weights)
                trials.append(_Trial(float(C), solutions[-1].copy(), held_out, bias))
                if is_auto(self.C) and _is_past_its_peak(trials):
                    break  # each C costs more than the last
            del solutions  # those of every fold, which may be large
            chosen = self._choose(trials) if len(trials) > 1 else trials[0]
            self._set_weights(solver.by_feature(chosen.solution))
        self.C_ = chosen.C
        return chosen.held_out, chosen.bias

    def _choose(self, trials: list[_Trial]) -> _Trial:
        """Near its peak, validation is flat and noisy, and the lower C holds up better on other domains."""
        best = max((trial.held_out for trial in trials), key=lambda held_out: held_out.accuracy)
        slack = 0.0
        if is_auto(self.C):
            slack = best.standard_error if self.cautious else best.standard_error / 2
        return next(trial for trial in trials if trial.held_out.accuracy >= best.accuracy - slack)

    def _candidates(self, parts: Sequence[Block]) -> np.ndarray:
        if not is_auto(self.C):
            return np.unique(np.asarray(self.C, np.float64))
        relative = _CAUTIOUS_CS if self.cautious else _RELATIVE_CS[self.loss]
        return relative / (sum(squared_norms(part).mean() for part in parts) or 1)

    def _set_weights(self, weights: np.ndarray) -> None:
        self.coef_ = np.ascontiguousarray(weights[:, :-1])
        self.intercept_ = weights[:, -1].astype(np.float64)


def _solutions(
    solver: Solver, costs: np.ndarray, members: np.ndarray, start: np.ndarray | None
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """The folds, problems, solutions and scores of as many problems at a time as memory comfortably holds."""
    fold, column = np.divmod(np.arange(len(costs) * len(members)), len(members))
    step = max(1, _MAX_CELLS // max(solver.size, costs.shape[1]))
    for first in range(0, len(fold), step):
        f, c = fold[first : first + step], column[first : first + step]
        positive = costs[f] * members[c]
        yield f, c, *solver.solve(positive, costs[f] - positive, None if start is None else start[f, c])


def _validate(
    solver: Solver, costs: np.ndarray, members: np.ndarray, folds: np.ndarray, start: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The solutions by fold and problem, and each row's scores by its own fold and by the last."""
    kept = start
    unseen, seen = np.zeros(members.shape), np.zeros(members.shape)
    for f, c, solutions, scores in _solutions(solver, costs, members, start):
        kept = np.empty((len(costs), len(members), solver.size), solutions.dtype) if kept is None else kept
        kept[f, c] = solutions
        is_last = f == len(costs) - 1
        seen[c[is_last]] = scores[is_last]
        for fold in np.unique(f):
            rows = np.flatnonzero(folds % len(costs) == fold)
            unseen[np.ix_(c[f == fold], rows)] = scores[np.ix_(f == fold, rows)]
    return cast(np.ndarray, kept), unseen.T, seen.T


def _is_past_its_peak(trials: list[_Trial]) -> bool:
    accuracies = [trial.held_out.accuracy for trial in trials]
    return max(accuracies[-2:]) < max(accuracies)


def _by_problem(labels: np.ndarray, n_scores: int) -> np.ndarray:
    """A row for each two-class problem. Where two classes share one score, it is the second's."""
    return labels.T[-n_scores:]


def check_C(C: Any) -> None:
    if not is_auto(C):
        for value in C if is_list(C) and len(C) else [C]:
            check_number("C, unless it is 'auto' or a list of values,", value, positive=True)
