"""Products with sparse rows, and their dense twin. A sparse matrix is a Compressed, its indices sorted."""

from cython cimport floating
from cython.parallel cimport prange, threadid
from libc.string cimport memcpy

from fastsda._kernels.machine cimport linear_routines, unfused_routines
from fastsda._kernels.routines cimport (
    IDENTITY, Block, Epilogue, Linear, RankOne, Sparse, block, borrow, on_a_line,
)
from fastsda._kernels.threads cimport (
    Interrupt, ceil_div, end_polling, interrupted, start_polling, threads_for,
)

import numpy as np

from fastsda._kernels.checks import check_product, check_rows, check_scatter

cdef enum:
    CACHE_LINE = 64
    PANEL_BYTES = 256  # of each weight row: a panel of frequent rows then stays in the second-level cache
    STRIP_BYTES = 2048  # where each weight row is read about once, long runs matter more
    BAND_ROWS = 96  # of a dense product, which take turns with each part of a panel...
    PANEL_DEPTH = 1024  # ...that is this deep
    READS_WORTH_PACKING = 4  # of each weight row, on average


cdef unsigned char[:, ::1] room_for_panels(int n_threads, Py_ssize_t depth, bint packs):
    return np.empty((n_threads, packs * depth * PANEL_BYTES + CACHE_LINE), np.uint8)


cdef Block panel_of(
    const floating[:, ::1] b, Py_ssize_t first, Py_ssize_t columns, bint packs, unsigned char* scratch
) noexcept nogil:
    """Some columns of b: where they lie, or packed into whole cache lines, one row after another."""
    if not packs:
        return block(&b[0, first], b.shape[1], NULL)
    cdef unsigned char* panel = <unsigned char*> on_a_line(scratch)
    cdef Py_ssize_t row
    for row in range(b.shape[0]):
        memcpy(panel + row * PANEL_BYTES, &b[row, first], columns * sizeof(floating))
    return block(panel, PANEL_BYTES // sizeof(floating), NULL)


def product(
    a,
    const floating[:, ::1] b,
    floating[:, :] out,
    *,
    int n_threads,
    const floating[::1] bias=None,
    int activation=IDENTITY,
    bint unfused=False,
):
    """out = activation(a b + bias), or out += a b without a bias. The rows of out are contiguous.

    In float32, the `unfused` result is the same on every processor.
    """
    check_product(a, b, out, bias=bias)
    cdef Py_ssize_t n_rows = out.shape[0], n = out.shape[1], n_entries = len(a.values)
    cdef Py_ssize_t size = sizeof(floating)
    cdef Sparse rows = borrow(a, size)
    if n_rows == 0 or n == 0:
        return
    cdef const Linear* routines = unfused_routines() if unfused and size == 4 else linear_routines(size)
    cdef bint packs = n_entries > READS_WORTH_PACKING * b.shape[0]
    cdef Py_ssize_t width = (PANEL_BYTES if packs else STRIP_BYTES) // size, tile, first, columns
    n_threads = min(threads_for(<double> (n_entries + n_rows) * n, n_threads), ceil_div(n, width))
    cdef unsigned char[:, ::1] scratch = room_for_panels(n_threads, b.shape[0], packs)
    cdef Interrupt interrupt = start_polling()

    for tile in prange(ceil_div(n, width), nogil=True, schedule="dynamic", num_threads=n_threads):
        if interrupted(&interrupt):
            continue
        first = tile * width
        columns = min(width, n - first)
        routines.sparse_product(
            rows,
            n_rows,
            panel_of(b, first, columns, packs, &scratch[threadid(), 0]),
            columns,
            NULL if bias is None else &bias[first],
            activation,
            block(&out[0, first], out.strides[0] // size, NULL),
        )
    end_polling(&interrupt)


def ordered_product(
    const float[:, :] a, const float[:, ::1] b, float[:, :] out, *, int n_threads, const float[::1] bias,
    int activation=IDENTITY,
):
    """For a dense a with contiguous rows, the very result of an unfused `product`. BLAS's would vary."""
    check_product(a, b, out, bias=bias)
    cdef Py_ssize_t n_rows = out.shape[0], n = out.shape[1], depth = b.shape[0], size = sizeof(float)
    check_rows("the input", a, n_rows, depth)
    if n_rows == 0 or n == 0:
        return
    cdef const Linear* routines = unfused_routines()
    cdef bint packs = n_rows > READS_WORTH_PACKING
    cdef Py_ssize_t width = PANEL_BYTES // size, tile, first, columns, band, top, rows, part, k, i
    cdef Block panel
    n_threads = min(threads_for(<double> n_rows * depth * n, n_threads), ceil_div(n, width))
    cdef unsigned char[:, ::1] scratch = room_for_panels(n_threads, depth, packs)
    cdef Interrupt interrupt = start_polling()

    for tile in prange(ceil_div(n, width), nogil=True, schedule="dynamic", num_threads=n_threads):
        if interrupted(&interrupt):
            continue
        first = tile * width
        columns = min(width, n - first)
        panel = panel_of(b, first, columns, packs, &scratch[threadid(), 0])
        for band in range(ceil_div(n_rows, BAND_ROWS)):
            top = band * BAND_ROWS
            rows = min(BAND_ROWS, n_rows - top)
            for i in range(top, top + rows):
                memcpy(&out[i, first], &bias[first], columns * size)
            for part in range(ceil_div(depth, PANEL_DEPTH)):
                k = part * PANEL_DEPTH
                routines.ordered_product(
                    block(&a[top, k], a.strides[0] // size, NULL), rows, min(PANEL_DEPTH, depth - k),
                    block(<float*> panel.data + k * panel.stride, panel.stride, NULL), columns,
                    block(&out[top, first], out.strides[0] // size, NULL),
                )
            for i in range(top, top + rows):
                routines.finish(&out[i, first], columns, Epilogue(NULL, NULL, NULL, NULL, activation))
    end_polling(&interrupt)


def add_scatter(
    floating[:, ::1] out,
    a,
    b,
    const double[:, ::1] left,
    const double[:, ::1] right,
    *,
    bint lower,
    int n_threads,
):
    """out += a b + left' right, for sparse a and b, and two rows in each of left and right.

    A thread sums one row of out at a time in float64 and rounds once, after the rank-one terms have taken
    the means away. With `lower`, it stops at the diagonal.
    """
    check_scatter(out, a, b, left, right, lower=lower)
    cdef Sparse columns = borrow(a, sizeof(floating)), rows = borrow(b, sizeof(floating))
    cdef Py_ssize_t n = out.shape[1], j
    cdef const Linear* routines = linear_routines(sizeof(floating))
    n_threads = threads_for(<double> n * (out.shape[0] + len(a.values)), n_threads)
    cdef double[:, ::1] sums = np.zeros((n_threads, n + CACHE_LINE))
    cdef Interrupt interrupt = start_polling()

    for j in prange(out.shape[0], nogil=True, schedule="dynamic", chunksize=8, num_threads=n_threads):
        if not interrupted(&interrupt):
            routines.scatter_row(
                columns, j, rows, j + 1 if lower else n, RankOne(left[0, j], &right[0, 0]),
                RankOne(left[1, j], &right[1, 0]), &sums[threadid(), 0], &out[j, 0],
            )
    end_polling(&interrupt)
