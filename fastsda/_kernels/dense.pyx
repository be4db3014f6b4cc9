"""Dense products, cut into tiles that single-threaded BLAS calls fill side by side.

Tiles keep the work on one thread pool, let the activation run while its tile is in cache, give Ctrl-C a
place to land, and stay clear of the sizes at which threaded OpenBLAS crashes.

BLAS's last bits depend on the size of a tile, and so on the number of threads. With `same_tiles` they do not.
"""

from cython cimport floating
from cython.parallel cimport prange

from fastsda._kernels.blas cimport Operand, gemm, operand, part, syrk, transposed
from fastsda._kernels.machine cimport linear_routines
from fastsda._kernels.routines cimport IDENTITY, Epilogue, Linear, block
from fastsda._kernels.threads cimport (
    Interrupt, ceil_div, end_polling, interrupted, start_polling, threads_for,
)

import numpy as np

from fastsda._kernels.checks import check_column_sums, check_gram, check_product, check_rows, check_shape

cdef enum:
    MAX_TILE = 1280  # BLAS gains no more beyond this
    MIN_TILE = 64
    USUAL_THREADS = 8  # for which `same_tiles` are cut
    MIRROR_TILE = 64
    STRIP = 1024
    PAGE = 4096
    STRETCH = 2048 * PAGE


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


cdef inline const floating* entry(const floating[::1] vector, Py_ssize_t index) noexcept nogil:
    return NULL if vector is None else &vector[index]


cdef inline const floating* cell(const floating[:, :] matrix, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    return NULL if matrix is None else &matrix[i, j]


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
    cdef Operand left = operand(a), right = operand(b), result = operand(out)
    cdef const Linear* routines = linear_routines(sizeof(floating))
    cdef bint finishes = activation != IDENTITY or scale is not None or x is not None or bias is not None
    cdef Py_ssize_t height, width, tile, top, first, rows, columns, i
    cdef Interrupt interrupt = start_polling()
    cdef int n_shares = threads_for(<double> m * n * k, USUAL_THREADS if same_tiles else n_threads)
    n_threads = threads_for(<double> m * n * k, n_threads)
    height, width = tile_shape(m, n, n_shares)
    cdef Py_ssize_t across = ceil_div(n, width)

    for tile in prange(ceil_div(m, height) * across, nogil=True, schedule="dynamic", num_threads=n_threads):
        if interrupted(&interrupt):
            continue
        top = tile // across * height
        first = tile % across * width
        rows, columns = min(height, m - top), min(width, n - first)
        gemm(
            rows, columns, k, <floating> alpha, part(left, top, 0), part(right, 0, first),
            <floating> beta, part(result, top, first),
        )
        for i in range(top, top + rows if finishes else top):
            routines.finish(
                &out[i, first],
                columns,
                Epilogue(
                    entry(scale, first), cell(x, i, first), entry(gain, first),
                    entry(bias, first), activation,
                ),
            )
    end_polling(&interrupt)


def add_gram(
    const floating[:, :] a, floating[:, :] out, *, int n_threads, double alpha=1, bint same_tiles=False
):
    """The lower triangle of out += alpha a' a."""
    check_gram(a, out)
    cdef Py_ssize_t k = a.shape[0], n = a.shape[1]
    if k == 0 or n == 0:
        return
    cdef Operand source = operand(a), result = operand(out)
    cdef Py_ssize_t parts = ceil_div(n, MAX_TILE), tile, top, first
    cdef Interrupt interrupt = start_polling()
    cdef int n_shares = threads_for(0.5 * n * n * k, USUAL_THREADS if same_tiles else n_threads)
    n_threads = threads_for(0.5 * n * n * k, n_threads)
    # A diagonal tile is half the work of the others, and there are parts^2 such halves in all.
    while parts * parts % n_shares and parts * parts < 16 * n_shares and n // parts >= 2 * MIN_TILE:
        parts += 1
    cdef Py_ssize_t size = even_tile(n, parts)
    parts = ceil_div(n, size)

    # Diagonal by diagonal from the corner, so that the small tiles come last and even out the threads.
    for tile in prange(parts * parts, nogil=True, schedule="dynamic", num_threads=n_threads):
        first = tile % parts * size
        top = first + (parts - 1 - tile // parts) * size
        if top >= n or interrupted(&interrupt):
            continue
        if top == first:
            syrk(min(size, n - top), k, <floating> alpha, part(source, 0, top), part(result, top, top))
        else:
            gemm(
                min(size, n - top), size, k, <floating> alpha, transposed(part(source, 0, top)),
                part(source, 0, first), <floating> 1, part(result, top, first),
            )
    end_polling(&interrupt)


def mirror(floating[:, ::1] matrix, double factor, *, int n_threads):
    """Fill a square matrix with its lower triangle, times factor, on both sides of the diagonal."""
    cdef Py_ssize_t n = matrix.shape[0], band, column_band, i, j
    check_shape("the matrix", matrix, n, n)
    n_threads = threads_for(4.0 * n * n, n_threads)
    for band in prange(ceil_div(n, MIRROR_TILE), nogil=True, schedule="dynamic", num_threads=n_threads):
        for column_band in range(band + 1):
            for i in range(band * MIRROR_TILE, min(n, (band + 1) * MIRROR_TILE)):
                for j in range(column_band * MIRROR_TILE, min(i + 1, (column_band + 1) * MIRROR_TILE)):
                    matrix[i, j] *= <floating> factor
                    matrix[j, i] = matrix[i, j]


def subtract_row(const floating[:, :] a, const floating[::1] row, floating[:, ::1] out, *, int n_threads):
    """out = a - row. The rows of a are contiguous."""
    cdef Py_ssize_t m = out.shape[0], n = out.shape[1], i, j
    cdef const floating* source
    check_rows("the matrix", a, m, n)
    check_shape("the row", row, n)
    for i in prange(m, nogil=True, num_threads=threads_for(<double> m * n, n_threads)):
        source = &a[i, 0]
        for j in range(n):
            out[i, j] = source[j] - row[j]


def touch(unsigned char[::1] memory, *, int n_threads):
    """Have the system hand out fresh memory, a stretch to each thread. What it held is lost.

    Threads that fill columns side by side would each stop for the same page, and clear it.
    """
    cdef Py_ssize_t size = memory.shape[0], stretch, page
    cdef Interrupt interrupt = start_polling()
    n_threads = threads_for(size / 16.0, n_threads)
    for stretch in prange(ceil_div(size, STRETCH), nogil=True, schedule="dynamic", num_threads=n_threads):
        if not interrupted(&interrupt):
            for page in range(ceil_div(min(<Py_ssize_t> STRETCH, size - stretch * STRETCH), PAGE)):
                memory[stretch * STRETCH + page * PAGE] = 0
    end_polling(&interrupt)


def add_column_sums(const floating[:, :] a, double[::1] sums, double[::1] squares, *, int n_threads):
    """Add each column's sum and sum of squares, in float64. The rows of a are contiguous."""
    check_column_sums(a, sums, squares)
    cdef const Linear* routines = linear_routines(sizeof(floating))
    cdef Py_ssize_t n = a.shape[1], stride = a.strides[0] // <Py_ssize_t> sizeof(floating), first
    n_threads = threads_for(4.0 * a.shape[0] * n, n_threads)
    for first in prange(0, n, STRIP, nogil=True, schedule="dynamic", num_threads=n_threads):
        routines.column_sums(
            block(&a[0, first], stride, NULL), a.shape[0], min(STRIP, n - first), &sums[first],
            &squares[first],
        )
