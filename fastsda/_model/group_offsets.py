"""How far each group's odds differ from those of all the texts that the checked rows were drawn from.

The curve assumes the overall shares, so its mean in a group shrinks toward them. EM (Saerens et al. 2002)
assumes that a class reads alike in every group, and overshoots. So a group's offset is

    trust * EM's shift + an effect of its own,

and the checked rows that lie in the groups decide both. A batch that holds none follows EM more
closely. Logits here have passed the curve.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from fastsda._model.logits import by_class, offsets_for_shares, softmax
from fastsda._model.text_traits import effective_size

_TRUST, _TRUST_DEVIATION = 0.5, 0.35  # 0 is the mean probability, and 1 is EM
_OWN_DEVIATION = 0.32  # of a group's log-odds
_UNFAMILIAR_DEVIATION = 2.0  # the same, for texts whose scores mean little

# In a later batch the classes read much as they did, which is EM's own assumption.
_BATCH_TRUST = 0.85
_DRIFT = 0.15  # a change of the shares by EM that new wording explains as well as a real change does

_MIN_SHARE = 0.02  # of its overall share, that EM may give a class
_STANDARD_ERRORS = 2.5  # by which a group must differ from checked rows outside it, since they are few
_N_STEPS = 60


class GroupScores(NamedTuple):
    n_rows: float

    #: Of the probabilities of all its rows.
    mean: np.ndarray

    #: Of a random sample of them: the logits, those before the curve, and the copy keys.
    logits: np.ndarray
    raw_logits: np.ndarray
    keys: np.ndarray

    #: Whether these are texts with too few known words.
    is_unfamiliar: bool = False

    def split(self, is_unfamiliar: np.ndarray) -> list[Self]:
        """Its familiar texts and its others, if it has any of each. The sample tells how they differ."""
        if is_unfamiliar.all() or not is_unfamiliar.any():
            return [self._replace(is_unfamiliar=bool(is_unfamiliar[0]))]
        chances = softmax(self.logits)
        parts = []
        for kind in (False, True):
            rows = is_unfamiliar == kind
            mean = self.mean + chances[rows].mean(axis=0) - chances.mean(axis=0)
            sample = self.logits[rows], self.raw_logits[rows], self.keys[rows]
            parts.append(type(self)(self.n_rows * rows.mean(), mean, *sample, is_unfamiliar=kind))
        return parts

    @property
    def own_variance(self) -> float:
        """A class's logit takes half the variance of a log-odds."""
        return (_UNFAMILIAR_DEVIATION if self.is_unfamiliar else _OWN_DEVIATION) ** 2 / 2

    def mean_with(self, offsets: np.ndarray) -> np.ndarray:
        """The sample tells how far the mean moves."""
        moved = self.mean + (softmax(self.logits + offsets) - softmax(self.logits)).mean(axis=0)
        return np.maximum(moved, 0) / np.maximum(moved, 0).sum()


class Offsets(NamedTuple):
    """What a group adds to the likeliest curve, and to each plausible one."""

    likeliest: np.ndarray
    plausible: np.ndarray


def batch_offsets(groups: list[GroupScores], logits: np.ndarray, n_draws: int) -> Callable[[int], Offsets]:
    """For groups from which no checked row was drawn. They move together, and then each among the others.

    `logits` are those of the checked rows.
    """
    chances = softmax(logits)
    variances = chances.var(axis=0)
    familiar = [group for group in groups if not group.is_unfamiliar]
    batch = _pooled(familiar or groups)
    shift, chance = _em_shift(batch, chances.mean(axis=0), variances, 1 / len(logits))
    # The shares go part of the way to EM's: the further, the less chance and new wording can explain.
    by_em = batch.mean_with(shift)
    change = np.abs(by_em - chances.mean(axis=0)).sum() / 2
    part = 1 / (1 + chance + (_DRIFT / max(change, 1e-9)) ** 2)
    wanted = softmax(batch.logits).mean(axis=0) + part * (by_em - batch.mean)
    likeliest = by_class(offsets_for_shares(batch.logits, wanted))
    overall = batch.mean_with(likeliest)

    def offsets(number: int) -> Offsets:
        group, rng = groups[number], np.random.default_rng(number)
        own, own_variance = np.zeros_like(shift), 0.0
        if len(familiar) > 1:
            moved = group._replace(mean=group.mean_with(likeliest), logits=group.logits + likeliest)
            own, own_variance = _shift(moved, overall, variances, 0)
        # The draws are not held back as the estimate is, or a real change would fall outside them.
        trusts = rng.normal([_BATCH_TRUST, _TRUST], _TRUST_DEVIATION, (n_draws, 2))
        variance = min(chance, 1) * np.var(shift) + _TRUST**2 * own_variance
        deviation = np.sqrt(group.own_variance + variance)
        plausible = trusts @ [shift, own] + rng.normal(0, deviation, (n_draws, len(shift)))
        return Offsets(likeliest + _TRUST * own, plausible)

    return offsets


