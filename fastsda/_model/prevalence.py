"""Prevalence estimation: how common each class is among documents that come in batches, and in each group."""

from collections.abc import Callable, Hashable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastsda._model.calibration import Calibration, Posterior, marks_of
from fastsda._model.diagnostic import Diagnostic
from fastsda._model.group_offsets import GroupOffsets, GroupScores
from fastsda._model.intervals import intervals, is_unlike
from fastsda._model.link import Link
from fastsda._model.scorer import Scored
from fastsda._utils.reservoir import Reservoir

MAX_GROUPS = 10_000

_KEPT_ROWS, _KEPT_ROWS_A_GROUP, _KEPT_OCCURRENCES = 2000, 250, 8
_SEED = 0x5EED_5A7E  # not one with which the user may have drawn or shuffled the rows
_UNIT = 2**24  # probabilities are summed as whole numbers, whose sum is the same in any order
_MIN_FOUND = 0.02  # of the checked rows, to show that the documents are among those that were sampled

_UNLIKE = Diagnostic(
    "unlike_checked_sample",
    "The model scores these documents plainly unlike the checked ones, so the shares and their intervals may "
    "be wrong. Check a random sample of these documents, and calibrate on it.",
)


class Share(NamedTuple):
    """A class's share of some documents, from 0 to 1, and an interval that should hold the true share.

    Examples
    --------
    >>> from fastsda import Share
    >>> share = Share(estimate=0.09, low=0.04, high=0.16)
    >>> print(f"{share.estimate:.0%}, from {share.low:.0%} to {share.high:.0%}")
    9%, from 4% to 16%
    """

    estimate: float
    low: float
    high: float


def check_level(level: Any) -> None:
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ValueError(f"level must be a number between 0 and 1, such as 0.95; got {level!r}.")


