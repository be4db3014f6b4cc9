"""Products with sparse rows, and their dense twin. A sparse matrix is a Compressed, its indices sorted."""

cimport cython
from cython cimport floating
from libc.string cimport memcpy

from fastsda._kernels.machine cimport linear_routines, unfused_routines
from fastsda._kernels.routines cimport (
    IDENTITY, Block, Epilogue, Linear, RankOne, Sparse, block, borrow, corner, moved, on_a_line, start_of,
    whole,
)
from fastsda._kernels.threads cimport Loop, ceil_div, threads_for

import numpy as np

from fastsda._kernels.checks import check_product, check_rows, check_scatter

cdef enum:
    CACHE_LINE = 64
    PANEL_BYTES = 256  # of each weight row: a panel of frequent rows then stays in the second-level cache
    STRIP_BYTES = 2048  # where each weight row is read about once, long runs matter more
    BAND_ROWS = 96  # of a dense product, which take turns with each part of a panel...
    PANEL_DEPTH = 1024  # ...that is this deep
    READS_WORTH_PACKING = 4  # of each weight row, on average
    SCATTER_CHUNK = 8  # rows


cdef class Panels(Loop):
    """A product a b, a panel of b's columns at a time."""

    cdef const Linear* routines
    cdef Block b, out
    cdef Py_ssize_t n_rows, depth, n, itemsize, width
    cdef const void* bias
    cdef int activation
    cdef bint packs
    cdef unsigned char[:, ::1] scratch

    cdef int multiply(self, int n_threads) except -1:
        cdef Py_ssize_t n_panels = ceil_div(self.n, self.width)
        n_threads = min(n_threads, n_panels)
        self.scratch = np.empty((n_threads, self.packs * self.depth * PANEL_BYTES + CACHE_LINE), np.uint8)
        return self.run(n_panels, n_threads)

    cdef Block panel_of(self, Py_ssize_t first, Py_ssize_t columns, int thread) noexcept nogil:
        """Some columns of b: where they lie, or packed into whole cache lines, one row after another."""
        if not self.packs:
            return corner(self.b, 0, first, self.itemsize)
        cdef unsigned char* panel = <unsigned char*> on_a_line(&self.scratch[thread, 0])
        cdef Py_ssize_t row, size = self.itemsize
        for row in range(self.depth):
            memcpy(panel + row * PANEL_BYTES, corner(self.b, row, first, size).data, columns * size)
        return block(panel, PANEL_BYTES // size, NULL)


@cython.final
cdef class SparsePanels(Panels):
    cdef Sparse a

    cdef void process(self, Py_ssize_t number, int thread) noexcept nogil:
        cdef Py_ssize_t first = number * self.width, columns = min(self.width, self.n - first)
        self.routines.sparse_product(
            self.a, self.n_rows, self.panel_of(first, columns, thread), columns,
            moved(self.bias, first * self.itemsize), self.activation,
            corner(self.out, 0, first, self.itemsize),
        )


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
    cdef SparsePanels panels = SparsePanels()
    panels.a = borrow(a, size)
    if n_rows == 0 or n == 0:
        return
    panels.routines = unfused_routines() if unfused and size == 4 else linear_routines(size)
    panels.b, panels.out = whole[floating](b), whole[floating](out)
    panels.n_rows, panels.depth, panels.n, panels.itemsize = n_rows, b.shape[0], n, size
    panels.bias, panels.activation = start_of(bias), activation
    panels.packs = n_entries > READS_WORTH_PACKING * b.shape[0]
    panels.width = (PANEL_BYTES if panels.packs else STRIP_BYTES) // size
    panels.multiply(threads_for(<double> (n_entries + n_rows) * n, n_threads))


@cython.final
cdef class OrderedPanels(Panels):
    cdef Block a

    cdef void process(self, Py_ssize_t number, int thread) noexcept nogil:
        cdef Py_ssize_t first = number * self.width, columns = min(self.width, self.n - first)
        cdef Py_ssize_t size = sizeof(float), band, top, rows, part, k, i
        cdef Block panel = self.panel_of(first, columns, thread), out = corner(self.out, 0, first, size)
        cdef Epilogue epilogue = Epilogue(NULL, NULL, NULL, NULL, self.activation)
        for band in range(ceil_div(self.n_rows, BAND_ROWS)):
            top = band * BAND_ROWS
            rows = min(BAND_ROWS, self.n_rows - top)
            for i in range(top, top + rows):
                memcpy(corner(out, i, 0, size).data, <const float*> self.bias + first, columns * size)
            for part in range(ceil_div(self.depth, PANEL_DEPTH)):
                k = part * PANEL_DEPTH
                self.routines.ordered_product(
                    corner(self.a, top, k, size), rows, min(PANEL_DEPTH, self.depth - k),
                    corner(panel, k, 0, size), columns, corner(out, top, 0, size),
                )
            for i in range(top, top + rows):
                self.routines.finish(corner(out, i, 0, size).data, columns, epilogue)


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
    cdef OrderedPanels panels = OrderedPanels()
    panels.routines = unfused_routines()
    panels.a, panels.b, panels.out = whole[float](a), whole[float](b), whole[float](out)
    panels.n_rows, panels.depth, panels.n, panels.itemsize = n_rows, depth, n, size
    panels.bias, panels.activation = start_of[float](bias), activation
    panels.packs = n_rows > READS_WORTH_PACKING
    panels.width = PANEL_BYTES // size
    panels.multiply(threads_for(<double> n_rows * depth * n, n_threads))


@cython.final
cdef class ScatterRows(Loop):
    cdef const Linear* routines
    cdef Sparse a, b
    cdef const double[:, ::1] left, right
    cdef double[:, ::1] sums
    cdef Block out
    cdef Py_ssize_t n, itemsize
    cdef bint lower

    cdef void process(self, Py_ssize_t j, int thread) noexcept nogil:
        self.routines.scatter_row(
            self.a, j, self.b, j + 1 if self.lower else self.n, RankOne(self.left[0, j], &self.right[0, 0]),
            RankOne(self.left[1, j], &self.right[1, 0]), &self.sums[thread, 0],
            corner(self.out, j, 0, self.itemsize).data,
        )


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
    cdef Py_ssize_t n = out.shape[1], size = sizeof(floating)
    n_threads = threads_for(<double> n * (out.shape[0] + len(a.values)), n_threads)
    cdef ScatterRows rows = ScatterRows()
    rows.routines = linear_routines(size)
    rows.a, rows.b = borrow(a, size), borrow(b, size)
    rows.left, rows.right = left, right
    rows.sums = np.zeros((n_threads, n + CACHE_LINE))
    rows.out = whole[floating](out)
    rows.n, rows.itemsize = n, size
    rows.lower = lower
    rows.run(out.shape[0], n_threads, SCATTER_CHUNK)
