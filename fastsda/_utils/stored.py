"""An array that may outgrow memory."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

MAX_BYTES_IN_MEMORY = 2**25


class StoredArray:
    """Rows of one shape, which past a bound move to a temporary file. One thread may use it at a time.

    The file has no name, so the system reclaims it however the process ends. It is read and not mapped,
    since mapped pages would count towards the process's memory. A span is a first row and an end.
    """

    def __init__(self, dtype: DTypeLike, row_shape: tuple[int, ...] = ()) -> None:
        self._row = np.dtype((np.dtype(dtype), row_shape))
        self._file = tempfile.SpooledTemporaryFile(MAX_BYTES_IN_MEMORY, prefix="fastsda-")  # noqa: SIM115
        self._n_rows = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):  # what it fails to flush is no longer wanted
            self._file.close()

    def __len__(self) -> int:
        return self._n_rows

    def append(self, rows: np.ndarray) -> np.ndarray:
        """Returns the spans by which to read them."""
        spans = np.array([[self._n_rows, self._n_rows + len(rows)]])
        self.write(spans, rows)
        return spans

    def write(self, spans: np.ndarray, rows: np.ndarray) -> None:
        rows = np.ascontiguousarray(rows, self._row.base)
        with _explaining_failure():
            for piece in self._pieces(spans, rows):
                self._file.write(piece)
            self._file.flush()
        self._n_rows = max(self._n_rows, int(spans.max()))

    def read(self, spans: np.ndarray) -> np.ndarray:
        """The spans' rows, one after another. They must have been written."""
        rows = np.empty(int(np.diff(spans).sum()), self._row)
        for piece in self._pieces(spans, rows):
            if self._file.readinto(piece) != len(piece):
                raise OSError("A temporary file has been cut short. Check the disk, and try again.")
        return rows

    def _pieces(self, spans: np.ndarray, rows: np.ndarray) -> Iterator[memoryview]:
        """The bytes of each span's rows, with the file positioned for them."""
        rest = rows.reshape(-1).view(np.uint8).data
        for start, end in (spans * self._row.itemsize).tolist():
            self._file.seek(start)
            yield rest[: end - start]
            rest = rest[end - start :]


@contextmanager
def _explaining_failure() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            error.errno,
            f"Could not write a temporary file in {tempfile.gettempdir()}: {error.strerror}. Free some "
            "space there, or point TMPDIR at a larger disk.",
        ) from None
