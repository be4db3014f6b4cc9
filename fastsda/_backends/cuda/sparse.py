"""Sparse rows in a GPU's memory."""

from types import ModuleType
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from fastsda._utils.types import Array, Sparse


class SparseRows(NamedTuple):
    """As the kernels take them. Row i is the entries from `starts[i]` up to `ends[i]`."""

    values: Array
    columns: Array
    starts: Array
    ends: Array

    @classmethod
    def upload(cls, cupy: ModuleType, block: Sparse | sp.csc_array, dtype: DTypeLike) -> Self:
        """Row blocks are bounded, so 32-bit indices always suffice."""
        rows = block.tocsr()
        values, columns, starts = (
            cupy.asarray(np.ascontiguousarray(part, part_dtype))
            for part, part_dtype in ((rows.data, dtype), (rows.indices, np.int32), (rows.indptr, np.int32))
        )
        return cls(values, columns, starts, starts[1:])

    def from_row(self, first: int) -> Self:
        return type(self)(self.values, self.columns, self.starts[first:], self.ends[first:])
