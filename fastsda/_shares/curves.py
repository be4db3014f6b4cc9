"""Fitting a `Posterior` to checked rows. docs/shares.md gives the reasons for what follows.

This is for one of a link's questions. Logits have a column for each class, and labels are positions.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastsda._model.calibration import Posterior, by_answer, curve_probabilities, favourites
from fastsda._shares.sampling import draw

# The prior's scales. Of the offsets', the checked rows choose one, and a wider one must earn its place.
_SLOPE_SCALE = 0.12
_OFFSET_SCALES = (1.0, 2.0, 4.0)


def likeliest_curve(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return _belief(logits, labels).mode


def fit_posterior(logits: np.ndarray, labels: np.ndarray) -> Posterior:
    belief = _belief(logits, labels)
    n_classes = logits.shape[1]
    draws = draw(belief.energy, belief.mode, belief.hessian(belief.mode), 1000 if n_classes <= 10 else 500)
    # The mean of the curves would be too sure. Take the curve nearest to the mean of their probabilities.
    expected = _moments(draws, belief.table)[1].mean(axis=0)
    curve = _Belief(belief.table, expected, draws.mean(axis=0), 20 * belief.scales).mode
    slopes, offsets = draws[:, 0].astype(np.float32), draws[:, 1:].astype(np.float32)
    return Posterior(curve, slopes, offsets, np.bincount(labels, minlength=n_classes), *favourites(logits))


def _belief(logits: np.ndarray, labels: np.ndarray) -> "_Belief":
    n_rows, n_classes = logits.shape
    table = by_answer(logits)
    totals = np.r_[table[labels, np.arange(n_rows)].sum(), np.bincount(labels, minlength=n_classes)]
    unchanged = np.r_[1.0, np.zeros(n_classes)]
    beliefs = [
        _Belief(table, totals, unchanged, np.r_[_SLOPE_SCALE, np.full(n_classes, scale)])
        for scale in _OFFSET_SCALES
    ]
    return beliefs[np.argmax([belief.log_evidence() - rank for rank, belief in enumerate(beliefs)])]


@dataclass(frozen=True)
class _Belief:
    """The likelihood of a curve, times a hyperbolic secant prior on each of its numbers.

    That prior pulls no harder from afar than from near, so the rows can overrule it, even to reverse the
    slope. The product is log-concave, and so has one mode.
    """

    table: np.ndarray

    #: All that the likelihood needs of the labels: the sum of their logits, then each class's count.
    totals: np.ndarray

    centre: np.ndarray
    scales: np.ndarray

    def energy(self, curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        partitions, expected = _moments(curves, self.table)
        distance = (curves - self.centre) / self.scales
        height = partitions - curves @ self.totals + np.logaddexp(distance, -distance).sum(axis=1)
        return height, expected - self.totals + np.tanh(distance) / self.scales

    def hessian(self, curve: np.ndarray) -> np.ndarray:
        probabilities = next(curve_probabilities(curve[None], self.table))[0][:, 0]
        centred = self.table - (probabilities * self.table).sum(axis=0)
        # Not the prior's own curvature, which vanishes in its tails, but that of the parabola above it.
        distance = np.maximum(np.abs(curve - self.centre) / self.scales, 1e-6)
        hessian = np.diag(np.tanh(distance) / distance / self.scales**2)
        hessian[0, 0] += (probabilities * centred**2).sum()
        hessian[0, 1:] = hessian[1:, 0] = (probabilities * centred).sum(axis=1)
        hessian[1:, 1:] += np.diag(probabilities.sum(axis=1)) - probabilities @ probabilities.T
        return hessian

    @cached_property
    def mode(self) -> np.ndarray:
        from scipy.optimize import minimize

        def energy(curve: np.ndarray) -> tuple[float, np.ndarray]:
            height, gradient = self.energy(curve[None])
            return height[0], gradient[0]

        options: Any = {"gtol": 1e-3}
        return minimize(
            energy, self.centre, jac=True, hess=self.hessian, method="trust-exact", options=options
        ).x

    def log_evidence(self) -> float:
        """How well this prior explains the labels, by Laplace's approximation, up to a constant."""
        volume = np.linalg.slogdet(self.hessian(self.mode))[1] / 2 + np.log(self.scales).sum()
        return -self.energy(self.mode[None])[0][0] - volume


def _moments(curves: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each curve's log partition function, and its gradient: the totals that the curve expects."""
    partitions, totals = [], []
    for cells, logs in curve_probabilities(curves, table):
        partitions.append(logs.sum(axis=1))
        totals.append(np.column_stack([np.einsum("kcn,kn->c", cells, table), cells.sum(axis=2).T]))
    return np.concatenate(partitions), np.concatenate(totals)
