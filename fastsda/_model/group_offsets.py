"""How far each group's odds differ from those of all the texts that the checked rows were drawn from.

The curve assumes the overall shares, so its mean in a group shrinks toward them. EM (Saerens et al. 2002)
assumes that a class reads alike in every group, and overshoots. So a group's offset is

    trust * EM's shift + an effect of its own,

and the checked rows that lie in the groups decide both. Logits here have passed the curve.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastsda._model.logits import softmax

_TRUST, _TRUST_DEVIATION = 0.5, 0.35  # 0 is the mean probability, and 1 is EM
_OWN_DEVIATION = 0.32  # of a group's log-odds
_MIN_SHARE = 0.02  # of its overall share, that EM may give a class
_STANDARD_ERRORS = 2.5  # by which a group must differ from checked rows outside it, since they are few
_N_STEPS = 60


class GroupScores(NamedTuple):
    n_rows: int

    #: Of the probabilities of all its rows.
    mean: np.ndarray

    #: Of a random sample of them.
    logits: np.ndarray

    def mean_with(self, offsets: np.ndarray) -> np.ndarray:
        """The sample tells how far the mean moves."""
        moved = self.mean + (softmax(self.logits + offsets) - softmax(self.logits)).mean(axis=0)
        return np.maximum(moved, 0) / np.maximum(moved, 0).sum()


class GroupOffsets:
    """The posterior of the groups' offsets, by Laplace's approximation. They average 0 over the checked rows.

    `homes` gives each checked row's group, or len(groups) if it lies in none of them.
    """

    def __init__(
        self, groups: list[GroupScores], logits: np.ndarray, labels: np.ndarray, homes: np.ndarray
    ) -> None:
        chances = softmax(logits)
        is_elsewhere = homes == len(groups)
        inside = np.average(
            [group.mean for group in groups], axis=0, weights=[each.n_rows for each in groups]
        )
        overall = np.where(is_elsewhere[:, None], chances, inside).mean(axis=0)
        # One more group holds those rows. It stands for many, whose own effects cancel.
        noise = _STANDARD_ERRORS**2 * is_elsewhere.mean() / len(labels)
        shifts = [_shift(group, overall, chances.var(axis=0), noise) for group in groups]
        sizes = np.bincount(homes, minlength=len(groups) + 1)
        self._shifts = np.array([*(shift for shift, _ in shifts), np.zeros(logits.shape[1])])
        if sizes[-1]:
            self._shifts[-1] = -(sizes @ self._shifts) / sizes[-1]
        # A class's logit takes half the variance of a log-odds.
        own = [_OWN_DEVIATION**2 / 2 + _TRUST**2 * variance for _, variance in shifts]
        self._variances = np.array([*own, 1e-9 + own[0] * (1 - is_elsewhere.mean()) ** 2])[:, None]
        self._weights = sizes / len(labels)
        self._fit(logits, np.eye(logits.shape[1])[labels], homes)

    def draws(self, n_draws: int, rng: "np.random.Generator") -> Callable[[int], np.ndarray]:
        """A function from a group to its offsets, a row for each draw."""
        trusts = rng.normal(0, self._trust_variance**0.5, (n_draws, 1))
        seeds = rng.integers(2**63, size=len(self._shifts))

        def deviations(group: int) -> np.ndarray:
            own = np.random.default_rng(seeds[group]).normal(size=(n_draws, self._shifts.shape[1]))
            variances = self._variances[group] * self._kept[group]
            return self._kept[group] * trusts * self._shifts[group] + np.sqrt(variances) * own

        # The curve's own draws hold the doubt that all the groups share.
        shared = sum(
            self._weights[group] * deviations(group) for group in np.flatnonzero(self._weights).tolist()
        )
        return lambda group: self.likeliest[group] + deviations(group) - shared

    def _fit(self, logits: np.ndarray, truth: np.ndarray, homes: np.ndarray) -> None:
        """Newton's steps, each a regression with random effects, and with each class taken by itself."""
        n_classes = logits.shape[1]
        offsets = np.zeros_like(self._shifts)
        truth = truth + (softmax(logits) - truth).mean(axis=0)  # the curve has weighed the overall shares
        for _ in range(_N_STEPS // 4):
            chances = softmax(logits + offsets[homes])
            pulls, curvatures = np.zeros((2, *offsets.shape))
            np.add.at(pulls, homes, truth - chances)
            np.add.at(curvatures, homes, (chances * (1 - chances) + 1e-3) * n_classes / (n_classes - 1))
            self._kept = 1 / (1 + curvatures * self._variances)  # of what the prior says of a group
            seen = offsets + pulls / np.maximum(curvatures, 1e-9)
            weights = curvatures * self._kept
            shifts = self._shifts - (weights * self._shifts).sum(axis=0) / weights.sum(axis=0)
            self._trust_variance = 1 / (_TRUST_DEVIATION**-2 + np.sum(weights * shifts**2))
            trust = self._trust_variance * (_TRUST / _TRUST_DEVIATION**2 + np.sum(weights * shifts * seen))
            expected = trust * shifts + (weights * seen).sum(axis=0) / weights.sum(axis=0)
            offsets = (offsets + seen + self._kept * (expected - seen)) / 2
        self.likeliest = offsets


def _shift(
    group: GroupScores, overall: np.ndarray, variances: np.ndarray, noise: float
) -> tuple[np.ndarray, float]:
    """EM's shift of the logits, less the part that chance explains, and the variance that is left of it."""
    shift = np.zeros_like(overall)
    overall = np.maximum(overall, 1e-9)
    for _ in range(_N_STEPS):
        before = shift
        shift = np.log(np.maximum(group.mean_with(shift) / overall, _MIN_SHARE))
        if np.abs(shift - before).max() < 1e-3:
            break
    shift -= overall @ shift
    by_chance = np.sum(variances / overall) * (1 / group.n_rows + noise)
    real = max(0.0, 1 - by_chance / max(np.sum((group.mean - overall) ** 2 / overall), 1e-12))
    return real * shift, (1 - real) * float(np.var(shift))
