"""A uniform sample of a stream of any length."""

import heapq
from collections.abc import Callable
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

    def add(self, n_items: int, item: Callable[[int], T]) -> None:
        """`item` makes the kth of them, and is called only for those that get in."""
        draws = self._rng.random(n_items)
        lowest = self._heap[0][0] if len(self._heap) == self._size else 0
        candidates = np.flatnonzero(draws >= lowest)
        for k in candidates[np.argsort(-draws[candidates])[: self._size]].tolist():
            push = heapq.heappushpop if len(self._heap) == self._size else heapq.heappush
            push(self._heap, (draws.item(k), self.n_seen + k, item(k)))
        self.n_seen += n_items

    def items(self) -> list[T]:
        """In random order, so that any first few are a uniform sample too."""
        return [item for _, _, item in sorted(self._heap, reverse=True)]
