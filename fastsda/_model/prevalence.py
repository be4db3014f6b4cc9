"""Prevalence estimation: how common each class is among documents that come in batches, and in each group."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastsda._kernels.texts import Texts
from fastsda._model.calibration import Calibration, Posterior, favourites
from fastsda._model.checked_rows import CheckedRowFinder, Found
from fastsda._model.diagnostic import Diagnostic
from fastsda._model.group_offsets import GroupOffsets, GroupScores, Offsets, batch_offsets
from fastsda._model.intervals import intervals, plausible_counts
from fastsda._model.link import Link
from fastsda._model.sample_checks import NOT_RANDOM, UNLIKE, is_from_one_stretch, is_unlike
from fastsda._model.scorer import Scored
from fastsda._model.text_traits import SourceWords, about_unfamiliar, effective_size, traits_of
from fastsda._utils.reservoir import Reservoir

MAX_GROUPS = 10_000

_KEPT_ROWS, _KEPT_ROWS_A_GROUP = 2000, 250
_SEED = 0x5EED_5A7E  # not one with which the user may have drawn or shuffled the rows
_UNIT = 2**24  # probabilities are summed as whole numbers, whose sum is the same in any order

# The columns of a kept row.
_LOGITS, _KEY, _IS_UNFAMILIAR = slice(0, -2), -2, -1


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


class GroupTotals(NamedTuple):
    """What a comparison of groups needs to know of one."""

    n_rows: int

    #: Of its probabilities, for each class, before the group's own offsets.
    mean: np.ndarray

    #: Fewer than its rows, if some are copies.
    effective_size: float

    #: The share of its texts that have too few known words.
    unfamiliar: float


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
        source_words: SourceWords | None = None,
    ) -> None:
        self._source_words = source_words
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

        self._finder = CheckedRowFinder(calibration)

    def add(
        self,
        scored: Scored,
        documents: Any = None,
        names: Sequence[Hashable] = (None,),
        places: np.ndarray | None = None,
    ) -> None:
        """`places` gives each row's group, as a position in `names`. Without it they are all of the first."""
        if len(scored.scores) == 0:
            return
        numbers = self._numbers_of(names)
        only_group = np.zeros(len(scored.scores), np.intp)
        groups = numbers[only_group if places is None else places]
        logits = self._logits_of(scored.scores)
        probabilities = self._link.probabilities(self._link.scaled(logits, self._calibration.curves))
        self._sizes += np.bincount(groups, minlength=len(self._sizes))
        for sums, column in zip(self._sums.T, probabilities.T, strict=True):
            sums += np.bincount(groups, np.rint(column * _UNIT), len(sums))

        texts = documents if isinstance(documents, Texts) else None
        traits = partial(traits_of, texts, scored.known, self._source_words)

        def kept_rows(rows: np.ndarray) -> np.ndarray:
            return np.column_stack([logits[rows], *traits(rows)])

        self._kept.offer(only_group, kept_rows)
        if places is not None:
            self._kept_by_group.offer(groups, kept_rows)
        self._finder.add(scored.scores, groups, traits)

    def shares(self, level: float = 0.95) -> dict[Any, Share]:
        """Of all the rows together."""
        self._check(level)
        sizes = self._sizes.sum(keepdims=True)
        sums = self._sums.sum(axis=0, keepdims=True)
        return self._shares(sizes, sums, [self._kept.sample()], self._found_in_all(), level)[0]

    def by_group(self, level: float = 0.95) -> dict[Any, dict[Any, Share]]:
        """In the groups' order if they have one, with None last. A group of no rows is left out."""
        self._check(level)
        if not len(self._calibration.marks):
            raise ValueError("This model's calibration is too old to tell groups apart. Calibrate it again.")
        filled = np.flatnonzero(self._sizes)
        kept = self._kept_by_group.by_group()
        sizes = self._sizes[filled]
        checked = self._found(np.cumsum(self._sizes > 0) - 1, sizes)
        shares = self._shares(sizes, self._sums[filled], [kept[k] for k in filled], checked, level)
        names = list(self._numbers)
        found = {names[k]: each for k, each in zip(filled, shares, strict=True)}
        try:
            return {name: found[name] for name in sorted(found, key=lambda name: (name is None, name))}
        except TypeError:
            return found

    def totals(self) -> dict[Any, GroupTotals]:
        """Of each group that has rows."""
        groups = zip(
            self._numbers, self._sizes.tolist(), self._sums, self._kept_by_group.by_group(), strict=False
        )
        return {
            name: GroupTotals(
                n_rows,
                sums / (_UNIT * n_rows),
                effective_size(kept[:, _KEY], n_rows),
                kept[:, _IS_UNFAMILIAR].mean(),
            )
            for name, n_rows, sums, kept in groups
            if n_rows
        }

    def diagnostics(self) -> list[Diagnostic]:
        """The reasons to doubt the shares of the rows so far."""
        if not self._sizes.any():
            return []
        unfamiliar = about_unfamiliar(self._kept.sample()[:, _IS_UNFAMILIAR], int(self._sizes.sum()))
        return [*self._about_the_sample(), *unfamiliar]

    def _about_the_sample(self) -> list[Diagnostic]:
        # Of many questions, one would differ by chance. That of the commonest label has the most to tell.
        posteriors = self._calibration.posteriors
        number = int(np.argmax([posterior.counts[-1] for posterior in posteriors]))
        logits, checked = (
            list(self._link.split_logits(each))[number]
            for each in (self._kept.sample()[:, _LOGITS], self._calibration.logits)
        )
        found = self._found_in_all()
        if not (is_here := found.groups >= 0).any():
            return [UNLIKE] if is_unlike(posteriors[number], logits) else []
        # The model has learned from the checked rows, so here they score unlike any other.
        positions, checked_positions = self._kept.positions(), found.positions[is_here]
        others = logits[~np.isin(positions, checked_positions)]
        favoured, margins = favourites(checked[is_here])
        if len(others) and is_unlike(replace(posteriors[number], favoured=favoured, margins=margins), others):
            return [NOT_RANDOM]
        return [NOT_RANDOM] if is_from_one_stretch(checked_positions, positions, logits) else []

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

    def _found(self, renumbering: np.ndarray, sizes: np.ndarray) -> Found:
        return self._finder.found(renumbering, sizes, np.mean(self._kept.sample()[:, _KEY] > 0))

    def _found_in_all(self) -> Found:
        return self._found(np.zeros_like(self._sizes), self._sizes.sum(keepdims=True))

    def _shares(
        self, sizes: np.ndarray, sums: np.ndarray, kept: list[np.ndarray], found: Found, level: float
    ) -> list[dict[Any, Share]]:
        """For each group."""
        link, calibration = self._link, self._calibration
        questions = zip(
            calibration.posteriors,
            link.split_shares(sums / (_UNIT * sizes[:, None])),
            zip(*(link.split_logits(rows[:, _LOGITS]) for rows in kept), strict=True),
            link.split_logits(calibration.logits),
            link.split_shares(calibration.labels),
            strict=True,
        )
        by_question = []
        for posterior, means, logits, checked_logits, labels in questions:
            groups = [
                GroupScores(n_rows, mean / mean.sum(), posterior.logits(own), own, rows[:, _KEY]).split(
                    rows[:, _IS_UNFAMILIAR] > 0
                )
                for n_rows, mean, own, rows in zip(sizes.tolist(), means, logits, kept, strict=True)
            ]
            offsets = _offsets(groups, found, posterior, checked_logits, labels)
            by_question.append(
                [_answers(posterior, parts, [next(offsets) for _ in parts], float(level)) for parts in groups]
            )
        classes = self._classes.tolist()
        return [dict(zip(classes, link.join(each), strict=True)) for each in zip(*by_question, strict=True)]


