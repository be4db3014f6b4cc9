"""Where one layer's output waits for the next layer: in memory if it is small, else in a temporary file."""

import errno
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO, Self

import numpy as np

from fastsda._backends import Backend
from fastsda._input.matrix import as_dense
from fastsda._rows.base import Rows, numbered, rows_in_a_block
from fastsda._rows.matrix import MatrixRows
from fastsda._utils.types import Array, Block


class Scratch:
    """Room for one matrix. Each layer's output overwrites its own input, a block at a time.

    The file has no name, so the system reclaims it however the process ends.
    """

    def __init__(self, backend: Backend, dtype: np.dtype) -> None:
        self._backend, self._dtype = backend, dtype
        self._matrix: Array | None = None
        self._file: IO[bytes] | None = None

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
        shape = rows.n_rows, rows.n_features
        row_bytes = rows.n_features * self._dtype.itemsize
        if self._matrix is None and self._file is None:
            if rows.n_rows * row_bytes <= self._backend.scratch_bytes():
                self._matrix = self._backend.xp.empty(shape, self._dtype)
            else:
                self._file = _temporary_file(rows.n_rows * row_bytes)
        for place, block in numbered(rows.blocks(rows_in_a_block(rows.n_features))):
            if self._matrix is not None:
                self._matrix[place] = block
            elif self._file is not None:
                self._file.seek(place.start * row_bytes)
                self._file.write(np.ascontiguousarray(self._backend.get(as_dense(block)), self._dtype).data)
        if self._file is not None:
            return _FileRows(self._file, shape, self._dtype)
        assert self._matrix is not None
        return MatrixRows(self._matrix)


class _FileRows(Rows):
    """Read, not mapped: mapped pages would count towards the process's memory."""

    def __init__(self, file: IO[bytes], shape: tuple[int, int], dtype: np.dtype) -> None:
        self._file, self._dtype = file, dtype
        self._n_rows, self.n_features = shape

    @property
    def n_rows(self) -> int:
        return self._n_rows

    def blocks(self, size: int) -> Iterator[Block]:
        size = min(size, rows_in_a_block(self.n_features))
        for start in range(0, self._n_rows, size):
            block = np.empty((min(size, self._n_rows - start), self.n_features), self._dtype)
            self._file.seek(start * block[0].nbytes)
            self._file.readinto(block.data)  # type: ignore[attr-defined]
            yield block


def _temporary_file(n_bytes: int) -> IO[bytes]:
    folder = tempfile.gettempdir()
    if n_bytes > (free := shutil.disk_usage(folder).free):
        raise OSError(
            errno.ENOSPC,
            f"A layer's output needs {n_bytes / 1e9:.1f} GB of temporary space, and {folder} has "
            f"{free / 1e9:.1f} GB. Point TMPDIR at a larger disk, or use n_layers=2, which needs none.",
        )
    return tempfile.TemporaryFile(prefix="fastsda-")
