"""Float32 arrays that start on a cache line. NumPy's do not, and a load across two lines costs double."""

import math

import numpy as np

_LINE = 16


def aligned_zeros(*shape: int) -> np.ndarray:
    size = math.prod(shape)
    memory = np.zeros(size + _LINE, np.float32)
    start = -(memory.ctypes.data // memory.itemsize) % _LINE
    return memory[start : start + size].reshape(shape)


def aligned_copy(array: np.ndarray) -> np.ndarray:
    copy = aligned_zeros(*array.shape)
    copy[...] = array
    return copy
