"""Products of bytes, cut into tiles. A tile's exact sums become floats while they are still in cache.

See `quantization` for the codes on the left of each product.
"""

cimport cython
from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, uint8_t

from fastsda._kernels.byte_routines cimport (
    MAX_DEPTH, MAX_CODE, LINE_BYTES, SLAB, STRIP, Bytes, Finish, Packed, Quantized, Unquantized,
    nothing_upcoming, packed, packed_size,
)
from fastsda._kernels.machine cimport byte_routines
from fastsda._kernels.routines cimport RankOne, Upcoming, block
from fastsda._kernels.threads cimport (
    Interrupt, ceil_div, end_polling, interrupted, start_polling, threads_for,
)

import numpy as np

from fastsda._kernels.arrays import aligned_bytes, empty_codes
from fastsda._kernels.checks import check_codes, check_rows, check_shape

cdef enum:
    BAND = 480  # rows of a tile, which is a strip wide. They share the cost of fetching its weights
    SHORT_BAND = 24  # where all those weights stay in cache, so that the sums and the output can too
    SUMS_STRIDE = STRIP + 16

max_depth = MAX_DEPTH


cdef check_depth(Py_ssize_t depth):
    if not 0 < depth <= MAX_DEPTH:
        raise ValueError(f"A product of bytes sums from 1 to {max_depth} terms, not {depth}.")


