"""Quantising rows of float32 to codes, which are bytes from 0 to 127.

Each column has a step and an origin, and a value x has the code floor(x / step) - origin.
Arrays of codes come from `arrays.empty_codes`, and may be wider than the rows that they hold.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t

from fastsda._kernels.byte_routines cimport MAX_DEPTH, MAX_CODE, STRIP, Bytes
from fastsda._kernels.machine cimport byte_routines
from fastsda._kernels.threads cimport Loop, ceil_div, even_chunk, threads_for

import numpy as np

from fastsda._kernels.arrays import empty_codes
from fastsda._kernels.checks import check_codes, check_rows, check_shape

max_code = MAX_CODE


cdef class RowLoop(Loop):
    cdef const Bytes* routines
    cdef Py_ssize_t n_rows, width

    def __cinit__(self, Py_ssize_t n_rows, Py_ssize_t width):
        self.routines = byte_routines()
        self.n_rows = n_rows
        self.width = width

    cdef int useful_threads(self, int n_threads) noexcept:
        return threads_for(<double> self.n_rows * self.width, n_threads)

    cdef int run_on_rows(self, int n_threads) except -1:
        n_threads = self.useful_threads(n_threads)
        return self.run(self.n_rows, n_threads, even_chunk(self.n_rows, n_threads))


@cython.final
cdef class RangeRows(RowLoop):
    cdef const float[:, :] x
    cdef float[:, ::1] lows, highs  # a row for each thread

    cdef void process(self, Py_ssize_t i, int thread) noexcept nogil:
        self.routines.widen_ranges(&self.x[i, 0], self.width, &self.lows[thread, 0], &self.highs[thread, 0])


def column_ranges(const float[:, :] x, *, int n_threads):
    """Each column's lowest and highest value."""
    cdef Py_ssize_t n_rows = x.shape[0], n = x.shape[1]
    check_rows("the rows", x, n_rows, n)
    cdef RangeRows rows = RangeRows(n_rows, n)
    ranges = np.full((2, rows.useful_threads(n_threads), n), np.inf, np.float32)
    ranges[1] = -np.inf
    rows.x = x
    rows.lows, rows.highs = ranges[0], ranges[1]
    rows.run_on_rows(n_threads)
    return ranges[0].min(axis=0), ranges[1].max(axis=0)


@cython.final
cdef class QuantizedRows(RowLoop):
    cdef const float[:, :] x
    cdef const float[::1] inverse_steps, origins
    cdef uint8_t[:, ::1] out

    cdef void process(self, Py_ssize_t i, int thread) noexcept nogil:
        self.routines.quantize(
            &self.x[i, 0], self.width, &self.inverse_steps[0], &self.origins[0], &self.out[i, 0]
        )


def quantize(const float[:, :] x, steps, const float[::1] origins, *, int n_threads):
    """The codes of x. A value out of range gets the nearest one."""
    cdef Py_ssize_t n_rows = x.shape[0], n = origins.shape[0]
    cdef QuantizedRows rows = QuantizedRows(n_rows, n)
    rows.inverse_steps = 1 / steps
    check_rows("the rows", x, n_rows, n)
    check_shape("the steps", steps, n)
    result = empty_codes(n_rows, n)
    rows.x, rows.origins, rows.out = x, origins, result
    rows.run_on_rows(n_threads)
    return result


@cython.final
cdef class RequantizedRows(RowLoop):
    cdef const uint8_t[:, ::1] codes
    cdef const float[::1] old_steps, old_origins, inverse_steps, origins
    cdef uint8_t[:, ::1] out

    cdef void process(self, Py_ssize_t i, int thread) noexcept nogil:
        cdef float middles[STRIP]
        cdef Py_ssize_t strip, j, n
        for strip in range(ceil_div(self.width, STRIP)):
            j = strip * STRIP
            n = min(STRIP, self.width - j)
            self.routines.dequantize(&self.codes[i, j], n, &self.old_steps[j], &self.old_origins[j], middles)
            self.routines.quantize(middles, n, &self.inverse_steps[j], &self.origins[j], &self.out[i, j])


def requantize(
    const uint8_t[:, ::1] codes,
    const float[::1] old_steps,
    const float[::1] old_origins,
    steps,
    const float[::1] origins,
    *,
    int n_threads,
):
    """The codes, by other steps and origins, of the values that these stand for."""
    cdef Py_ssize_t n_rows = codes.shape[0], n = origins.shape[0]
    cdef RequantizedRows rows = RequantizedRows(n_rows, n)
    rows.inverse_steps = 1 / steps
    check_codes(codes, n_rows, n)
    for vector in (old_steps, old_origins, steps):
        check_shape("the steps and origins", vector, n)
    result = empty_codes(n_rows, n)
    rows.codes, rows.old_steps, rows.old_origins = codes, old_steps, old_origins
    rows.origins, rows.out = origins, result
    rows.run_on_rows(n_threads)
    return result


@cython.final
cdef class SummedParts(RowLoop):
    cdef const uint8_t[:, ::1] codes
    cdef int32_t[:, ::1] sums, squares  # a row for each part

    cdef void process(self, Py_ssize_t part, int thread) noexcept nogil:
        cdef Py_ssize_t n_parts = self.sums.shape[0], i
        for i in range(self.n_rows * part // n_parts, self.n_rows * (part + 1) // n_parts):
            self.routines.add_code_sums(
                &self.codes[i, 0], self.width, &self.sums[part, 0], &self.squares[part, 0]
            )


def code_sums(const uint8_t[:, ::1] codes, Py_ssize_t width, *, int n_threads):
    """Each column's sum, and its sum of squares."""
    cdef Py_ssize_t n_rows = codes.shape[0]
    check_codes(codes, n_rows, width)
    cdef SummedParts parts = SummedParts(n_rows, width)
    n_threads = parts.useful_threads(n_threads)
    cdef Py_ssize_t n_parts = max(n_threads, ceil_div(n_rows, MAX_DEPTH))
    totals = np.zeros((2, n_parts, width), np.int32)
    parts.codes = codes
    parts.sums, parts.squares = totals[0], totals[1]
    parts.run(n_parts, n_threads)
    return totals.sum(axis=1, dtype=np.int64)


@cython.final
cdef class ScaledRows(RowLoop):
    cdef const float[:, :] x
    cdef bint dithers
    cdef uint8_t[:, ::1] out
    cdef float[::1] steps

    cdef void process(self, Py_ssize_t i, int thread) noexcept nogil:
        self.steps[i] = self.routines.quantize_row(&self.x[i, 0], self.width, self.dithers, &self.out[i, 0])


def quantize_rows(const float[:, :] x, *, int n_threads, bint dithers=False):
    """Codes in which 64 stands for zero, and each row's own step. Dithered codes are right on average."""
    cdef Py_ssize_t n_rows = x.shape[0], n = x.shape[1]
    check_rows("the rows", x, n_rows, n)
    result = empty_codes(n_rows, n), np.empty(n_rows, np.float32)
    cdef ScaledRows rows = ScaledRows(n_rows, n)
    rows.x, rows.dithers = x, dithers
    rows.out, rows.steps = result
    rows.run_on_rows(n_threads)
    return result
