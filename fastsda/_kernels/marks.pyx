"""Counting bytes in the cells of a column, with no temporary array as long as the column's text."""

from libc.stdint cimport int64_t, uint8_t

import numpy as np

cdef enum:
    RUN = 240  # A byte can hold the count of a run, and so the loop is vectorised with a byte to each lane.


def count_marks(const uint8_t[::1] data, const int64_t[::1] bounds, bytes marks):
    """How many of the marks lie between each bound and the next."""
    cdef Py_ssize_t cell, n_cells = bounds.shape[0] - 1
    cdef uint8_t mark
    for cell in range(n_cells):
        if not 0 <= bounds[cell] <= bounds[cell + 1] <= data.shape[0]:
            raise ValueError("The offsets of an Arrow column must rise, and stay within its bytes.")
    result = np.zeros(n_cells, np.int64)
    cdef int64_t[::1] counts = result
    for mark in set(marks):
        with nogil:
            for cell in range(n_cells):
                if bounds[cell] < bounds[cell + 1]:
                    counts[cell] += count(&data[bounds[cell]], bounds[cell + 1] - bounds[cell], mark)
    return result


cdef inline int64_t count(const uint8_t* data, int64_t size, uint8_t mark) noexcept nogil:
    cdef int64_t at, start = 0, total = 0
    cdef uint8_t in_run
    while start < size:
        in_run = 0
        for at in range(start, min(start + RUN, size)):
            in_run += data[at] == mark
        total += in_run
        start += RUN
    return total
