"""Sparse rows in a GPU's memory."""

from types import ModuleType
from typing import NamedTuple, Self

import scipy.sparse as sp
from numpy.typing import DTypeLike

from fastsda._backends.cuda.staging import upload
from fastsda._kernels.compressed import Compressed
from fastsda._utils.types import Array, Sparse


class SparseRows(NamedTuple):
    """As the kernels take them. Row i is the entries from `starts[i]` up to `ends[i]`."""

    values: Array
    columns: Array
    starts: Array
    ends: Array

    @classmethod
    def upload(cls, cupy: ModuleType, block: Sparse | sp.csc_array, dtype: DTypeLike) -> Self:
        rows = Compressed(block, dtype)
        values, columns, starts = (upload(cupy, each) for each in (rows.values, rows.indices, rows.starts))
        return cls(values, columns, starts, starts[1:])

    def from_row(self, first: int) -> Self:
        return type(self)(self.values, self.columns, self.starts[first:], self.ends[first:])
