"""Arrays that start on a cache line. NumPy's do not, and a load across two lines costs double."""

import math

import numpy as np

_LINE = 64


def aligned_bytes(*shape: int) -> np.ndarray:
    """Uninitialised."""
    return _on_a_line(np.empty(math.prod(shape) + _LINE, np.uint8), shape)


def empty_cells(n_rows: int, width: int) -> np.ndarray:
    """Room for rows of cells: an odd number of lines each, so that they spread over the whole cache."""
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
