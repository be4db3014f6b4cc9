"""Dense products, cut into tiles that single-threaded BLAS calls fill side by side.

Tiles keep the work on one thread pool, let the activation run while its tile is in cache, give Ctrl-C a
place to land, and stay clear of the sizes at which threaded OpenBLAS crashes.

BLAS's last bits depend on the size of a tile, and so on the number of threads. With `same_tiles` they do not.
"""

cimport cython
from cython cimport floating

from fastsda._kernels.blas cimport Operand, gemm, operand, part, syrk, transposed
from fastsda._kernels.machine cimport linear_routines
from fastsda._kernels.routines cimport IDENTITY, Block, Epilogue, Linear, corner, moved, start_of, whole
from fastsda._kernels.threads cimport Loop, ceil_div, even_chunk, threads_for

import numpy as np

from fastsda._kernels.checks import check_column_sums, check_gram, check_product, check_rows, check_shape

cdef enum:
    MAX_TILE = 1280  # BLAS gains no more beyond this
    MIN_TILE = 64
    USUAL_THREADS = 8  # for which `same_tiles` are cut
    MIRROR_TILE = 64
    STRIP = 1024
    PAGE = 4096
    STRETCH_PAGES = 2048


cdef Py_ssize_t even_tile(Py_ssize_t length, Py_ssize_t parts) noexcept nogil:
    return 16 * ceil_div(length, 16 * parts)


