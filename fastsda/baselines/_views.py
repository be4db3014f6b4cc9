"""CODA's inner problem: split the features between two logistic classifiers that can teach each other.

With mean log-losses L, it minimises over the views' weights u and v

    log(exp L(u) + exp L(v)) + sum_j (l1_j (|u_j| + |v_j|) + l2 (u_j^2 + v_j^2) / 2) / 2

subject to sum_j u_j^2 v_j^2 = 0, so that no feature is in both, and to expandability: the unlabelled rows of
which just one view is sure are at least epsilon times the fewer of those of which both are, and neither is.
Both constraints are quadratic penalties of growing strength. Then each feature goes to the view that weighs
it more, and the weights are fitted once more.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import expit, softmax

from fastsda._linear.newton import logistic

_EPSILON = 0.5
_OVERLAP_PENALTIES = (1.0, 30.0, 1000.0)  # in units of l2
_STEPS_A_STAGE = 30
_ROUNDING = 0.01  # of the corner of |w|, for a method that needs slopes
_STEEPNESS = 4.0  # of the sigmoid that stands for "is sure"


@dataclass(frozen=True, eq=False)
class ViewProblem:
    """Values should be about one in size. Weights have a column for each view, and last the intercepts."""

    labelled: sp.csr_array
    signs: np.ndarray
    shares: np.ndarray
    unlabelled: sp.csr_array
    l1: np.ndarray
    l2: float
    sure_score: float

    def solve(self, start: np.ndarray) -> np.ndarray:
        weights = start
        free = np.ones(start.shape, bool)
        for strength in _OVERLAP_PENALTIES:
            weights = self._descend(weights, free, strength * self.l2)
        in_first = np.abs(weights[:-1, 0]) >= np.abs(weights[:-1, 1])
        free[:-1] = np.column_stack([in_first, ~in_first])
        return self._descend(weights * free, free, 0)

    def objective(self, weights: np.ndarray, overlap_penalty: float) -> tuple[float, np.ndarray]:
        """The value and the gradient."""
        losses, slopes, _ = logistic(self.signs[:, None] * view_scores(self.labelled, weights))
        means = self.shares @ losses
        gradient = _pull(self.labelled, slopes * (self.shares * self.signs)[:, None] * softmax(means))

        w = weights[:-1]
        sizes = np.sqrt(w**2 + _ROUNDING**2)
        products = w[:, 0] * w[:, 1]
        penalty = ((self.l1 @ sizes).sum() + self.l2 * (w**2).sum() / 2) / 2
        gradient[:-1] += (self.l1[:, None] * w / sizes + self.l2 * w) / 2
        gradient[:-1] += 2 * overlap_penalty * products[:, None] * w[:, ::-1]
        value = np.logaddexp(*means) + penalty + overlap_penalty * products @ products

        if self.unlabelled.shape[0]:
            shortfall, slopes = self._expansion_shortfall(view_scores(self.unlabelled, weights))
            if shortfall > 0:
                value += shortfall**2
                gradient += _pull(self.unlabelled, 2 * shortfall * slopes)
        return value, gradient

    def _expansion_shortfall(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """As a share of the rows, and its slope in each score."""
        sure = expit(_STEEPNESS * (np.abs(scores) - self.sure_score))
        other = sure[:, ::-1]
        both = sure[:, 0] @ sure[:, 1]
        neither = (1 - sure[:, 0]) @ (1 - sure[:, 1])
        shortfall = _EPSILON * min(both, neither) - (len(sure) - both - neither)
        by_sureness = _EPSILON * (other if both < neither else other - 1) - (1 - 2 * other)
        slopes = by_sureness * _STEEPNESS * sure * (1 - sure) * np.sign(scores)
        return shortfall / len(sure), slopes / len(sure)

    def _descend(self, start: np.ndarray, free: np.ndarray, overlap_penalty: float) -> np.ndarray:
        # Common and rare terms differ a thousandfold in curvature, so each is measured in its own unit.
        curvature = np.full(start.shape, 1 / 8)
        curvature[:-1] = ((self.shares @ self.labelled**2) / 8 + self.l2 + self.l1 / (8 * _ROUNDING))[:, None]
        curvature[:-1] += 2 * overlap_penalty * start[:-1, ::-1] ** 2
        units = free / np.sqrt(curvature)

        def in_units(step: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self.objective(start + units * step.reshape(start.shape), overlap_penalty)
            return value, (units * gradient).ravel()

        step = minimize(
            in_units,
            np.zeros(start.size),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": _STEPS_A_STAGE, "ftol": 1e-6, "gtol": 0},
        ).x
        return start + units * step.reshape(start.shape)


def view_scores(X: sp.csr_array, weights: np.ndarray) -> np.ndarray:
    return X @ weights[:-1] + weights[-1]


def _pull(X: sp.csr_array, slopes: np.ndarray) -> np.ndarray:
    return np.vstack([X.T @ slopes, slopes.sum(axis=0)])
