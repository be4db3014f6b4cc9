"""What the page says first, and the numbers behind its chart of the groups."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastsda._files import Label
from fastsda._model import Share
from fastsda._report.findings import Findings
from fastsda._report.groups import GroupFindings

_MAX_BARS = 30


class Point(NamedTuple):
    """From 0 to 100 across the chart and down it."""

    x: float
    low: float
    estimate: float
    high: float


@dataclass(frozen=True)
class Answer:
    """It follows one class: "negative" if there is one, else the one that the groups differ most in."""

    findings: Findings

    @property
    def label(self) -> Label:
        findings = self.findings
        if negative := [label for label in findings.predictions if str(label).casefold() == "negative"]:
            return negative[0]
        if findings.groups is None or len(findings.groups.named) < 2:
            return max(findings.predictions, key=findings.predictions.__getitem__)
        groups = findings.groups.named
        return max(
            findings.predictions,
            key=lambda label: round(np.ptp([g.shares[label].estimate for g in groups]), 6),
        )

    def share(self, group: GroupFindings) -> Share:
        return group.shares[self.label]

    @property
    def shown(self) -> list[GroupFindings]:
        """Every period in its order, or the largest groups with the highest share first."""
        if (groups := self.findings.groups) is None:
            return []
        if groups.period:
            return groups.named
        label = self.label
        largest = sorted(groups.members, key=lambda group: -group.n_texts)[:_MAX_BARS]
        return sorted(largest, key=lambda group: -group.shares[label].estimate)

    @property
    def ends(self) -> tuple[GroupFindings, GroupFindings] | None:
        """The first and last that are named. A sliver of a period at either end says nothing of a trend."""
        named = [group for group in self.shown if group.name is not None]
        if len(named) > 2 and self.findings.groups and self.findings.groups.period:
            least = np.median([group.n_texts for group in named]) / 2
            named = [group for group in named if group.n_texts >= least]
        return (named[0], named[-1]) if len(named) > 1 else None

    @property
    def ends_differ(self) -> bool:
        """Whether their intervals are apart, which is a cautious test."""
        first, last = map(self.share, self.ends or ())
        return first.low > last.high or last.low > first.high

    @property
    def trend(self) -> list[Point]:
        """The periods stand at even steps."""
        label = self.label
        shares = [group.shares[label] for group in self.shown]
        places = np.linspace(0, 100, len(shares)).round(2).tolist()
        return [
            Point(x, *(round(100 * (1 - value), 2) for value in (share.low, share.estimate, share.high)))
            for x, share in zip(places, shares, strict=True)
        ]
