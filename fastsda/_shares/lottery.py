"""A random sample of each group's rows, from rows that come in batches. It is the same in any batching."""

import numpy as np

_SEED = 0x5EED_5A7E  # not one with which the user may have drawn or shuffled the rows


class Lottery:
    """Each row draws a ticket, and a group keeps those of its rows that have the lowest."""

    def __init__(self, size: int) -> None:
        self._size, self._rng = size, np.random.default_rng(_SEED)
        self._held: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._highest = np.ones(0)  # by group, the ticket to beat
        self._n_held = self._n_kept = 0

    def add(self, groups: np.ndarray, rows: np.ndarray) -> None:
        tickets, n_new = self._rng.random(len(groups)), groups.max(initial=-1) + 1 - len(self._highest)
        self._highest = np.r_[self._highest, np.ones(max(n_new, 0))]
        wins = tickets < self._highest[groups]
        self._held.append((groups[wins], tickets[wins], rows[wins]))
        self._n_held += int(np.count_nonzero(wins))
        if self._n_held > 2 * self._n_kept + self._size or len(self._held) > self._size:
            self._discard()

    def samples(self) -> list[np.ndarray]:
        """By group."""
        self._discard()
        groups, _, rows = self._held[0]
        return np.split(rows, np.searchsorted(groups, np.arange(1, len(self._highest))))

    def _discard(self) -> None:
        groups, tickets, rows = map(np.concatenate, zip(*self._held, strict=True))
        order = np.lexsort((tickets, groups))
        ranks = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
        kept, last = order[ranks < self._size], order[ranks == self._size - 1]
        self._highest[groups[last]] = tickets[last]
        self._held = [(groups[kept], tickets[kept], rows[kept])]
        self._n_held = self._n_kept = len(kept)
