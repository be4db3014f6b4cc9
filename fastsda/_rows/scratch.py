"""Where one layer's output waits for the next layer: in memory if it is small, else in a temporary file."""

import errno
import shutil
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Self, cast

import numpy as np

from fastsda._backends import Backend
from fastsda._backends.cpu.quantized import QuantizedRows
from fastsda._input.matrix import as_dense
from fastsda._kernels.arrays import empty_codes
from fastsda._rows.base import MatrixRows, Rows, numbered, rows_in_a_block
from fastsda._utils.types import Array, Block


class Scratch:
    """Room for one matrix. Each layer's output overwrites its own input, a block at a time.

    The file has no name, so the system reclaims it however the process ends.
    """

    def __init__(self, backend: Backend, dtype: np.dtype) -> None:
        self._backend = backend
        self._dtype = dtype
        self._matrix: Array | None = None
        self._file: IO[bytes] | None = None
        self._width = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._matrix = None
        if self._file is not None:
            self._file.close()

    def keep(self, rows: Rows) -> Rows:
        """The same dense rows, computed once. They last until this space is next used."""
        if rows.is_lazy:  # a cluster's workers hold no state
            return rows
        self._reserve(rows.n_rows, rows.n_features)
        for place, block in numbered(rows.blocks(rows_in_a_block(rows.n_features))):
            self._write(place, as_dense(block))
        if self._matrix is not None:
            return MatrixRows(self._matrix)
        size = rows_in_a_block(rows.n_features)
        places = [slice(start, min(start + size, rows.n_rows)) for start in range(0, rows.n_rows, size)]
        return StoredRows(rows.n_features, places, lambda number: self._read(places[number]))

    def _reserve(self, n_rows: int, width: int) -> None:
        if self._matrix is None and self._file is None:
            self._width = width
            n_bytes = n_rows * width * self._dtype.itemsize
            if n_bytes <= self._backend.scratch_bytes():
                self._matrix = self._backend.xp.empty((n_rows, width), self._dtype)
            else:
                self._file = _temporary_file(n_bytes)

    def _write(self, place: slice, block: Array) -> None:
        if self._matrix is not None:
            self._matrix[place] = block
        else:
            self._seek(place).write(np.ascontiguousarray(self._backend.get(block), self._dtype).data)

    def _read(self, place: slice) -> Array:
        """The file is read, not mapped: mapped pages would count towards the process's memory."""
        if self._matrix is not None:
            return self._matrix[place]
        block = np.empty((place.stop - place.start, self._width), self._dtype)
        self._seek(place).readinto(block.data)  # type: ignore[attr-defined]
        return block

    def _seek(self, place: slice) -> IO[bytes]:
        assert self._file is not None
        self._file.seek(place.start * self._width * self._dtype.itemsize)
        return self._file


class QuantizedScratch(Scratch):
    """A byte for each value. Its blocks are `QuantizedRows`, for the steps and statistics that take those."""

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend, np.dtype(np.uint8))

    def keep(self, rows: Rows) -> Rows:
        if rows.is_lazy:
            return rows
        self._reserve(rows.n_rows, empty_codes(0, rows.n_features).shape[1])
        places = []
        ranges = []
        for place, block in numbered(rows.blocks(rows_in_a_block(rows.n_features))):
            quantized = QuantizedRows.of(self._backend, block)
            self._write(place, quantized.codes)
            places.append(place)
            ranges.append((quantized.lows, quantized.highs))

        def read(number: int) -> Block:
            return cast(Block, QuantizedRows(self._read(places[number]), *ranges[number]))

        return StoredRows(rows.n_features, places, read)


class StoredRows(Rows):
    """Dense blocks that are cut as they were when they were stored."""

    def __init__(self, n_features: int, places: list[slice], read: Callable[[int], Block]) -> None:
        self.n_features = n_features
        self._places = places
        self._read = read

    @property
    def n_rows(self) -> int:
        return self._places[-1].stop

    def blocks(self, size: int) -> Iterator[Block]:
        for number, place in enumerate(self._places):
            block = self._read(number)
            for start in range(0, place.stop - place.start, size):
                yield block[start : start + size]


def _temporary_file(n_bytes: int) -> IO[bytes]:
    folder = tempfile.gettempdir()
    if n_bytes > (free := shutil.disk_usage(folder).free):
        raise OSError(
            errno.ENOSPC,
            f"A layer's output needs {n_bytes / 1e9:.1f} GB of temporary space, and {folder} has "
            f"{free / 1e9:.1f} GB. Point TMPDIR at a larger disk, or use n_layers=2, which needs none.",
        )
    return tempfile.TemporaryFile(prefix="fastsda-")
