"""A uniform sample of a stream of any length."""

import heapq
from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np

T = TypeVar("T")


class Reservoir(Generic[T]):
    """Each item draws a random number, and the `size` highest stay.

    So the sample does not depend on how the stream is cut up, and a larger one begins with a smaller one.
    """

    def __init__(self, size: int, seed: int) -> None:
        self._size, self._rng = size, np.random.default_rng(seed)
        self._heap: list[tuple[float, int, T]] = []  # the position breaks a tie, as items cannot
        self.n_seen = 0

    def add(self, items: Sequence[T]) -> None:
        draws = self._rng.random(len(items))
        lowest = self._heap[0][0] if len(self._heap) == self._size else 0
        for k in np.flatnonzero(draws >= lowest).tolist():
            push = heapq.heappushpop if len(self._heap) == self._size else heapq.heappush
            push(self._heap, (draws.item(k), self.n_seen + k, items[k]))
        self.n_seen += len(items)

    def items(self) -> list[T]:
        """In random order, so that any first few are a uniform sample too."""
        return [item for _, _, item in sorted(self._heap, reverse=True)]
