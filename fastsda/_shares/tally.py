"""How common each class is among documents that come in batches, and in each group of them."""

import warnings
from collections.abc import Hashable, Iterator, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastsda._model import Checked, Model, Scored, TransferWarning
from fastsda._shares.groups import Group, Offsets
from fastsda._shares.intervals import intervals, is_unlike
from fastsda._shares.lottery import Lottery

MOST_GROUPS = 10_000

_KEPT_ROWS, _KEPT_ROWS_A_GROUP = 2000, 250
_UNIT = 2**24  # probabilities are summed as whole numbers, whose sum is the same in any order
_FEWEST_FOUND = 0.02  # of the checked rows, to show that the documents are among those that were sampled

_UNLIKE = (
    "The model scores these documents plainly unlike the checked ones, so the shares and their intervals may "
    "be wrong. Check a random sample of these documents, and calibrate on it."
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


class ShareTally:
    """Sums every row's probabilities, and keeps a random few rows. Its memory grows with the groups alone."""

    def __init__(self, model: Model) -> None:
        if model.checked is None:
            raise ValueError(
                "Class shares need checked rows: without them, an estimate is about 19 points off. Label 50 "
                "random rows of these documents, and call calibrate. To count the predictions, use predict."
            )
        self._model, self._sample = model, model.checks[0].sample  # every question has the same rows
        self._numbers: dict[Hashable, int] = {}
        self._sums, self._sizes = np.zeros((0, len(model.classes))), np.zeros(0, np.int64)
        self._all, self._by_group = Lottery(_KEPT_ROWS), Lottery(_KEPT_ROWS_A_GROUP)
        # For each text among the checked rows, the groups of some of its occurrences.
        self._marks, self._homes = np.unique([] if self._sample is None else self._sample.marks), Lottery(8)

    @property
    def sizes(self) -> dict[Hashable, int]:
        """The rows of each group."""
        return dict(zip(self._numbers, self._sizes.tolist(), strict=True))

    def add(
        self, scored: Scored, names: Sequence[Hashable] = (None,), places: np.ndarray | None = None
    ) -> None:
        """`places` gives each row's group, as a position in `names`. Without it they are all of the first."""
        n_rows, logits = len(scored.scores), self._model.logits(scored.scores)
        if n_rows == 0:
            return
        numbers = np.array([self._numbers.setdefault(name, len(self._numbers)) for name in names])
        if len(self._numbers) > MOST_GROUPS:
            raise ValueError(f"There are more than {MOST_GROUPS:,} groups. Group by something coarser.")
        groups, n_new = (
            numbers[np.zeros(n_rows, int) if places is None else places],
            len(self._numbers) - len(self._sizes),
        )
        self._sums, self._sizes = np.pad(self._sums, [(0, n_new), (0, 0)]), np.pad(self._sizes, (0, n_new))
        self._sizes += np.bincount(groups, minlength=len(self._sizes))
        for sums, chances in zip(self._sums.T, self._model.probabilities(scored.scores).T, strict=True):
            sums += np.bincount(groups, np.rint(chances * _UNIT), len(sums))
        self._all.add(np.zeros(n_rows, int), logits)
        if places is not None:
            self._by_group.add(groups, logits)
        if len(self._marks):
            marks = self._model.marks(scored.scores)
            found = np.searchsorted(self._marks, marks).clip(max=len(self._marks) - 1)
            self._homes.add(found[is_found := self._marks[found] == marks], groups[is_found])

    def shares(self, level: float = 0.95) -> dict[Any, Share]:
        """Of all the rows together."""
        self._check(level)
        homes, kept = self._checked_homes(), self._all.samples()
        return self._shares(
            self._sizes.sum(keepdims=True),
            self._sums.sum(axis=0)[None],
            kept,
            np.where(homes < 0, 1, 0),
            level,
        )[0]

    def by_group(self, level: float = 0.95) -> dict[Any, dict[Any, Share]]:
        """In the groups' order if they have one, with None last. A group of no rows is left out."""
        self._check(level)
        if self._sample is None:
            raise ValueError("This model's calibration is too old to tell groups apart. Calibrate it again.")
        filled, homes, kept = np.flatnonzero(self._sizes), self._checked_homes(), self._by_group.samples()
        homes = np.where(homes < 0, len(filled), np.searchsorted(filled, homes))
        shares = self._shares(
            self._sizes[filled], self._sums[filled], [kept[k] for k in filled], homes, level
        )
        names = list(self._numbers)
        found = {names[k]: each for k, each in zip(filled, shares, strict=True)}
        try:
            return {name: found[name] for name in sorted(found, key=lambda name: (name is None, name))}
        except TypeError:
            return found

    def _check(self, level: float) -> None:
        check_level(level)
        if not self._sizes.any():
            raise ValueError("X has no rows, so it has no class shares.")
        is_apart = self._sample is None or np.mean(self._checked_homes() >= 0) < _FEWEST_FOUND
        # Of many questions, one would differ by chance. The commonest label has the most to tell.
        number = int(self._model.shares.argmax()) if self._model.is_multilabel else 0
        kept = self._model.question(self._all.samples()[0], number)
        if is_apart and is_unlike(self._model.checks[number].posterior, kept):
            warnings.warn(_UNLIKE, TransferWarning, stacklevel=4)

    def _checked_homes(self) -> np.ndarray:
        """Each checked row's group, or -1 if it is not among these rows."""
        if self._sample is None:
            return np.zeros(0, int)
        rng, found = np.random.default_rng(0), self._homes.samples()
        seen = [
            found[k] if k < len(found) else np.zeros(0, int)
            for k in np.searchsorted(self._marks, self._sample.marks)
        ]
        counts = np.array(list(map(len, seen)))
        # A text such as "good" is everywhere. Its checked row is here as often as those of rarer texts are.
        is_here = (counts == 1) | (
            (counts > 1) & (rng.random(len(seen)) * np.sum(counts < 2) <= np.sum(counts == 1))
        )
        return np.array([rng.choice(each) if here else -1 for each, here in zip(seen, is_here, strict=True)])

    def _shares(
        self, sizes: np.ndarray, sums: np.ndarray, kept: list[np.ndarray], homes: np.ndarray, level: float
    ) -> list[dict[Any, Share]]:
        model, means = self._model, sums / (_UNIT * sizes[:, None])
        found: list[list[Share]] = [[] for _ in sizes]
        for number, checked in enumerate(model.checks):
            own = np.column_stack([1 - means[:, number], means[:, number]]) if model.is_multilabel else means
            logits = [model.question(rows, number) for rows in kept]
            for shares, answers in zip(
                found, _answers(checked, sizes, own, logits, homes, level), strict=True
            ):
                shares += answers[model.is_multilabel :]  # of a label, only how common it is
        return [dict(zip(model.classes.tolist(), shares, strict=True)) for shares in found]


def _answers(
    checked: Checked,
    sizes: np.ndarray,
    means: np.ndarray,
    kept: list[np.ndarray],
    homes: np.ndarray,
    level: float,
) -> Iterator[list[Share]]:
    """For each group, the share of each answer to one question."""
    posterior, sample, means = checked.posterior, checked.sample, means / means.sum(axis=1, keepdims=True)
    groups = list(map(Group, sizes.tolist(), means, map(posterior.logits, kept)))
    likeliest, draws = np.zeros_like(means), lambda _: np.zeros_like(posterior.offsets)
    if sample is not None and (len(groups) > 1 or homes.any()):
        offsets = Offsets(groups, posterior.logits(sample.logits), sample.labels, homes)
        likeliest, draws = offsets.likeliest, offsets.draws(len(posterior.slopes), np.random.default_rng(0))
    for k, group in enumerate(groups):
        estimates = group.mean_with(likeliest[k])
        ends = intervals(posterior, kept[k], group.n_rows, estimates, likeliest[k], draws(k), float(level))
        yield list(map(Share, estimates.tolist(), *ends.tolist()))
