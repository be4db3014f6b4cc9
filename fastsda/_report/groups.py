"""What a model makes of each group of a file's rows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastsda._files import Batch, Grouping, Label
from fastsda._model import GroupTotals, Model, PrevalenceEstimator, Scored, Share
from fastsda._utils.reservoir import Reservoir

_SAMPLED_CELLS, _MIN_SAMPLED_ROWS = 2**17, 2000  # of the probabilities

#: A group's value in each column, with None for a blank.
Key: TypeAlias = tuple[Any, ...]


class GroupFindings(NamedTuple):
    key: Key
    shares: dict[Label, Share]
    totals: GroupTotals

    @property
    def n_texts(self) -> int:
        return self.totals.n_rows

    @property
    def name(self) -> str | None:
        return name_of(self.key)


def name_of(key: Key) -> str | None:
    """None for the rows that have no group."""
    if all(value is None for value in key):
        return None
    return " / ".join("(none)" if value is None else value for value in key)


@dataclass(frozen=True)
class Breakdown:
    """The groups in the order of their names, which for periods is that of time."""

    column: str
    members: list[GroupFindings]

    @property
    def named(self) -> list[GroupFindings]:
        return [group for group in self.members if group.name is not None]


@dataclass(frozen=True)
class Breakdowns:
    #: By all the columns at once. If the last holds dates, also by the others alone and by that alone.
    cells: Breakdown
    groups: Breakdown | None
    periods: Breakdown | None

    #: Such as "month".
    period: str | None

    #: Of a random sample of the texts.
    probabilities: np.ndarray


class GroupCollector:
    """Finds each row's group, and gives the row to `prevalence` under it."""

    def __init__(self, groupings: Sequence[Grouping], model: Model, prevalence: PrevalenceEstimator) -> None:
        self._groupings = groupings
        self._period = groupings[-1].period
        self._probabilities = Reservoir(max(_SAMPLED_CELLS // len(model.classes), _MIN_SAMPLED_ROWS), seed=0)

        # For each breakdown, the columns that it takes.
        self._estimators = [(slice(None), prevalence)]
        if self._period is not None and len(groupings) > 1:
            self._estimators += [
                (part, model.prevalence_estimator()) for part in (slice(-1), slice(-1, None))
            ]

    def add(
        self, batch: Batch, documents: Any, scored: Scored, probabilities: np.ndarray
    ) -> tuple[list[Key], np.ndarray]:
        """Returns the batch's groups, and each document's position among them."""
        keys: list[Key] = [()]
        places = np.zeros(len(probabilities), np.int64)
        for grouping in self._groupings:
            values, own = self._values(grouping, batch)
            pairs, places = np.unique(places * len(values) + own, return_inverse=True)
            keys = [(*keys[pair // len(values)], values[pair % len(values)]) for pair in pairs.tolist()]
        for part, estimator in self._estimators:
            estimator.add(scored, documents, [key[part] for key in keys], places)
        self._probabilities.add(probabilities)
        return keys, places

    def breakdowns(self) -> Breakdowns:
        cells, *margins = (self._breakdown(*each) for each in self._estimators)
        groups, periods = margins or ((cells, None) if self._period is None else (None, cells))
        return Breakdowns(cells, groups, periods, self._period, self._probabilities.sample())

    def _values(self, grouping: Grouping, batch: Batch) -> tuple[list[Hashable], np.ndarray]:
        try:
            return grouping.of(batch)
        except ValueError as error:
            if grouping.period is None or len(self._groupings) == 1:
                raise
            raise ValueError(f"{error} --every reads the dates from the last --by.") from None

    def _breakdown(self, part: slice, estimator: PrevalenceEstimator) -> Breakdown:
        shares, totals = estimator.by_group(), estimator.totals()
        keys = sorted(shares, key=lambda key: [(value is None, value or "") for value in key])
        column = " / ".join(grouping.column for grouping in self._groupings[part])
        return Breakdown(column, [GroupFindings(key, shares[key], totals[key]) for key in keys])
