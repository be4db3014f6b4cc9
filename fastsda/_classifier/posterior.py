"""What a few checked rows say about how a model's logits turn into the target's classes.

A curve is a slope and an offset for each class: P(class | logits) = softmax(slope * logits + offsets).
It is held as one vector, the slope first.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

from fastsda._classifier.sampling import draw

_SLOPE_SCALE = 0.35
_OFFSET_SCALE = 1.0
_FLOOR = -30.0
_MOST_MARGINS = 1000
_CELLS_AT_ONCE = 2**17


@dataclass(frozen=True, eq=False)
class Posterior:
    #: The one curve that stands for all the plausible ones, in predictions.
    curve: np.ndarray

    #: Plausible curves, as rows.
    draws: np.ndarray

    #: How the model scored the checked rows: how often it favoured each class, and by what margins.
    favoured: np.ndarray
    margins: np.ndarray

    @classmethod
    def fit(cls, logits: np.ndarray, labels: np.ndarray) -> Self:
        n_rows, n_classes = logits.shape
        evidence = by_class(logits)
        unchanged = np.r_[1.0, np.zeros(n_classes)]
        scales = np.r_[_SLOPE_SCALE, np.full(n_classes, _OFFSET_SCALE)]
        totals = np.r_[evidence[labels, np.arange(n_rows)].sum(), np.bincount(labels, minlength=n_classes)]
        belief = _Belief(evidence, totals, unchanged, scales)
        mode = belief.mode()
        draws = draw(belief.energy, mode, belief.hessian(mode), 1000 if n_classes <= 10 else 500)

        # The mean of the curves would be too sure. Take the curve nearest to the mean of their probabilities.
        expected = _moments(draws, evidence)[1].mean(axis=0)
        curve = _Belief(evidence, expected, draws.mean(axis=0), 20 * scales).mode()
        favoured, margins = summarise(evidence)
        margins = np.quantile(margins, np.linspace(0, 1, min(n_rows, _MOST_MARGINS)), method="nearest")
        return cls(curve, draws.astype(np.float32), favoured, margins)

    def logits(self, logits: np.ndarray) -> np.ndarray:
        """The calibrated logits."""
        return self.curve[0] * by_class(logits).T + self.curve[1:]


def by_class(logits: np.ndarray) -> np.ndarray:
    """A row for each class, of how far it lies behind each document's favourite."""
    evidence = np.array(logits.T, dtype=np.float64, order="C")
    evidence -= evidence.max(axis=0)
    return np.maximum(evidence, _FLOOR, out=evidence)


def summarise(evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many documents favour each class, and each document's margin over its second choice."""
    favoured = np.bincount(evidence.argmax(axis=0), minlength=len(evidence))
    return favoured, -np.partition(evidence, -2, axis=0)[-2]


def probabilities(curves: np.ndarray, evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By class, curve and document; and the log of what they were divided by, by curve and document."""
    table = curves[:, :1] * evidence[:, None, :]
    table += curves.T[1:, :, None]
    top = table.max(axis=0)
    table -= top
    total = np.exp(table, out=table).sum(axis=0)
    table /= total
    return table, top + np.log(total)


def in_groups(curves: np.ndarray, evidence: np.ndarray) -> list[np.ndarray]:
    """As many curves at a time as keep their probabilities in the cache."""
    size = max(1, _CELLS_AT_ONCE // evidence.size)
    return [curves[start : start + size] for start in range(0, len(curves), size)]


def _moments(curves: np.ndarray, evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each curve's log partition function, and its gradient: the totals that the curve expects."""
    partitions, totals = [], []
    for group in in_groups(curves, evidence):
        table, logs = probabilities(group, evidence)
        partitions.append(logs.sum(axis=1))
        totals.append(np.vstack([np.einsum("kcn,kn->c", table, evidence), table.sum(axis=2)]).T)
    return np.concatenate(partitions), np.concatenate(totals)


@dataclass(frozen=True)
class _Belief:
    """The likelihood of a curve, times a hyperbolic secant prior on each of its numbers."""

    evidence: np.ndarray
    totals: np.ndarray
    centre: np.ndarray
    scales: np.ndarray

    def energy(self, curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        partitions, expected = _moments(curves, self.evidence)
        distance = (curves - self.centre) / self.scales
        height = partitions - curves @ self.totals + np.logaddexp(distance, -distance).sum(axis=1)
        return height, expected - self.totals + np.tanh(distance) / self.scales

    def hessian(self, curve: np.ndarray) -> np.ndarray:
        table = probabilities(curve[None], self.evidence)[0][:, 0]
        centred = self.evidence - (table * self.evidence).sum(axis=0)
        # Not the prior's own curvature, which vanishes in its tails, but that of the parabola above it.
        distance = np.maximum(np.abs(curve - self.centre) / self.scales, 1e-6)
        hessian = np.diag(np.tanh(distance) / distance / self.scales**2)
        hessian[0, 0] += (table * centred**2).sum()
        hessian[0, 1:] = hessian[1:, 0] = (table * centred).sum(axis=1)
        hessian[1:, 1:] += np.diag(table.sum(axis=1)) - table @ table.T
        return hessian

    def mode(self) -> np.ndarray:
        def energy(curve: np.ndarray) -> tuple[float, np.ndarray]:
            height, gradient = self.energy(curve[None])
            return height[0], gradient[0]

        options = {"gtol": 1e-3}
        return minimize(
            energy, self.centre, jac=True, hess=self.hessian, method="trust-exact", options=options
        ).x
