"""Letting the stages of a pass overlap. Reading, scoring and writing each release the GIL."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

_ITEMS_AHEAD = 4  # enough to go on while a row group is written


def ahead(items: Iterator[T]) -> Iterator[T]:
    """Make the next few items in another thread. None may be slow to make, since an exit waits for one."""
    pool = ThreadPoolExecutor(1)
    try:
        pending = deque(pool.submit(next, items, None) for _ in range(_ITEMS_AHEAD))
        while (item := pending.popleft().result()) is not None:
            pending.append(pool.submit(next, items, None))
            yield item
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