cdef (Py_ssize_t, Py_ssize_t) tile_shape(Py_ssize_t m, Py_ssize_t n, int n_threads) noexcept nogil:
    """The largest tiles that share out evenly among the threads."""
    cdef Py_ssize_t down = ceil_div(m, MAX_TILE), across = ceil_div(n, MAX_TILE)
    while down * across % n_threads and down * across < 8 * n_threads:
        if max(m // down, n // across) < 2 * MIN_TILE:
            break
        if m // down > n // across:
            down += 1
        else:
            across += 1
    return even_tile(m, down), even_tile(n, across)


@cython.final
cdef class ProductTiles(Loop):
    cdef Operand left, right, out
    cdef Py_ssize_t m, n, k, height, width
    cdef double alpha, beta
    cdef const Linear* routines  # or null, if nothing follows the product
    cdef const void* scale
    cdef const void* gain
    cdef const void* bias
    cdef Block x
    cdef int activation

    cdef void process(self, Py_ssize_t tile, int thread) noexcept nogil:
        cdef Py_ssize_t across = ceil_div(self.n, self.width), size = self.out.itemsize, i
        cdef Py_ssize_t top = tile // across * self.height, first = tile % across * self.width
        cdef Py_ssize_t rows = min(self.height, self.m - top), columns = min(self.width, self.n - first)
        gemm(
            rows, columns, self.k, self.alpha, part(self.left, top, 0), part(self.right, 0, first),
            self.beta, part(self.out, top, first),
        )
        if self.routines == NULL:
            return
        cdef Epilogue epilogue = Epilogue(
            moved(self.scale, first * size), NULL, moved(self.gain, first * size),
            moved(self.bias, first * size), self.activation,
        )
        for i in range(top, top + rows):
            epilogue.x = corner(self.x, i, first, size).data
            self.routines.finish(part(self.out, i, first).data, columns, epilogue)


def product(
    const floating[:, :] a,
    const floating[:, :] b,
    floating[:, :] out,
    *,
    int n_threads,
    double alpha=1,
    double beta=0,
    const floating[::1] scale=None,
    const floating[:, :] x=None,
    const floating[::1] gain=None,
    const floating[::1] bias=None,
    int activation=IDENTITY,
    bint same_tiles=False,
):
    """out = activation((alpha a b + beta out) * scale + x * gain + bias). Out and x have contiguous rows."""
    check_product(a, b, out, scale, x, gain, bias)
    cdef Py_ssize_t m = out.shape[0], n = out.shape[1], k = a.shape[1]
    check_rows("the diagonal's input", x, m, n)
    if m == 0 or n == 0:
        return
    if k == 0:  # BLAS would leave out as it found it
        a = np.zeros_like(out, shape=(m, 1))
        b = np.zeros_like(out, shape=(1, n))
        k = 1
    cdef ProductTiles tiles = ProductTiles()
    tiles.left, tiles.right, tiles.out = operand(a), operand(b), operand(out)
    tiles.m, tiles.n, tiles.k = m, n, k
    tiles.alpha, tiles.beta = alpha, beta
    if activation != IDENTITY or scale is not None or x is not None or bias is not None:
        tiles.routines = linear_routines(sizeof(floating))
        tiles.scale, tiles.gain, tiles.bias = start_of(scale), start_of(gain), start_of(bias)
        tiles.x = whole(x)
        tiles.activation = activation
    cdef int n_shares = threads_for(<double> m * n * k, USUAL_THREADS if same_tiles else n_threads)
    tiles.height, tiles.width = tile_shape(m, n, n_shares)
    n_threads = threads_for(<double> m * n * k, n_threads)
    tiles.run(ceil_div(m, tiles.height) * ceil_div(n, tiles.width), n_threads)


@cython.final
cdef class GramTiles(Loop):
    cdef Operand source, out
    cdef Py_ssize_t n, k, side, parts
    cdef double alpha

    cdef void process(self, Py_ssize_t tile, int thread) noexcept nogil:
        # Diagonal by diagonal from the corner, so that the small tiles come last and even out the threads.
        cdef Py_ssize_t first = tile % self.parts * self.side
        cdef Py_ssize_t top = first + (self.parts - 1 - tile // self.parts) * self.side
        cdef Py_ssize_t rows = min(self.side, self.n - top)
        if top == first:
            syrk(rows, self.k, self.alpha, part(self.source, 0, top), part(self.out, top, top))
        elif rows > 0:
            gemm(
                rows, self.side, self.k, self.alpha, transposed(part(self.source, 0, top)),
                part(self.source, 0, first), 1, part(self.out, top, first),
            )


def add_gram(
    const floating[:, :] a, floating[:, :] out, *, int n_threads, double alpha=1, bint same_tiles=False
):
    """The lower triangle of out += alpha a' a."""
    check_gram(a, out)
    cdef Py_ssize_t k = a.shape[0], n = a.shape[1]
    if k == 0 or n == 0:
        return
    cdef Py_ssize_t parts = ceil_div(n, MAX_TILE)
    cdef int n_shares = threads_for(0.5 * n * n * k, USUAL_THREADS if same_tiles else n_threads)
    # A diagonal tile is half the work of the others, and there are parts^2 such halves in all.
    while parts * parts % n_shares and parts * parts < 16 * n_shares and n // parts >= 2 * MIN_TILE:
        parts += 1
    cdef GramTiles tiles = GramTiles()
    tiles.source, tiles.out = operand(a), operand(out)
    tiles.n, tiles.k = n, k
    tiles.alpha = alpha
    tiles.side = even_tile(n, parts)
    tiles.parts = ceil_div(n, tiles.side)
    tiles.run(tiles.parts * tiles.parts, threads_for(0.5 * n * n * k, n_threads))


cdef void mirror_band(floating* matrix, Py_ssize_t n, Py_ssize_t band, floating factor) noexcept nogil:
    cdef Py_ssize_t column_band, i, j
    for column_band in range(band + 1):
        for i in range(band * MIRROR_TILE, min(n, (band + 1) * MIRROR_TILE)):
            for j in range(column_band * MIRROR_TILE, min(i + 1, (column_band + 1) * MIRROR_TILE)):
                matrix[i * n + j] *= factor
                matrix[j * n + i] = matrix[i * n + j]


@cython.final
cdef class MirrorBands(Loop):
    cdef void* matrix
    cdef Py_ssize_t n, itemsize
    cdef double factor

    cdef void process(self, Py_ssize_t band, int thread) noexcept nogil:
        if self.itemsize == sizeof(float):
            mirror_band[float](<float*> self.matrix, self.n, band, self.factor)
        else:
            mirror_band[double](<double*> self.matrix, self.n, band, self.factor)


def mirror(floating[:, ::1] matrix, double factor, *, int n_threads):
    """Fill a square matrix with its lower triangle, times factor, on both sides of the diagonal."""
    cdef Py_ssize_t n = matrix.shape[0]
    check_shape("the matrix", matrix, n, n)
    cdef MirrorBands bands = MirrorBands()
    bands.matrix = whole[floating](matrix).data
    bands.n, bands.itemsize = n, sizeof(floating)
    bands.factor = factor
    bands.run(ceil_div(n, MIRROR_TILE), threads_for(4.0 * n * n, n_threads))


cdef void subtract(const floating* a, const floating* b, floating* out, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        out[j] = a[j] - b[j]


@cython.final
cdef class SubtractedRows(Loop):
    cdef Block a, out
    cdef const void* row
    cdef Py_ssize_t n, itemsize

    cdef void process(self, Py_ssize_t i, int thread) noexcept nogil:
        cdef void* a = corner(self.a, i, 0, self.itemsize).data
        cdef void* out = corner(self.out, i, 0, self.itemsize).data
        if self.itemsize == sizeof(float):
            subtract[float](<float*> a, <float*> self.row, <float*> out, self.n)
        else:
            subtract[double](<double*> a, <double*> self.row, <double*> out, self.n)


def subtract_row(const floating[:, :] a, const floating[::1] row, floating[:, ::1] out, *, int n_threads):
    """out = a - row. The rows of a are contiguous."""
    cdef Py_ssize_t m = out.shape[0], n = out.shape[1]
    check_rows("the matrix", a, m, n)
    check_shape("the row", row, n)
    cdef SubtractedRows rows = SubtractedRows()
    rows.a, rows.row, rows.out = whole(a), start_of(row), whole[floating](out)
    rows.n, rows.itemsize = n, sizeof(floating)
    n_threads = threads_for(<double> m * n, n_threads)
    rows.run(m, n_threads, even_chunk(m, n_threads))


@cython.final
cdef class TouchedPages(Loop):
    cdef unsigned char[::1] memory

    cdef void process(self, Py_ssize_t page, int thread) noexcept nogil:
        self.memory[page * PAGE] = 0


def touch(unsigned char[::1] memory, *, int n_threads):
    """Have the system hand out fresh memory, a stretch to each thread. What it held is lost.

    Threads that fill columns side by side would each stop for the same page, and clear it.
    """
    cdef TouchedPages pages = TouchedPages()
    pages.memory = memory
    pages.run(ceil_div(memory.shape[0], PAGE), threads_for(memory.shape[0] / 16.0, n_threads), STRETCH_PAGES)


@cython.final
cdef class SummedStrips(Loop):
    cdef const Linear* routines
    cdef Block a
    cdef Py_ssize_t m, n, itemsize
    cdef double[::1] sums, squares

    cdef void process(self, Py_ssize_t strip, int thread) noexcept nogil:
        cdef Py_ssize_t first = strip * STRIP
        self.routines.column_sums(
            corner(self.a, 0, first, self.itemsize), self.m, min(STRIP, self.n - first), &self.sums[first],
            &self.squares[first],
        )


def add_column_sums(const floating[:, :] a, double[::1] sums, double[::1] squares, *, int n_threads):
    """Add each column's sum and sum of squares, in float64. The rows of a are contiguous."""
    check_column_sums(a, sums, squares)
    cdef SummedStrips strips = SummedStrips()
    strips.routines = linear_routines(sizeof(floating))
    strips.a = whole(a)
    strips.m, strips.n, strips.itemsize = a.shape[0], a.shape[1], sizeof(floating)
    strips.sums, strips.squares = sums, squares
    strips.run(ceil_div(strips.n, STRIP), threads_for(4.0 * strips.m * strips.n, n_threads))