def _offsets(
    groups: list[list[GroupScores]],
    found: Found,
    posterior: Posterior,
    logits: np.ndarray,
    labels: np.ndarray,
) -> Iterator[Offsets]:
    """For each part of each group, in turn. `logits` and `labels` are the checked rows'."""
    n_draws, n_answers = posterior.offsets.shape
    sampled: list[GroupScores] = []
    unsampled: list[GroupScores] = []
    homes = np.full(len(labels), -1)
    for number, parts in enumerate(groups):
        is_here = found.groups == number
        homes[is_here] = len(sampled) + found.is_unfamiliar[is_here] * (len(parts) - 1)
        (sampled if found.is_sampled[number] else unsampled).extend(parts)

    def none(_: int) -> Offsets:
        return Offsets(np.zeros(n_answers), np.zeros((n_draws, n_answers)))

    of_sampled: Callable[[int], Offsets] = none
    of_unsampled = of_sampled
    if len(labels) and unsampled:
        of_unsampled = batch_offsets(unsampled, posterior.logits(logits), n_draws)
    if len(labels) and sampled and (len(sampled) > 1 or homes.any()):
        homes = np.where(homes < 0, len(sampled), homes)
        fitted = GroupOffsets(sampled, posterior.logits(logits), labels.argmax(axis=1), homes)
        of_sampled = fitted.draws(n_draws, np.random.default_rng(0))
    streams = {True: map(of_sampled, range(len(sampled))), False: map(of_unsampled, range(len(unsampled)))}
    for parts, is_sampled in zip(groups, found.is_sampled.tolist(), strict=True):
        yield from islice(streams[is_sampled], len(parts))


def _answers(
    posterior: Posterior, parts: list[GroupScores], offsets: list[Offsets], level: float
) -> list[Share]:
    """A group's share of each answer to one question."""
    sizes = [part.n_rows for part in parts]
    means = [part.mean_with(each.likeliest) for part, each in zip(parts, offsets, strict=True)]
    estimates = np.average(means, axis=0, weights=sizes)
    counts = np.sum(list(map(partial(plausible_counts, posterior), parts, offsets)), axis=0)
    ends = intervals(posterior, counts, round(sum(sizes)), estimates, level)
    return list(map(Share, estimates.tolist(), *ends.tolist()))
