"""Reading `by`: each row's group, in one sequence or in batches."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from fastsda._kernels.texts import is_missing

_AT_ONCE = 2**16
_END = object()


class Groups:
    def __init__(self, by: Any) -> None:
        if isinstance(by, str | bytes) or not isinstance(by, Iterable) or len(getattr(by, "shape", [0])) != 1:
            raise ValueError(f"by must give each document's group, as a column does; got {by!r:.60}.")
        self._values = _flattened(by)

    def take(self, n_rows: int) -> tuple[list[Hashable], np.ndarray]:
        """The groups of the next rows, and each row's position among them."""
        numbers: dict[Hashable, int] = {}
        places = np.array(
            [numbers.setdefault(value, len(numbers)) for value in islice(self._values, n_rows)], int
        )
        if len(places) < n_rows:
            raise ValueError("by has fewer values than X has rows. Give one for each row.")
        return list(map(_name, numbers)), places

    def finish(self) -> None:
        if next(self._values, _END) is not _END:
            raise ValueError("by has more values than X has rows. Give one for each row.")


def _flattened(values: Any) -> Iterator[Hashable]:
    convert = next((name for name in ("to_pylist", "to_list", "tolist") if hasattr(values, name)), None)
    if convert is None:
        for value in values:
            is_batch = isinstance(value, list) or (hasattr(value, "__array__") and not np.isscalar(value))
            yield from _flattened(value) if is_batch else [value]
        return
    if isinstance(values, np.ndarray) and values.dtype == "datetime64[ns]":  # which would become integers
        values = values.astype("datetime64[us]")
    for start in range(0, len(values), _AT_ONCE):
        yield from getattr(getattr(values, "iloc", values)[start : start + _AT_ONCE], convert)()


def _name(value: Hashable) -> Hashable:
    value = value.item() if isinstance(value, np.generic) else value
    return None if is_missing(value) or value != value or value == "" else value
