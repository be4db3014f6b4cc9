"""Which groups and periods differ by more than chance explains.

The tests are of the model's probabilities. Groups that were dealt at random have the same mean probability,
however wrong the model is, so the doubt that all the groups share plays no part.
"""

from itertools import pairwise
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

_N_BINS = 200
_TILTS = np.sinh(np.linspace(-7, 7, 1401))
_UNFAMILIAR_ERROR = 0.25  # of the mean probability of texts with too few known words
_USUAL_UNFAMILIAR = 0.1  # the share of those may differ so much merely because the classes' shares do

# A real difference is worth a word if it is this many points, and this part of the smaller share.
_MIN_POINTS, _MIN_PART = 0.01, 0.1


class Sums(NamedTuple):
    """Over the rows of each of some sets, for one class. Those of a union are the sums of its sets'."""

    rows: np.ndarray
    probabilities: np.ndarray
    estimates: np.ndarray
    squared_copies: np.ndarray
    unfamiliar: np.ndarray

    def of_ranges(self, starts: np.ndarray | list[int], stops: np.ndarray | list[int]) -> Self:
        running = np.cumsum(np.pad(self, [(0, 0), (1, 0)]), axis=1)
        return type(self)(*(running[:, stops] - running[:, starts]))


class Stretch(NamedTuple):
    """Periods, from `start` up to but not including `stop`, within which no change was found."""

    start: int
    stop: int
    share: float


class Comparison:
    """`probabilities` are those of a random sample of all the rows, for one class."""

    def __init__(self, probabilities: np.ndarray) -> None:
        # The mean of a few such numbers is far from normal, so its tail is a saddlepoint approximation.
        bins = (probabilities * _N_BINS).astype(int)
        counts = np.bincount(bins)
        values = np.bincount(bins, probabilities)[counts > 0] / counts[counts > 0]
        exponents = _TILTS[:, None] * values + np.log(counts[counts > 0] / len(bins))
        cumulants = np.logaddexp.reduce(exponents, axis=1)
        tilted = np.exp(exponents - cumulants[:, None])
        self._means = tilted @ values
        self._rates = _TILTS * self._means - cumulants
        self._variances = (tilted * (values - self._means[:, None]) ** 2).sum(axis=1)

    def verdicts(self, groups: Sums, chance: float) -> np.ndarray:
        """1 for a group that is above the rest, -1 below, or 0. Any false verdict has this chance in all."""
        if len(groups.rows) < 2:
            return np.zeros(len(groups.rows), int)
        whole = groups.of_ranges([0], [len(groups.rows)])
        deviates = self._deviates(groups, whole)
        # A group that is most of the whole differs from the rest only because they differ from it.
        distances = groups.estimates / groups.rows - whole.estimates / whole.rows
        deviates *= np.abs(distances) >= _least_difference(whole.estimates / whole.rows)
        return np.sign(deviates).astype(int) * (np.abs(deviates) > _threshold(chance, len(deviates)))

    def stretches(self, periods: Sums, chance: float) -> list[Stretch]:
        """By binary segmentation. Any change is found in a level series with this chance."""
        edges, unsearched = {0, len(periods.rows)}, [(0, len(periods.rows))]
        while unsearched:
            start, stop = unsearched.pop()
            # Each stretch has its part of the chance, as it has of the periods.
            cuts = self._cuts(periods, start, stop, chance * (stop - start) / len(periods.rows))
            if cuts:
                edges.update(cuts)
                unsearched += pairwise(sorted({start, stop, *cuts}))
        ordered = sorted(edges)
        while True:  # a cut that was made for one change may part two stretches that are alike
            sums = periods.of_ranges(ordered[:-1], ordered[1:])
            shares = sums.estimates / sums.rows
            firsts, pairs = Sums(*(each[:-1] for each in sums)), periods.of_ranges(ordered[:-2], ordered[2:])
            evidence = np.abs(self._deviates(firsts, pairs))
            if not len(evidence) or evidence.min() > _threshold(chance, 1):
                return list(map(Stretch, ordered, ordered[1:], shares.tolist()))
            del ordered[1 + int(evidence.argmin())]

    def _cuts(self, periods: Sums, start: int, stop: int, chance: float) -> list[int]:
        """The ends of the plainest step or bump, if there is one."""
        if stop - start < 2:
            return []
        ranges = [(cut, stop) for cut in range(start + 1, stop)]
        for power in range((stop - start).bit_length() - 1):
            width = 2**power
            ranges += [(cut, cut + width) for cut in range(start + 1, stop - width, max(1, width // 2))]
        starts, stops = np.transpose(ranges)
        evidence = np.abs(
            self._deviates(periods.of_ranges(starts, stops), periods.of_ranges([start], [stop]))
        )
        return list(ranges[evidence.argmax()]) if evidence.max() > _threshold(chance, len(ranges)) else []

    def _deviates(self, inside: Sums, whole: Sums) -> np.ndarray:
        """How far each set is above the rest of the whole, as a normal deviate. It is 0 for a trifle."""
        rest = Sums(*(total - own for total, own in zip(whole, inside, strict=True)))
        is_smaller = inside.rows <= rest.rows
        small, large = (Sums(*np.where(is_smaller, *pair)) for pair in [(inside, rest), (rest, inside)])

        # The rows of the whole are those of the sample, tilted to its own mean.
        mean = whole.probabilities / whole.rows
        centre = mean.clip(self._means[0], self._means[-1])
        tilt, variance = (np.interp(centre, self._means, each) for each in (_TILTS, self._variances))
        distance = small.probabilities / small.rows - mean
        reached = (centre + distance).clip(self._means[0], self._means[-1])
        rates = self._rate_at(reached) - self._rate_at(centre) - tilt * (reached - centre)
        # A text can surprise no more than its true label could.
        rates = rates.clip(0, -np.log(np.where(distance > 0, mean, 1 - mean).clip(1e-9)))

        # How many independent rows would have a mean that strays as far.
        by_chance = (large.rows / whole.rows) ** 2 * sum(
            each.squared_copies / each.rows**2 for each in (small, large)
        )
        excess = np.abs(small.unfamiliar / small.rows - whole.unfamiliar / whole.rows) - _USUAL_UNFAMILIAR
        by_guessing = (_UNFAMILIAR_ERROR * excess.clip(0)) ** 2
        sizes = 1 / (by_chance + by_guessing / np.maximum(variance, 1e-12))
        deviates = np.sqrt(2 * sizes * rates) * np.sign(distance) * np.where(is_smaller, 1, -1)

        own, others = inside.estimates / inside.rows, rest.estimates / rest.rows
        return np.where(np.sign(deviates) * (own - others) >= _least_difference(others), deviates, 0)

    def _rate_at(self, means: np.ndarray) -> np.ndarray:
        """Cramér's rate function, whose signed root is straight enough to interpolate."""
        return np.interp(means, self._means, np.sign(_TILTS) * np.sqrt(self._rates.clip(0))) ** 2


def _least_difference(shares: np.ndarray) -> np.ndarray:
    return np.maximum(_MIN_POINTS, _MIN_PART * np.minimum(shares, 1 - shares))


def _threshold(chance: float, n_tests: int) -> float:
    """Two-sided, with Bonferroni's allowance."""
    return -NormalDist().inv_cdf(chance / n_tests / 2)
