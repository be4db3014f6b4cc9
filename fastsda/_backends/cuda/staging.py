"""Copies to and from the GPU, through a bounded amount of pinned memory.

The system cannot page such memory out, and CuPy's pool keeps all that it has ever had.
"""

import threading
from collections.abc import Iterator
from itertools import cycle
from types import ModuleType
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from fastsda._kernels.arrays import Compressed
from fastsda._kernels.checks import check_shape
from fastsda._utils.types import Array, Sparse

_BUFFER_BYTES = 2**23
_UPLOAD_BYTES = 2**27  # of a group of uploads, of which two may be on their way


class _Uploads(threading.local):
    n_bytes = 0

    #: It marks the end of the group before this one.
    event: Any = None


_uploads = _Uploads()


def upload(cupy: ModuleType, array: Any, dtype: DTypeLike | None = None) -> Array:
    """The array on the GPU, in C order. A large one goes in pieces, since CuPy pins a copy of each upload."""
    array = np.asarray(array)
    dtype = np.dtype(array.dtype if dtype is None else dtype)
    if array.size * dtype.itemsize <= _BUFFER_BYTES:
        return _send(cupy, array, dtype)
    out = cupy.empty(array.shape, dtype)
    for place, piece in _pieces(out, array):
        place[...] = _send(cupy, piece, dtype)
    return out


def _send(cupy: ModuleType, array: np.ndarray, dtype: np.dtype) -> Array:
    """The pinned copy lasts until the GPU has fetched it, so the host must not run far ahead."""
    array = np.ascontiguousarray(array, dtype)
    if _uploads.n_bytes + array.nbytes > _UPLOAD_BYTES:
        if _uploads.event is not None:
            _uploads.event.synchronize()
        _uploads.event = cupy.cuda.get_current_stream().record()
        _uploads.n_bytes = 0
    _uploads.n_bytes += array.nbytes
    return cupy.asarray(array)


def download(cupy: ModuleType, array: Array, out: np.ndarray | None) -> np.ndarray:
    """The array on the host: in `out`, which may have any strides and dtype, or else in C order."""
    if out is None:
        if not isinstance(array, cupy.ndarray):
            return cupy.asnumpy(array)
        out = np.empty(array.shape, array.dtype)
    check_shape("the output", out, *array.shape)
    is_large = isinstance(array, cupy.ndarray) and array.nbytes > _BUFFER_BYTES
    if is_large and (buffers := _pinned_buffers(cupy)):
        _relay(cupy, array, out, buffers)
    else:
        out[...] = cupy.asnumpy(array)
    return out


def _pinned_buffers(cupy: ModuleType) -> list[Any]:
    """Always of one size, so that CuPy's pool hands the same ones out again. Empty if none can be had."""
    try:
        return [cupy.cuda.alloc_pinned_memory(_BUFFER_BYTES) for _ in range(2)]
    except cupy.cuda.runtime.CUDARuntimeError:  # any fault but a lack of memory comes again in the plain copy
        return []


def _relay(cupy: ModuleType, array: Array, out: np.ndarray, buffers: list[Any]) -> None:
    """The host empties one buffer while the GPU fills the other."""
    stream = cupy.cuda.get_current_stream()
    arrived = destination = np.empty(0)
    for (piece, place), buffer in zip(_pieces(array, out), cycle(buffers)):
        staged = np.ndarray(piece.shape, piece.dtype, buffer)
        try:
            cupy.asnumpy(piece, out=staged, blocking=False)
            destination[...] = arrived
        finally:  # even after an interrupt, a buffer must not return to the pool while the GPU writes to it
            stream.synchronize()
        arrived = staged
        destination = place
    destination[...] = arrived


def _pieces(array: Array, twin: np.ndarray) -> Iterator[tuple[Array, np.ndarray]]:
    """Matching parts of an array on the GPU and its twin on the host, each small enough for a buffer."""
    if step := _BUFFER_BYTES // (array.nbytes // len(array)):
        for start in range(0, len(array), step):
            yield array[start : start + step], twin[start : start + step]
    else:
        for row in range(len(array)):
            yield from _pieces(array[row], twin[row])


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
