"""Finding the checked rows again among some documents, by their exact scores."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastsda._model.calibration import Calibration, marks_of
from fastsda._utils.reservoir import Reservoir

_KEPT_OCCURRENCES = 8
_MIN_FOUND = 0.02  # of the checked rows, to show that the documents are among those that were sampled
_MIN_EXPECTED = 5  # checked rows in a group, for their absence to show that it was not sampled
_MAX_SHORTFALL = 10  # a group with so many times fewer has them only because a text recurs
_MIN_LONG = 0.2  # of the texts, for the long ones to tell that

# The columns of an occurrence.
_GROUP, _POSITION, _IS_LONG, _IS_UNFAMILIAR = range(4)


class Found(NamedTuple):
    #: For each checked row: its group, or -1 if it is not among the documents, and its place among them.
    groups: np.ndarray
    positions: np.ndarray
    is_unfamiliar: np.ndarray

    #: For each group, whether the checked rows could have been drawn from it.
    is_sampled: np.ndarray


class CheckedRowFinder:
    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        self._marks = np.unique(calibration.marks)
        self._occurrences = Reservoir(_KEPT_OCCURRENCES, seed=0)  # of each mark
        self._n_rows = 0

    def add(
        self,
        scores: np.ndarray,
        groups: np.ndarray,
        traits: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    ) -> None:
        """`traits` gives the copy keys of some rows, and whether they are unfamiliar."""
        if not len(self._marks):
            return
        marks = marks_of(scores, self._calibration.mark_weights)
        nearest = np.searchsorted(self._marks, marks).clip(max=len(self._marks) - 1)
        matches = np.flatnonzero(self._marks[nearest] == marks)

        def occurrences(chosen: np.ndarray) -> np.ndarray:
            rows = matches[chosen]
            keys, is_unfamiliar = traits(rows)
            return np.column_stack([groups[rows], self._n_rows + rows, keys > 0, is_unfamiliar])

        self._occurrences.offer(nearest[matches], occurrences)
        self._n_rows += len(scores)

    def found(self, renumbering: np.ndarray, sizes: np.ndarray, long_share: float) -> Found:
        """`renumbering` takes the groups that were added to those of these sizes.

        `long_share` is that of the texts which are too long to recur by chance.
        """
        nowhere = np.zeros((0, 4), int)
        by_mark = self._occurrences.by_group() if len(self._marks) else []
        by_mark += [nowhere] * (len(self._marks) - len(by_mark))
        seen = [by_mark[k] for k in np.searchsorted(self._marks, self._calibration.marks)]

        # A text such as "good" is in any batch, so only longer ones show where the rows were drawn.
        firsts = np.concatenate([nowhere, *(each[:1] for each in seen)])
        telling = firsts[firsts[:, _IS_LONG] > 0] if long_share >= _MIN_LONG else firsts
        counts = np.bincount(renumbering[telling[:, _GROUP]], minlength=len(sizes))
        expected = len(telling) * sizes / sizes.sum()
        is_sampled = (expected < _MIN_EXPECTED) | (counts * _MAX_SHORTFALL >= expected)
        is_sampled &= len(telling) > _MIN_FOUND * len(seen)
        seen = [each[is_sampled[renumbering[each[:, _GROUP]]]] for each in seen]

        # The checked row of a common text is here as often as those of rarer texts are.
        n_seen = np.array(list(map(len, seen)))
        rng = np.random.default_rng(0)
        is_drawn = rng.random(len(seen)) * np.sum(n_seen < 2) <= np.sum(n_seen == 1)
        is_here = (n_seen == 1) | ((n_seen > 1) & is_drawn)
        rows = np.zeros((len(seen), 4), int)
        for row in np.flatnonzero(is_here).tolist():
            rows[row] = rng.choice(seen[row])
        groups = np.where(is_here, renumbering[rows[:, _GROUP]], -1)
        return Found(groups, rows[:, _POSITION], rows[:, _IS_UNFAMILIAR] > 0, is_sampled)