cdef uint8_t[::1] room_with_runs(Py_ssize_t depth, Py_ssize_t width):
    cdef Py_ssize_t size = packed_size(depth, width)
    room = aligned_bytes(size + size // LINE_BYTES + 1)
    room[size:] = 0
    return room


cdef Packed packed_with_runs(uint8_t[::1] room, Py_ssize_t depth, Py_ssize_t width):
    cdef Packed result = packed(&room[0], depth, width)
    result.runs = &room[packed_size(depth, width)]
    return result


cdef int32_t[:, :, ::1] room_for_sums(int n_threads, Py_ssize_t n_rows):
    return aligned_bytes(n_threads, min(BAND, n_rows), SUMS_STRIDE * sizeof(int32_t)).view(np.int32)


cdef inline const float* float_at(const float[:, :] matrix, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    if matrix is None:
        return NULL
    return &matrix[i, j]


cdef inline const uint8_t* code_at(const uint8_t[:, ::1] codes, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    if codes is None:
        return NULL
    return &codes[i, j]


@cython.final
cdef class PackedWeights:
    """A matrix times its `row_steps`, quantised with a step for each column, and packed.

    `centres` has the code that stands for zero in each input, or is None if that is the middle one.
    """

    cdef readonly Py_ssize_t depth, width
    cdef uint8_t[::1] bytes
    cdef float[::1] steps
    cdef int32_t[::1] offsets
    cdef Quantized quantized

    def __cinit__(
        self,
        const float[:, :] matrix not None,
        const float[::1] row_steps not None,
        const uint8_t[::1] centres=None,
        *,
        int n_threads,
        bint skips_diagonal=False,
    ):
        cdef Py_ssize_t first
        self.depth = matrix.shape[0]
        self.width = matrix.shape[1]
        check_depth(self.depth)
        check_rows("the weights", matrix, self.depth, max(1, self.width))
        check_shape("the inputs' steps", row_steps, self.depth)
        check_shape("the inputs' centres", centres, self.depth)
        self.bytes = room_with_runs(self.depth, self.width)
        self.steps = np.empty(self.width, np.float32)
        self.offsets = np.empty(self.width, np.int32)
        self.quantized = Quantized(
            packed_with_runs(self.bytes, self.depth, self.width), &self.steps[0], &self.offsets[0]
        )
        cdef Unquantized source = Unquantized(
            block(&matrix[0, 0], matrix.strides[0] // <Py_ssize_t> sizeof(float), NULL), self.depth,
            &row_steps[0], NULL, skips_diagonal,
        )
        if centres is not None:
            source.centres = &centres[0]
        cdef const Bytes* routines = byte_routines()
        n_threads = threads_for(4.0 * self.depth * self.width, n_threads)
        for first in prange(0, self.width, STRIP, nogil=True, schedule="dynamic", num_threads=n_threads):
            routines.quantize_columns(source, first, min(STRIP, self.width - first), self.quantized)


def product(
    const uint8_t[:, ::1] codes not None,
    PackedWeights weights not None,
    float[:, :] out not None,
    *,
    int n_threads,
    const float[::1] row_steps=None,
    const float[::1] scale=None,
    const float[:, :] x=None,
    const uint8_t[:, ::1] x_codes=None,
    const float[::1] gain=None,
    const float[::1] bias=None,
    bint squashes=False,
):
    """out = (codes - centres) weights * row_steps * scale + x * gain + bias, or with `squashes` its tanh.

    `x_codes` can stand in for x, and each counts as its number plus a half.
    """
    cdef Py_ssize_t m = out.shape[0], n = weights.width
    check_codes(codes, m, weights.depth)
    check_rows("the output", out, m, n)
    check_rows("the diagonal's input", x, m, n)
    if x_codes is not None:
        check_codes(x_codes, m, n)
    check_shape("the rows' steps", row_steps, m)
    for name, vector in (("the scale", scale), ("the diagonal", gain), ("the bias", bias)):
        check_shape(name, vector, n)
    if (x is None and x_codes is None) != (gain is None):
        raise ValueError("x and gain must be given together.")
    if m == 0:
        return
    cdef const float[::1] steps = weights.steps if scale is None else np.multiply(weights.steps, scale)
    if gain is None:
        gain = np.zeros(n, np.float32)
    if bias is None:
        bias = np.zeros(n, np.float32)
    cdef const Bytes* routines = byte_routines()
    cdef Quantized b = weights.quantized
    cdef Py_ssize_t across = ceil_div(n, STRIP), tile, top, bottom, first, rows, columns, i, thread
    cdef Py_ssize_t at_once = BAND if weights.depth > SLAB else SHORT_BAND
    cdef Py_ssize_t stride = out.strides[0] // <Py_ssize_t> sizeof(float)
    n_threads = threads_for(0.25 * m * n * weights.depth, n_threads)
    cdef int32_t[:, :, ::1] sums = room_for_sums(n_threads, m)
    cdef Interrupt interrupt = start_polling()

    for tile in prange(ceil_div(m, BAND) * across, nogil=True, schedule="dynamic", num_threads=n_threads):
        if interrupted(&interrupt):
            continue
        thread = threadid()
        top = tile // across * BAND
        first = tile % across * STRIP
        bottom = min(top + BAND, m)
        columns = min(STRIP, n - first)
        for i in range(top, bottom):
            if i % at_once == 0:
                rows = min(at_once, bottom - i)
                routines.multiply(
                    block(&codes[i, 0], codes.shape[1], NULL), rows, b.packed, first, columns, columns,
                    block(&sums[thread, 0, 0], SUMS_STRIDE, NULL),
                    Upcoming(block(&out[i, first], stride, NULL), min(rows, SHORT_BAND), columns),
                )
            routines.finish_sums(
                &sums[thread, i % at_once, 0], columns,
                Finish(
                    b.offsets + first, &steps[first], 1 if row_steps is None else row_steps[i],
                    float_at(x, i, first), code_at(x_codes, i, first), &gain[first], &bias[first], squashes,
                ),
                &out[i, first],
            )
    end_polling(&interrupt)


def add_scatter(
    float[:, ::1] out not None,
    const uint8_t[:, ::1] a not None,
    const uint8_t[:, ::1] b not None,
    const uint8_t[::1] centres not None,
    const double[:, ::1] left not None,
    const double[:, ::1] right not None,
    *,
    bint lower,
    int n_threads,
):
    """out += a' (b - centres) * outer(left[0], right[0]) + left[1:]' right[1:], with three rows in each.

    All that is summed in float64 and rounded once. With `lower`, it stops at the diagonal. It is fastest
    where b stays near its centres.
    """
    cdef Py_ssize_t depth = a.shape[0], m = out.shape[0], n = out.shape[1]
    check_depth(depth)
    check_codes(a, depth, m)
    check_codes(b, depth, n)
    check_shape("the centres", centres, n)
    if np.max(centres, initial=0) > MAX_CODE:
        raise ValueError("The centres must be codes.")
    check_shape("the left vectors", left, 3, m)
    check_shape("the right vectors", right, 3, n)
    cdef const Bytes* routines = byte_routines()
    cdef Py_ssize_t across = ceil_div(n, STRIP), down = ceil_div(m, BAND), widest = max(m, n)
    cdef Py_ssize_t tile, top, first, rows, columns, reach, i, thread
    n_threads = threads_for(0.25 * m * n * depth, n_threads)
    cdef uint8_t[:, ::1] transposed = empty_codes(m, depth)
    cdef uint8_t[::1] room = room_with_runs(depth, n)
    cdef Packed b_packed = packed_with_runs(room, depth, n)
    cdef int32_t[:, :, ::1] sums = room_for_sums(n_threads, m)
    cdef Interrupt interrupt = start_polling()

    for first in prange(0, widest, STRIP, nogil=True, schedule="dynamic", num_threads=n_threads):
        if first < m:
            routines.transpose_codes(
                block(&a[0, 0], a.shape[1], NULL), depth, first, min(STRIP, m - first),
                block(&transposed[0, 0], transposed.shape[1], NULL),
            )
        if first < n:
            routines.pack_codes(
                block(&b[0, 0], b.shape[1], NULL), depth, &centres[0], first, min(STRIP, n - first), b_packed
            )

    for tile in prange(down * across, nogil=True, schedule="dynamic", num_threads=n_threads):
        thread = threadid()
        top = tile // across * BAND
        first = tile % across * STRIP
        rows, columns = min(BAND, m - top), min(STRIP, n - first)
        reach = top + 1 - first if lower else columns
        if reach + rows <= 1 or interrupted(&interrupt):
            continue
        routines.multiply(
            block(&transposed[top, 0], transposed.shape[1], NULL), rows, b_packed, first, columns, reach,
            block(&sums[thread, 0, 0], SUMS_STRIDE, NULL), nothing_upcoming(),
        )
        for i in range(top, top + rows):
            routines.add_scatter_row(
                &sums[thread, i - top, 0], min(columns, reach + i - top),
                RankOne(left[0, i], &right[0, first]), RankOne(left[1, i], &right[1, first]),
                RankOne(left[2, i], &right[2, first]), &out[i, first],
            )
    end_polling(&interrupt)
