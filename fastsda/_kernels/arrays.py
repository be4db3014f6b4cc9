"""Arrays in the forms that the kernels take: on a cache line, or as sparse rows with checked indices.

NumPy's arrays do not start on a cache line, and a load across two lines costs double.
"""

import math

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

_LINE = 64


def aligned_bytes(*shape: int) -> np.ndarray:
    """Uninitialised."""
    return _on_a_line(np.empty(math.prod(shape) + _LINE, np.uint8), shape)


def empty_codes(n_rows: int, width: int) -> np.ndarray:
    """Room for rows of codes: an odd number of lines each, so that they spread over the whole cache."""
    return aligned_bytes(n_rows, (-(-width // _LINE) | 1) * _LINE)


def aligned_zeros(*shape: int) -> np.ndarray:
    return _on_a_line(np.zeros(math.prod(shape) + _LINE // 4, np.float32), shape)


def aligned_copy(array: np.ndarray) -> np.ndarray:
    copy = aligned_zeros(*array.shape)
    copy[...] = array
    return copy


def _on_a_line(memory: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    start = -memory.ctypes.data % _LINE // memory.itemsize
    return memory[start : start + math.prod(shape)].reshape(shape)


class Compressed:
    """Contiguous arrays with 32-bit indices, none of which points outside the matrix.

    Row i is the entries from `starts[i]` up to `starts[i + 1]`. Arrays are copied only if need be.
    """

    def __init__(self, matrix: sp.csr_array | sp.csc_array, dtype: DTypeLike) -> None:
        rows = matrix.tocsr()
        n_entries = int(rows.indptr[-1])
        if n_entries >= 2**31:
            raise ValueError(
                "The kernels take at most 2**31 - 1 non-zeros at once. Use fewer rows at a time."
            )
        self.shape: tuple[int, int] = rows.shape
        self.values = _contiguous(rows.data[:n_entries], dtype)
        self.indices = _contiguous(rows.indices[:n_entries], np.int32)
        self.starts = _contiguous(rows.indptr, np.int32)
        if not self._is_sound():
            raise ValueError(
                f"A sparse matrix of shape {self.shape} has indices that point outside it. Rebuild it."
            )

    def _is_sound(self) -> bool:
        n_rows, width = self.shape
        starts = self.starts
        return bool(
            len(starts) == n_rows + 1
            and starts[0] == 0
            and starts[-1] == len(self.values) == len(self.indices)
            and (starts[1:] >= starts[:-1]).all()
            # Read as unsigned, a negative index is a large one, so one pass finds both faults.
            and (starts[-1] == 0 or self.indices.view(np.uint32).max() < min(width, 2**31))
        )


def _contiguous(array: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.aligned else array.copy()
