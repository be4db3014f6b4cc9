"""What a model makes of each group of a file's rows."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastsda._files import Batch, Grouping, Label
from fastsda._kernels.texts import Texts
from fastsda._shares import Share, ShareTally
from fastsda._tokens import MOST_TEXTS, Contrast, Phrase
from fastsda._workflow.reservoir import Reservoir

_MOST_QUOTED_GROUPS, _PHRASES_A_GROUP, _CHARACTERS_A_TEXT = 12, 6, 1000


class Group(NamedTuple):
    """`name` is None for the rows that have no group. `phrases` is None where none were sought."""

    name: str | None
    n_texts: int
    shares: dict[Label, Share]
    phrases: list[Phrase] | None


@dataclass(frozen=True)
class Groups:
    """In the order of their names, which for periods is that of time."""

    column: str
    period: str | None
    members: list[Group]

    @property
    def named(self) -> list[Group]:
        return [group for group in self.members if group.name is not None]


class GroupSurvey:
    def __init__(self, grouping: Grouping, *, quotes: bool) -> None:
        self._grouping = grouping
        self._sample = Reservoir[tuple[str, Hashable, int]](MOST_TEXTS, seed=0) if quotes else None

    def add(self, batch: Batch, classes: np.ndarray) -> tuple[list[Hashable], np.ndarray]:
        """The batch's groups, as `ShareTally.add` takes them."""
        names, places = self._grouping.of(batch)
        if self._sample is not None:
            self._sample.add(
                len(places), lambda k: (batch.document(k)[:_CHARACTERS_A_TEXT], names[places[k]], classes[k])
            )
        return names, places

    def groups(self, tally: ShareTally) -> Groups:
        shares, sizes, period = tally.by_group(), tally.sizes, self._grouping.period
        # The latest periods, or the largest groups.
        quoted = [name for name in shares if name is not None][::-1]
        phrases = self._phrases(
            (quoted if period else sorted(quoted, key=lambda name: -sizes[name]))[:_MOST_QUOTED_GROUPS]
        )
        members = [Group(name, sizes[name], shares[name], phrases.get(name)) for name in shares]
        return Groups(self._grouping.column, period, members)

    def _phrases(self, names: list[Any]) -> dict[Any, list[Phrase]]:
        if self._sample is None:
            return {}
        texts, groups, classes = zip(*self._sample.items(), strict=True)
        numbers = {name: number for number, name in enumerate(names)}
        contrast = Contrast(
            Texts(texts), np.array([numbers.get(name, -1) for name in groups]), np.array(classes)
        )
        return {name: contrast.phrases(number)[:_PHRASES_A_GROUP] for name, number in numbers.items()}
