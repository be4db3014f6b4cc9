"""Row blocks, whatever their source, so that an algorithm's working memory does not grow with the rows."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, cast

from fastsda._input.matrix import canonical
from fastsda._rows.base import MatrixRows, Rows, Statistic, Transform, numbered, output_need, rows_in_a_block
from fastsda._rows.scratch import QuantizedScratch, Scratch, StoredRows
from fastsda._rows.stream import StreamRows
from fastsda._utils.types import MatrixLike, RowsLike

if TYPE_CHECKING:
    import dask.array as da
    from typing_extensions import TypeIs

__all__ = [
    "MatrixRows",
    "QuantizedScratch",
    "Rows",
    "Scratch",
    "Statistic",
    "StoredRows",
    "Transform",
    "is_stream",
    "numbered",
    "open_rows",
    "output_need",
    "rows_in_a_block",
]


def open_rows(X: RowsLike) -> Rows:
    """Validate a user's input."""
    if isinstance(X, Iterator):
        raise TypeError(
            "X is a generator or an iterator, which can be read only once, and each layer needs a pass. "
            "Pass a list of row blocks, or an object whose __iter__ starts again from the first block."
        )
    if is_dask_array(X):
        from fastsda._rows.dask_rows import DaskRows  # Dask is optional

        return DaskRows(X)
    if is_stream(X):
        return StreamRows(cast(Iterable[MatrixLike], X))
    return MatrixRows(canonical(cast(MatrixLike, X)))


def is_dask_array(X: object) -> "TypeIs[da.Array]":
    return "dask.array" in sys.modules and isinstance(X, sys.modules["dask.array"].Array)


def is_stream(X: object) -> bool:
    """Whether X is a re-iterable of row blocks, as opposed to a matrix or a list of rows."""
    if isinstance(X, list | tuple):
        return len(X) > 0 and len(getattr(X[0], "shape", ())) == 2
    is_matrix = hasattr(X, "shape") or hasattr(X, "__array__")
    return isinstance(X, Iterable) and not is_matrix and not isinstance(X, str | bytes | Mapping)
