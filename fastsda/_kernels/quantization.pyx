"""Quantising rows of float32 to codes, which are bytes from 0 to 127.

Each column has a step and an origin, and a value x has the code floor(x / step) - origin.
Arrays of codes come from `arrays.empty_codes`, and may be wider than the rows that they hold.
"""

from cython.parallel cimport prange
from libc.stdint cimport int32_t, uint8_t

from fastsda._kernels.byte_routines cimport MAX_DEPTH, MAX_CODE, STRIP, Bytes
from fastsda._kernels.machine cimport byte_routines
from fastsda._kernels.threads cimport ceil_div, threads_for

import numpy as np

from fastsda._kernels.arrays import empty_codes
from fastsda._kernels.checks import check_codes, check_rows, check_shape

max_code = MAX_CODE


def column_ranges(const float[:, :] x, *, int n_threads):
    """Each column's lowest and highest value."""
    cdef Py_ssize_t n_rows = x.shape[0], n = x.shape[1], part, i
    check_rows("the rows", x, n_rows, n)
    cdef const Bytes* routines = byte_routines()
    n_threads = threads_for(<double> n_rows * n, n_threads)
    ranges = np.full((2, n_threads, n), np.inf, np.float32)
    ranges[1] = -np.inf
    cdef float[:, ::1] lows = ranges[0], highs = ranges[1]
    for part in prange(n_threads, nogil=True, num_threads=n_threads):
        for i in range(n_rows * part // n_threads, n_rows * (part + 1) // n_threads):
            routines.widen_ranges(&x[i, 0], n, &lows[part, 0], &highs[part, 0])
    return ranges[0].min(axis=0), ranges[1].max(axis=0)


def quantize(const float[:, :] x, steps, const float[::1] origins, *, int n_threads):
    """The codes of x. A value out of range gets the nearest one."""
    cdef Py_ssize_t n_rows = x.shape[0], n = origins.shape[0], i
    cdef const float[::1] inverse_steps = 1 / steps
    check_rows("the rows", x, n_rows, n)
    check_shape("the steps", steps, n)
    cdef const Bytes* routines = byte_routines()
    result = empty_codes(n_rows, n)
    cdef uint8_t[:, ::1] out = result
    for i in prange(n_rows, nogil=True, num_threads=threads_for(<double> n_rows * n, n_threads)):
        routines.quantize(&x[i, 0], n, &inverse_steps[0], &origins[0], &out[i, 0])
    return result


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
    cdef Py_ssize_t n_rows = codes.shape[0], n = origins.shape[0], i
    cdef const float[::1] inverse_steps = 1 / steps
    check_codes(codes, n_rows, n)
    for vector in (old_steps, old_origins, steps):
        check_shape("the steps and origins", vector, n)
    result = empty_codes(n_rows, n)
    cdef uint8_t[:, ::1] out = result
    for i in prange(n_rows, nogil=True, num_threads=threads_for(<double> n_rows * n, n_threads)):
        move_row(&codes[i, 0], n, &old_steps[0], &old_origins[0], &inverse_steps[0], &origins[0], &out[i, 0])
    return result


cdef void move_row(
    const uint8_t* codes, Py_ssize_t n, const float* old_steps, const float* old_origins,
    const float* inverse_steps, const float* origins, uint8_t* out,
) noexcept nogil:
    cdef const Bytes* routines = byte_routines()
    cdef float middles[STRIP]
    cdef Py_ssize_t strip, j
    for strip in range(ceil_div(n, STRIP)):
        j = strip * STRIP
        routines.dequantize(codes + j, min(STRIP, n - j), old_steps + j, old_origins + j, middles)
        routines.quantize(middles, min(STRIP, n - j), inverse_steps + j, origins + j, out + j)


def code_sums(const uint8_t[:, ::1] codes, Py_ssize_t width, *, int n_threads):
    """Each column's sum, and its sum of squares."""
    cdef Py_ssize_t n_rows = codes.shape[0], part, i
    check_codes(codes, n_rows, width)
    cdef const Bytes* routines = byte_routines()
    n_threads = threads_for(<double> n_rows * width, n_threads)
    cdef Py_ssize_t n_parts = max(n_threads, ceil_div(n_rows, MAX_DEPTH))
    totals = np.zeros((2, n_parts, width), np.int32)
    cdef int32_t[:, ::1] sums = totals[0], squares = totals[1]
    for part in prange(n_parts, nogil=True, num_threads=n_threads):
        for i in range(n_rows * part // n_parts, n_rows * (part + 1) // n_parts):
            routines.add_code_sums(&codes[i, 0], width, &sums[part, 0], &squares[part, 0])
    return totals.sum(axis=1, dtype=np.int64)


def quantize_rows(const float[:, :] x, *, int n_threads, bint dithers=False):
    """Codes in which 64 stands for zero, and each row's own step. Dithered codes are right on average."""
    cdef Py_ssize_t n_rows = x.shape[0], n = x.shape[1], i
    check_rows("the rows", x, n_rows, n)
    cdef const Bytes* routines = byte_routines()
    result = empty_codes(n_rows, n), np.empty(n_rows, np.float32)
    cdef uint8_t[:, ::1] out = result[0]
    cdef float[::1] steps = result[1]
    for i in prange(n_rows, nogil=True, num_threads=threads_for(<double> n_rows * n, n_threads)):
        steps[i] = routines.quantize_row(&x[i, 0], n, dithers, &out[i, 0])
    return result
