"""Arrow arrays to and from their buffers.

pyarrow's own conversions import pandas wherever it is installed, which takes longer than a small file does.
"""

from collections.abc import Iterable
from functools import cache

import numpy as np
import pyarrow as pa

from fastsda._kernels.marks import count_marks

#: The type of every column that these functions make or take as text.
TEXT = pa.large_string()


def strings(texts: Iterable[str | None]) -> pa.Array:
    """Half of a surrogate pair becomes the escape by which JSON brought it in."""
    cells = [text if text is None else text.encode(errors="backslashreplace") for text in texts]
    offsets = np.cumsum([0, *(len(cell or b"") for cell in cells)], dtype=np.int64)
    valid = _bits(np.array([cell is not None for cell in cells], bool))
    data = pa.py_buffer(b"".join(filter(None, cells)))
    return pa.Array.from_buffers(TEXT, len(cells), [valid, pa.py_buffer(offsets), data])


@cache
def constant(text: str) -> pa.Scalar:
    return strings([text])[0]


def as_arrow(values: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """Numbers are null where they are not `valid`. Anything else becomes text."""
    if values.dtype.kind not in "biuf":
        return strings(map(str, values.tolist())).cast(pa.string())
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    buffers = [None if valid is None else _bits(valid), data]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def as_mask(answers: pa.Array) -> np.ndarray:
    """A null is False."""
    ones = answers.fill_null(as_arrow(np.zeros(1, bool))[0]).cast(pa.uint8())
    return np.frombuffer(ones.buffers()[1], bool, len(ones), ones.offset)


def bytes_of(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The UTF-8 of the cells from end to end, and where each begins, with the end of the last."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def split_lines(piece: bytes) -> pa.Array:
    """The lines of some UTF-8 with their ends, where they lie."""
    starts = np.flatnonzero(np.frombuffer(piece, np.uint8)[:-1] == ord("\n")) + 1
    offsets = np.concatenate([[0], starts, [len(piece)]], dtype=np.int64)
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(piece)])


def from_bytes(data: np.ndarray, bounds: np.ndarray) -> pa.Array:
    """The inverse of `bytes_of`."""
    return pa.Array.from_buffers(TEXT, len(bounds) - 1, [None, pa.py_buffer(bounds), pa.py_buffer(data)])


def count_in(texts: pa.Array, marks: bytes) -> np.ndarray:
    """How many of these bytes each cell holds, many times sooner than a pattern would find them."""
    return count_marks(*bytes_of(texts), marks)


def is_utf8(data: bytes) -> bool:
    offsets = pa.py_buffer(np.array([0, len(data)], np.int64))
    try:
        pa.Array.from_buffers(TEXT, 1, [None, offsets, pa.py_buffer(data)]).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _bits(mask: np.ndarray) -> pa.Buffer:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))
