"""What a model makes of each group of a file's rows."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastsda._files import Batch, Grouping, Label
from fastsda._kernels.texts import Texts
from fastsda._model import Share
from fastsda._text import MAX_TEXTS, Contrast, Phrase
from fastsda._utils.reservoir import Reservoir

_MAX_QUOTED_GROUPS = 12
_MAX_PHRASES = 6  # of a group
_MAX_CHARACTERS = 1000  # of a text


class GroupFindings(NamedTuple):
    """`name` is None for the rows that have no group. `phrases` is None where none were sought."""

    name: str | None
    n_texts: int
    shares: dict[Label, Share]
    phrases: list[Phrase] | None


@dataclass(frozen=True)
class Breakdown:
    """The groups in the order of their names, which for periods is that of time."""

    column: str
    period: str | None
    members: list[GroupFindings]

    @property
    def named(self) -> list[GroupFindings]:
        return [group for group in self.members if group.name is not None]


class GroupCollector:
    """Finds each row's group and, with `quotes`, keeps a sample from which to quote the groups' phrases."""

    def __init__(self, groupings: Sequence[Grouping], *, quotes: bool) -> None:
        *self._others, self._grouping = groupings
        self._sample = Reservoir(MAX_TEXTS, seed=0) if quotes else None

    def add(self, batch: Batch, favourites: np.ndarray) -> tuple[list[Hashable], np.ndarray]:
        """The batch's groups, and each document's position among them."""
        names, places = self._grouping.of(batch)
        for other in reversed(self._others):
            outer, outer_places = other.of(batch)
            pairs, places = np.unique(outer_places * np.int64(len(names)) + places, return_inverse=True)
            names = [f"{outer[k // len(names)]}, {names[k % len(names)]}" for k in pairs.tolist()]
        if self._sample is not None:
            self._sample.add_lazily(
                len(places), lambda k: (batch.document(k)[:_MAX_CHARACTERS], names[places[k]], favourites[k])
            )
        return names, places

    def breakdown(self, shares: Mapping[Any, dict[Label, Share]], sizes: Mapping[Any, int]) -> Breakdown:
        quoted = [name for name in reversed(list(shares)) if name is not None]  # the latest periods
        if self._grouping.period is None:
            quoted.sort(key=lambda name: -sizes[name])
        phrases = self._phrases(quoted[:_MAX_QUOTED_GROUPS])
        members = [GroupFindings(name, sizes[name], shares[name], phrases.get(name)) for name in shares]
        return Breakdown(self._grouping.column, self._grouping.period, members)

    def _phrases(self, names: list[Any]) -> dict[Any, list[Phrase]]:
        if self._sample is None:
            return {}
        texts, groups, classes = zip(*self._sample.sample(), strict=True)
        numbers = {name: number for number, name in enumerate(names)}
        contrast = Contrast(
            Texts(texts), np.array([numbers.get(name, -1) for name in groups]), np.array(classes)
        )
        return {name: contrast.phrases(number)[:_MAX_PHRASES] for name, number in numbers.items()}
