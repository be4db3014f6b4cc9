"""What a few checked rows say about how a model's logits turn into the target's classes.

A curve is a slope and an offset for each class: P(class | logits) = softmax(slope * logits + offsets). It is
held as one vector, the slope first. docs/shares.md gives the reasons for what follows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.stats import ks_2samp

from fastsda._classifier.calibration import margins_of
from fastsda._classifier.sampling import draw

# The prior's scales. Of the offsets', the checked rows choose one, and a wider one must earn its place.
_SLOPE_SCALE = 0.35
_OFFSET_SCALES = (1.0, 2.0, 4.0)

_MOST_BEHIND = 30.0  # so that a probability of zero can be overruled
_CELLS_AT_ONCE = 2**17

# Two sets of scores differ plainly if chance seldom parts them so far, and this share of rows would move.
_PLAIN_DIFFERENCE = 0.1
_SHUFFLES = 500


@dataclass(frozen=True, eq=False)
class Posterior:
    #: The one curve that stands for all the plausible ones, in predictions.
    curve: np.ndarray

    #: The plausible curves: a slope for each, and a row of offsets.
    slopes: np.ndarray
    offsets: np.ndarray

    #: The checked rows: how many are of each class, how many the model put in each, and by what margins.
    counts: np.ndarray
    favoured: np.ndarray
    margins: np.ndarray

    @classmethod
    def fit(cls, logits: np.ndarray, labels: np.ndarray) -> Self:
        """From the checked rows' logits, a column for each class, and their classes' positions."""
        n_rows, n_classes = logits.shape
        table, counts = _table(logits), np.bincount(labels, minlength=n_classes)
        totals = np.r_[table[labels, np.arange(n_rows)].sum(), counts]
        unchanged = np.r_[1.0, np.zeros(n_classes)]
        beliefs = [
            _Belief(table, totals, unchanged, np.r_[_SLOPE_SCALE, np.full(n_classes, scale)])
            for scale in _OFFSET_SCALES
        ]
        belief = beliefs[np.argmax([belief.log_evidence() - rank for rank, belief in enumerate(beliefs)])]
        draws = draw(
            belief.energy, belief.mode, belief.hessian(belief.mode), 1000 if n_classes <= 10 else 500
        )

        # The mean of the curves would be too sure. Take the curve nearest to the mean of their probabilities.
        expected = _moments(draws, table)[1].mean(axis=0)
        curve = _Belief(table, expected, draws.mean(axis=0), 20 * belief.scales).mode
        slopes, offsets = draws[:, 0].astype(np.float32), draws[:, 1:].astype(np.float32)
        return cls(curve, slopes, offsets, counts, *_favourites(logits))

    def logits(self, logits: np.ndarray) -> np.ndarray:
        """The calibrated logits."""
        return self.curve[0] * _behind(logits) + self.curve[1:]

    def plausible_probabilities(self, logits: np.ndarray) -> Iterator[np.ndarray]:
        """Arrays by class, curve and row, for a few of the plausible curves at a time."""
        table = _table(logits).astype(np.float32)
        for curves in _in_groups(np.column_stack([self.slopes, self.offsets]), table):
            yield _probabilities(curves, table)[0]

    def is_unlike(self, logits: np.ndarray) -> bool:
        """Whether these rows' scores plainly differ from the checked rows'."""
        favoured, margins = _favourites(logits)
        n_checked, n_rows = len(self.margins), len(margins)
        if min(n_checked, n_rows) > 1:
            gap = ks_2samp(self.margins, margins, method="asymp")
            if gap.statistic > _PLAIN_DIFFERENCE and gap.pvalue < 1 / _SHUFFLES:
                return True
        pooled = self.favoured + favoured
        shuffled = np.random.default_rng(0).multivariate_hypergeometric(pooled, n_checked, _SHUFFLES)
        checked = np.vstack([self.favoured, shuffled])
        moved = np.abs(checked / n_checked - (pooled - checked) / n_rows).sum(axis=1) / 2
        return bool(moved[0] > max(_PLAIN_DIFFERENCE, moved[1:].max()))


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
        probabilities = _probabilities(curve[None], self.table)[0][:, 0]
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


def _behind(logits: np.ndarray) -> np.ndarray:
    """Logits whose highest, in each row, is 0."""
    return np.maximum(logits - logits.max(axis=1, keepdims=True), -_MOST_BEHIND)


def _table(logits: np.ndarray) -> np.ndarray:
    """A row for each class: NumPy sums a few long rows far faster than many short ones."""
    return np.ascontiguousarray(_behind(logits).T, dtype=np.float64)


def _favourites(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many rows favour each class, and each row's margin over its second choice."""
    margins = margins_of(_behind(logits))
    return np.bincount(logits.argmax(axis=1), minlength=logits.shape[1]), margins.astype(np.float32)


def _in_groups(curves: np.ndarray, table: np.ndarray) -> Iterator[np.ndarray]:
    """As many curves at a time as keep their probabilities in the cache."""
    size = max(1, _CELLS_AT_ONCE // table.size)
    return (curves[start : start + size] for start in range(0, len(curves), size))


def _probabilities(curves: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By class, curve and row; and the log of what they were divided by, by curve and row."""
    cells = curves[:, :1] * table[:, None, :]
    cells += curves.T[1:, :, None]
    top = cells.max(axis=0)
    cells -= top
    total = np.exp(cells, out=cells).sum(axis=0)
    cells /= total
    return cells, top + np.log(total)


def _moments(curves: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each curve's log partition function, and its gradient: the totals that the curve expects."""
    partitions, totals = [], []
    for group in _in_groups(curves, table):
        cells, logs = _probabilities(group, table)
        partitions.append(logs.sum(axis=1))
        totals.append(np.column_stack([np.einsum("kcn,kn->c", cells, table), cells.sum(axis=2).T]))
    return np.concatenate(partitions), np.concatenate(totals)