def _pooled(groups: list[GroupScores]) -> GroupScores:
    sizes = np.array([group.n_rows for group in groups])
    fraction = min(len(group.keys) / group.n_rows for group in groups)
    samples = [
        [each[: math.ceil(fraction * group.n_rows)] for each in (group.logits, group.raw_logits, group.keys)]
        for group in groups
    ]
    logits, raw_logits, keys = map(np.concatenate, zip(*samples, strict=True))
    mean = np.average([group.mean for group in groups], axis=0, weights=sizes)
    return GroupScores(sizes.sum(), mean, logits, raw_logits, keys, groups[0].is_unfamiliar)


class GroupOffsets:
    """The posterior of the groups' offsets, by Laplace's approximation. They average 0 over the checked rows.

    `homes` gives each checked row's group, or len(groups) if it lies in none of them.
    """

    def __init__(
        self, groups: list[GroupScores], logits: np.ndarray, labels: np.ndarray, homes: np.ndarray
    ) -> None:
        chances = softmax(logits)
        is_elsewhere = homes == len(groups)
        self._is_unfamiliar = [group.is_unfamiliar for group in groups] + [False]
        familiar = [group for group in groups if not group.is_unfamiliar] or groups
        inside = np.average(
            [group.mean for group in familiar], axis=0, weights=[each.n_rows for each in familiar]
        )
        overall = np.where(is_elsewhere[:, None], chances, inside).mean(axis=0)
        # One more group holds those rows. It stands for many, whose own effects cancel.
        noise = _STANDARD_ERRORS**2 * is_elsewhere.mean() / len(labels)
        shifts = [_shift(group, overall, chances.var(axis=0), noise) for group in groups]
        sizes = np.bincount(homes, minlength=len(groups) + 1)
        self._shifts = np.array([*(shift for shift, _ in shifts), np.zeros(logits.shape[1])])
        if sizes[-1]:
            self._shifts[-1] = -(sizes @ self._shifts) / sizes[-1]
        own = [
            group.own_variance + _TRUST**2 * variance
            for group, (_, variance) in zip(groups, shifts, strict=True)
        ]
        self._variances = np.array([*own, 1e-9 + own[0] * (1 - is_elsewhere.mean()) ** 2])[:, None]
        self._weights = sizes / len(labels)
        self._fit(logits, np.eye(logits.shape[1])[labels], homes)

    def draws(self, n_draws: int, rng: "np.random.Generator") -> Callable[[int], Offsets]:
        """A function from a group to its offsets."""
        trusts = rng.normal(0, self._trust_variance**0.5, (n_draws, 1))
        seeds = rng.integers(2**63, size=len(self._shifts))

        def deviations(group: int) -> np.ndarray:
            own = np.random.default_rng(seeds[group]).normal(size=(n_draws, self._shifts.shape[1]))
            variances = self._variances[group] * self._kept[group]
            return self._kept[group] * trusts * self._shifts[group] + np.sqrt(variances) * own

        # The curve's own draws hold the doubt that all the groups share, but they trust every text's score.
        sampled = [
            group for group in np.flatnonzero(self._weights).tolist() if not self._is_unfamiliar[group]
        ]
        shared = sum(self._weights[group] * deviations(group) for group in sampled)
        return lambda group: Offsets(
            self._likeliest[group], self._likeliest[group] + deviations(group) - shared
        )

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
        self._likeliest = offsets


def _shift(
    group: GroupScores, overall: np.ndarray, variances: np.ndarray, noise: float
) -> tuple[np.ndarray, float]:
    """EM's shift of the logits, less the part that chance explains, and the variance that is left of it."""
    shift, chance = _em_shift(group, overall, variances, noise)
    real = max(0.0, 1 - chance)
    return real * shift, (1 - real) * float(np.var(shift))


def _em_shift(
    group: GroupScores, overall: np.ndarray, variances: np.ndarray, noise: float
) -> tuple[np.ndarray, float]:
    """EM's shift of the logits, and the part of its square that chance would give."""
    shift = np.zeros_like(overall)
    if group.is_unfamiliar:
        return shift, 0.0
    overall = np.maximum(overall, 1e-9)
    for _ in range(_N_STEPS):
        before = shift
        shift = np.log(np.maximum(group.mean_with(shift) / overall, _MIN_SHARE))
        if np.abs(shift - before).max() < 1e-3:
            break
    shift -= overall @ shift
    by_chance = np.sum(variances / overall) * (1 / effective_size(group.keys, group.n_rows) + noise)
    return shift, by_chance / max(np.sum((group.mean - overall) ** 2 / overall), 1e-12)
