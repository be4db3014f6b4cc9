"""What the page and the terminal say first: which groups stand out, and what changed."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fastsda._files import Label
from fastsda._model import Share
from fastsda._report.comparison import Comparison, Stretch, Sums
from fastsda._report.findings import Findings
from fastsda._report.groups import Breakdowns, GroupFindings, name_of
from fastsda._report.wording import (
    MAX_NAMED,
    Sentence,
    complaint_among,
    joined,
    percent,
    shortened,
    with_shares,
)

#: That anything is claimed of groups and periods which do not differ.
_CHANCE = 0.05

MIN_RANKED_TEXTS = 10


class Series(NamedTuple):
    """The periods of all the texts, or of one group."""

    name: str | None
    periods: list[GroupFindings]
    stretches: list[Stretch]

    @property
    def has_changed(self) -> bool:
        return len(self.stretches) > 1

    @property
    def last_change(self) -> str:
        before, after = self.stretches[-2:]
        verb = "rose" if after.share > before.share else "fell"
        return f"{verb} from {self.describe(before)} to {self.describe(after)}"

    def describe(self, stretch: Stretch) -> str:
        first, last = (self.periods[k].key[-1] for k in (stretch.start, stretch.stop - 1))
        return f"{percent(stretch.share)} ({first}{'' if first == last else f' to {last}'})"


@dataclass(frozen=True)
class Answer:
    """It follows one class: "negative" if there is one, else the one that the groups differ most in."""

    findings: Findings

    @cached_property
    def label(self) -> Label:
        predictions, breakdowns = self.findings.predictions, self.findings.groups
        if (complaint := complaint_among(list(predictions))) is not None:
            return complaint
        if breakdowns is None or len(groups := breakdowns.cells.named) < 2:
            return max(predictions, key=predictions.__getitem__)
        means, sizes = np.array([group.totals.mean for group in groups]), [group.n_texts for group in groups]
        spreads = np.average((means - np.average(means, axis=0, weights=sizes)) ** 2, axis=0, weights=sizes)
        return list(predictions)[int(np.argmax(spreads >= 0.999 * spreads.max()))]  # two classes tie

    def share(self, group: GroupFindings) -> Share:
        return group.shares[self.label]

    # The groups

    def verdict(self, group: GroupFindings) -> int:
        """1 if it is clearly above the rest, -1 if below, and otherwise 0."""
        return self._verdicts.get(group.key, 0)

    def is_ranked(self, group: GroupFindings) -> bool:
        return group.name is not None and (group.n_texts >= MIN_RANKED_TEXTS or self.verdict(group) != 0)

    @cached_property
    def ranked(self) -> list[GroupFindings]:
        """The highest share first. Groups that are too small to rank come after the rest."""
        return sorted(
            self._groups, key=lambda group: (not self.is_ranked(group), -self.share(group).estimate)
        )

    @property
    def n_ranked(self) -> int:
        return sum(map(self.is_ranked, self._groups))

    def ends(self, size: int) -> tuple[list[GroupFindings], list[GroupFindings]]:
        """Up to so many from each end of the ranking. Those that stand out have first claim to a place."""
        if len(self.ranked) <= 2 * size:
            return self.ranked, []
        ranked = self.ranked[: self.n_ranked]
        if len(ranked) <= 2 * size:
            return ranked, []
        by_claim = sorted(ranked, key=lambda group: -self.verdict(group))
        top, bottom = ({group.key for group in each} for each in (by_claim[:size], by_claim[-size:]))
        return [each for each in ranked if each.key in top], [each for each in ranked if each.key in bottom]

    # The periods

    @cached_property
    def trend(self) -> Series | None:
        if self.findings.groups is None or (periods := self.findings.groups.periods) is None:
            return None
        return self._series(None, periods.named, self._chance) if periods.named else None

    @cached_property
    def trends(self) -> list[Series]:
        """Each group's, if it has two periods. Those that changed come first, and then the largest."""
        if not self._is_crossed:
            return []
        dated = (cell for cell in self._breakdowns.cells.members if cell.key[-1] is not None)
        by_group = {key: list(cells) for key, cells in groupby(dated, key=lambda cell: cell.key[:-1])}
        by_group = {key: cells for key, cells in by_group.items() if name_of(key) and len(cells) > 1}
        found = [
            self._series(name_of(key), cells, self._chance / len(by_group)) for key, cells in by_group.items()
        ]
        return sorted(
            found, key=lambda own: (not own.has_changed, -sum(cell.n_texts for cell in own.periods))
        )

    # In words

    @property
    def sentences(self) -> list[Sentence]:
        """They follow one that gives the class's share of all the texts."""
        found = [self._about_groups(), self._about_trend(), self._about_trends()]
        return [sentence for sentence in found if sentence is not None]

    def _about_groups(self) -> Sentence | None:
        if (n_groups := sum(group.name is not None for group in self._groups)) < 2:
            return None
        above = [group for group in self.ranked if self.verdict(group) > 0]
        below = [group for group in reversed(self.ranked) if self.verdict(group) < 0]
        if not above and not below:
            if n_groups == 2:
                return Sentence("The two groups do not clearly differ.")
            return Sentence(f"None of the {n_groups:,} groups stands out from the rest.")
        clauses: list[str] = []
        names: list[str] = []
        for side, groups in ("above", above), ("below", below):
            if groups:
                listing = with_shares([(str(group.name), self.share(group).estimate) for group in groups])
                clauses.append(f"clearly {side} the rest for {listing.form}")
                names += listing.names
        return Sentence(f"That share is {', and '.join(clauses)}.", names)

    def _about_trend(self) -> Sentence | None:
        if (trend := self.trend) is None or len(trend.periods) < 2:
            return None
        subject = "Over all the groups, it" if self._is_crossed else "That share"
        if not trend.has_changed:
            first, last = trend.periods[0].name, trend.periods[-1].name
            return Sentence(f"{subject} shows no clear change from {first} to {last}.")
        if len(trend.stretches) == 2:
            return Sentence(f"{subject} {trend.last_change}.")
        words = f"{subject} changed {len(trend.stretches) - 1} times. Most recently, it {trend.last_change}."
        for extreme, choose in ("highest", max), ("lowest", min):
            if (stretch := choose(trend.stretches, key=lambda each: each.share)) in trend.stretches[:-2]:
                words += f" At its {extreme}, it was {trend.describe(stretch)}."
        return Sentence(words)

    def _about_trends(self) -> Sentence | None:
        if not (changed := [series for series in self.trends if series.has_changed]):
            return None
        names = [shortened(str(series.name)) for series in changed[:MAX_NAMED]]
        if len(changed) == 1:
            return Sentence(f"For {{}}, it {changed[0].last_change}.", names)
        return Sentence(f"It changed over time for {joined(['{}'] * len(names), len(changed))}.", names)

    # The tests

    @property
    def _breakdowns(self) -> Breakdowns:
        assert self.findings.groups is not None
        return self.findings.groups

    @property
    def _groups(self) -> list[GroupFindings]:
        breakdowns = self.findings.groups
        return [] if breakdowns is None or breakdowns.groups is None else breakdowns.groups.members

    @property
    def _is_crossed(self) -> bool:
        return bool(self._groups) and self._breakdowns.periods is not None

    @property
    def _chance(self) -> float:
        """Shared among the sentences, and among the classes from which one was chosen for differing most."""
        classes = list(self.findings.predictions)
        is_settled = complaint_among(classes) is not None or (
            len(classes) == 2 and not self.findings.is_multilabel
        )
        return _CHANCE / (3 if self._is_crossed else 1) / (1 if is_settled else len(classes))

    @cached_property
    def _position(self) -> int:
        return list(self.findings.predictions).index(self.label)

    @cached_property
    def _comparison(self) -> Comparison:
        return Comparison(self._breakdowns.probabilities[:, self._position])

    @cached_property
    def _verdicts(self) -> dict[object, int]:
        if not self._groups:
            return {}
        verdicts = self._comparison.verdicts(self._sums(self._groups), self._chance).tolist()
        return {
            group.key: each
            for group, each in zip(self._groups, verdicts, strict=True)
            if group.name is not None
        }

    def _series(self, name: str | None, periods: list[GroupFindings], chance: float) -> Series:
        return Series(name, periods, self._comparison.stretches(self._sums(periods), chance))

    def _sums(self, groups: list[GroupFindings]) -> Sums:
        means = [
            (
                1,
                own.mean[self._position],
                self.share(group).estimate,
                own.n_rows / own.effective_size,
                own.unfamiliar,
            )
            for group in groups
            for own in [group.totals]
        ]
        return Sums(*np.transpose(means) * [group.n_texts for group in groups])
