"""Counting bytes in cells."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fastsda._kernels.marks import count_marks


@given(st.lists(st.binary(max_size=600)), st.binary(max_size=5))
@example([b"," * 1000, b"", b'a,"'], b',",')
def test_counts_are_those_of_python(cells, marks):
    bounds = np.cumsum([0, *map(len, cells)], dtype=np.int64)
    counts = count_marks(np.frombuffer(b"".join(cells), np.uint8), bounds, marks)
    assert counts.tolist() == [sum(byte in marks for byte in cell) for cell in cells]


@pytest.mark.parametrize("bounds", [[0, 4], [-1, 2], [0, 3, 2]])
def test_offsets_outside_the_bytes_are_refused(bounds):
    with pytest.raises(ValueError, match="offsets"):
        count_marks(np.zeros(3, np.uint8), np.array(bounds, np.int64), b",")
