"""Reservoir sampling: a uniform sample of a stream of any length, or of each group of its rows."""

from collections.abc import Callable, Iterable
from operator import getitem
from typing import Any

import numpy as np


class Reservoir:
    """Each row draws a random key, and each group keeps the `size` rows with the lowest.

    So the sample does not depend on how the stream is cut up, and a larger one begins with a smaller one.
    Rows come in arrays, or in any container for which you give `take` and `join`.
    """

    def __init__(
        self,
        size: int,
        seed: int,
        *,
        take: Callable[[Any, np.ndarray], Any] = getitem,
        join: Callable[[list[Any]], Any] = np.concatenate,
    ) -> None:
        self.n_seen = 0
        self._size = size
        self._rng = np.random.default_rng(seed)
        self._take = take
        self._join = join
        self._limits = np.ones(0)  # by group, the key to beat

        # The candidates, in the pieces in which they came: their groups, keys, positions and rows.
        self._pieces: list[tuple[np.ndarray, np.ndarray, np.ndarray, Any]] = []
        self._n_candidates = self._n_kept = 0

    def add(self, rows: Any, groups: np.ndarray | None = None) -> None:
        """`groups` numbers each row's group from 0. Without it, all rows are of one."""
        if groups is None:
            groups = np.zeros(rows.shape[0] if hasattr(rows, "shape") else len(rows), np.intp)
        self.offer(groups, lambda chosen: self._take(rows, chosen))

    def add_lazily(self, n_rows: int, make: Callable[[int], object]) -> None:
        """`make` builds the kth row as an object, and is called only for those that may stay."""
        self.offer(np.zeros(n_rows, np.intp), lambda chosen: _objects(map(make, chosen.tolist())))

    def sample(self) -> Any:
        """In random order, so that any first few are a uniform sample too."""
        return self._kept()[3] if self._pieces else _objects([])

    def positions(self) -> np.ndarray:
        """Where in the stream the rows of `sample` were."""
        return self._kept()[2]

    def by_group(self) -> list[np.ndarray]:
        groups, _, _, rows = self._kept()
        return np.split(rows, np.searchsorted(groups, np.arange(1, len(self._limits))))

    def offer(self, groups: np.ndarray, rows_at: Callable[[np.ndarray], Any]) -> None:
        """`rows_at` builds the rows at some positions, which are those that may stay."""
        keys = self._rng.random(len(groups))
        if (n_new := groups.max(initial=-1) + 1 - len(self._limits)) > 0:
            self._limits = np.r_[self._limits, np.ones(n_new)]
        chosen = np.flatnonzero(keys < self._limits[groups])
        if len(chosen) > self._size:
            chosen = chosen[self._lowest(groups[chosen], keys[chosen])]
        if len(chosen) or not self._pieces:
            self._pieces.append((groups[chosen], keys[chosen], self.n_seen + chosen, rows_at(chosen)))
        self.n_seen += len(groups)
        self._n_candidates += len(chosen)
        if self._n_candidates > self._n_kept + max(self._n_kept, self._size):  # seldom, as it sorts them all
            self._kept()

    def _kept(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, Any]:
        """Discard the candidates that have lost, and return the others."""
        *columns, rows = zip(*self._pieces, strict=True)
        groups, keys, positions = map(np.concatenate, columns)
        kept = self._lowest(groups, keys)
        self._pieces = [(groups[kept], keys[kept], positions[kept], self._take(self._join(list(rows)), kept))]
        self._n_candidates = self._n_kept = len(kept)
        return self._pieces[0]

    def _lowest(self, groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Each group's rows with the lowest keys, in order. The last of a full group sets its limit."""
        order = np.lexsort((keys, groups))
        ranks = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
        last = order[ranks == self._size - 1]
        self._limits[groups[last]] = keys[last]
        return order[ranks < self._size]


def _objects(items: Iterable[object]) -> np.ndarray:
    return np.fromiter(items, object)