class PrevalenceEstimator:
    """Sums every row's probabilities, and keeps a random few rows. Its memory grows with the groups alone."""

    def __init__(
        self,
        classes: np.ndarray,
        link: Link,
        calibration: Calibration,
        logits_of: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        self._classes = classes
        self._link = link
        self._calibration = calibration
        self._logits_of = logits_of

        # By group: its number, its rows, and the sum of their probabilities.
        self._numbers: dict[Hashable, int] = {}
        self._sizes = np.zeros(0, np.int64)
        self._sums = np.zeros((0, len(classes)))

        self._kept = Reservoir(_KEPT_ROWS, _SEED)
        self._kept_by_group = Reservoir(_KEPT_ROWS_A_GROUP, _SEED)

        # For each text among the checked rows, the groups of some of its occurrences.
        self._marks = np.unique(calibration.marks)
        self._homes = Reservoir(_KEPT_OCCURRENCES, _SEED)

    @property
    def sizes(self) -> dict[Hashable, int]:
        """The rows of each group."""
        return dict(zip(self._numbers, self._sizes.tolist(), strict=True))

    def add(
        self, scored: Scored, names: Sequence[Hashable] = (None,), places: np.ndarray | None = None
    ) -> None:
        """`places` gives each row's group, as a position in `names`. Without it they are all of the first."""
        if len(scored.scores) == 0:
            return
        numbers = self._numbers_of(names)
        groups = numbers[np.zeros(len(scored.scores), int) if places is None else places]
        logits = self._logits_of(scored.scores)
        probabilities = self._link.probabilities(self._link.scaled(logits, self._calibration.curves))
        self._sizes += np.bincount(groups, minlength=len(self._sizes))
        for sums, column in zip(self._sums.T, probabilities.T, strict=True):
            sums += np.bincount(groups, np.rint(column * _UNIT), len(sums))
        self._kept.add(logits)
        if places is not None:
            self._kept_by_group.add(logits, groups)
        if len(self._marks):
            marks = marks_of(scored.scores, self._calibration.mark_weights)
            nearest = np.searchsorted(self._marks, marks).clip(max=len(self._marks) - 1)
            is_checked = self._marks[nearest] == marks
            self._homes.add(groups[is_checked], nearest[is_checked])

    def shares(self, level: float = 0.95) -> dict[Any, Share]:
        """Of all the rows together."""
        self._check(level)
        sizes = self._sizes.sum(keepdims=True)
        sums = self._sums.sum(axis=0, keepdims=True)
        homes = np.where(self._checked_homes() < 0, 1, 0)
        return self._shares(sizes, sums, [self._kept.sample()], homes, level)[0]

    def by_group(self, level: float = 0.95) -> dict[Any, dict[Any, Share]]:
        """In the groups' order if they have one, with None last. A group of no rows is left out."""
        self._check(level)
        if not len(self._marks):
            raise ValueError("This model's calibration is too old to tell groups apart. Calibrate it again.")
        filled = np.flatnonzero(self._sizes)
        homes = self._checked_homes()
        homes = np.where(homes < 0, len(filled), np.searchsorted(filled, homes))
        kept = self._kept_by_group.by_group()
        shares = self._shares(
            self._sizes[filled], self._sums[filled], [kept[k] for k in filled], homes, level
        )
        names = list(self._numbers)
        found = {names[k]: each for k, each in zip(filled, shares, strict=True)}
        try:
            return {name: found[name] for name in sorted(found, key=lambda name: (name is None, name))}
        except TypeError:
            return found

    def diagnostics(self) -> list[Diagnostic]:
        """The reasons to doubt the shares of the rows so far."""
        if not self._sizes.any() or (len(self._marks) and np.mean(self._checked_homes() >= 0) >= _MIN_FOUND):
            return []
        # Of many questions, one would differ by chance. That of the commonest label has the most to tell.
        posteriors = self._calibration.posteriors
        number = int(np.argmax([posterior.counts[-1] for posterior in posteriors]))
        kept = list(self._link.split_logits(self._kept.sample()))[number]
        return [_UNLIKE] if is_unlike(posteriors[number], kept) else []

    def _numbers_of(self, names: Sequence[Hashable]) -> np.ndarray:
        """Room is made for any group that is new."""
        numbers = np.array([self._numbers.setdefault(name, len(self._numbers)) for name in names])
        if len(self._numbers) > MAX_GROUPS:
            raise ValueError(f"There are more than {MAX_GROUPS:,} groups. Group by something coarser.")
        n_new = len(self._numbers) - len(self._sizes)
        self._sizes = np.pad(self._sizes, (0, n_new))
        self._sums = np.pad(self._sums, [(0, n_new), (0, 0)])
        return numbers

    def _check(self, level: float) -> None:
        check_level(level)
        if not self._sizes.any():
            raise ValueError("X has no rows, so it has no class shares.")

    def _checked_homes(self) -> np.ndarray:
        """Each checked row's group, or -1 if it is not among these rows."""
        if not len(self._marks):
            return np.zeros(0, int)
        found = self._homes.by_group()
        seen = [
            found[k] if k < len(found) else np.zeros(0, int)
            for k in np.searchsorted(self._marks, self._calibration.marks)
        ]
        counts = np.array(list(map(len, seen)))
        # A text such as "good" is everywhere. Its checked row is here as often as those of rarer texts are.
        rng = np.random.default_rng(0)
        is_drawn = rng.random(len(seen)) * np.sum(counts < 2) <= np.sum(counts == 1)
        is_here = (counts == 1) | ((counts > 1) & is_drawn)
        return np.array([rng.choice(each) if here else -1 for each, here in zip(seen, is_here, strict=True)])

    def _shares(
        self, sizes: np.ndarray, sums: np.ndarray, kept: list[np.ndarray], homes: np.ndarray, level: float
    ) -> list[dict[Any, Share]]:
        """For each group. `homes` gives each checked row's, or the number of groups if it is in none."""
        link, calibration = self._link, self._calibration
        questions = zip(
            calibration.posteriors,
            link.split_shares(sums / (_UNIT * sizes[:, None])),
            zip(*map(link.split_logits, kept), strict=True),
            link.split_logits(calibration.logits),
            link.split_shares(calibration.labels),
            strict=True,
        )
        by_question = []
        for posterior, means, logits, checked_logits, labels in questions:
            means = means / means.sum(axis=1, keepdims=True)
            groups = list(map(GroupScores, sizes.tolist(), means, map(posterior.logits, logits)))
            offsets = None
            if len(labels) and (len(groups) > 1 or homes.any()):
                offsets = GroupOffsets(groups, posterior.logits(checked_logits), labels.argmax(axis=1), homes)
            by_question.append(_answers(posterior, groups, logits, offsets, float(level)))
        classes = self._classes.tolist()
        return [dict(zip(classes, link.join(each), strict=True)) for each in zip(*by_question, strict=True)]


def _answers(
    posterior: Posterior,
    groups: list[GroupScores],
    kept: Sequence[np.ndarray],
    offsets: GroupOffsets | None,
    level: float,
) -> list[list[Share]]:
    """For each group, the share of each answer to one question."""
    draws = None if offsets is None else offsets.draws(len(posterior.slopes), np.random.default_rng(0))
    found = []
    for k, group in enumerate(groups):
        likeliest = np.zeros_like(group.mean) if offsets is None else offsets.likeliest[k]
        plausible = np.zeros_like(posterior.offsets) if draws is None else draws(k)
        estimates = group.mean_with(likeliest)
        ends = intervals(posterior, kept[k], group.n_rows, estimates, likeliest, plausible, level)
        found.append(list(map(Share, estimates.tolist(), *ends.tolist())))
    return found
