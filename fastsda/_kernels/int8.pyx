"""Products of bytes, cut into tiles. A tile's exact sums become floats while they are still in cache.

See `quantization` for the codes on the left of each product.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t

from fastsda._kernels.byte_routines cimport (
    MAX_DEPTH, MAX_CODE, LINE_BYTES, SLAB, STRIP, Bytes, Finish, Packed, Quantized, Unquantized,
    nothing_upcoming, packed, packed_size,
)
from fastsda._kernels.machine cimport byte_routines
from fastsda._kernels.routines cimport RankOne, Upcoming, block, whole
from fastsda._kernels.threads cimport Loop, ceil_div, threads_for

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
cdef class QuantizedStrips(Loop):
    cdef Unquantized source
    cdef Quantized target
    cdef Py_ssize_t width

    cdef void process(self, Py_ssize_t strip, int thread) noexcept nogil:
        cdef Py_ssize_t first = strip * STRIP, columns = min(STRIP, self.width - first)
        byte_routines().quantize_columns(self.source, first, columns, self.target)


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
        cdef QuantizedStrips strips = QuantizedStrips()
        strips.source = Unquantized(whole[float](matrix), self.depth, &row_steps[0], NULL, skips_diagonal)
        if centres is not None:
            strips.source.centres = &centres[0]
        strips.target, strips.width = self.quantized, self.width
        strips.run(ceil_div(self.width, STRIP), threads_for(4.0 * self.depth * self.width, n_threads))


@cython.final
cdef class ByteProductTiles(Loop):
    cdef const Bytes* routines
    cdef const uint8_t[:, ::1] codes, x_codes
    cdef Quantized weights
    cdef float[:, :] out
    cdef const float[:, :] x
    cdef const float[::1] steps, row_steps, gain, bias
    cdef bint squashes
    cdef int32_t[:, :, ::1] sums

    cdef void process(self, Py_ssize_t tile, int thread) noexcept nogil:
        cdef Py_ssize_t m = self.out.shape[0], n = self.out.shape[1], across = ceil_div(n, STRIP), rows, i
        cdef Py_ssize_t top = tile // across * BAND, bottom = min(top + BAND, m)
        cdef Py_ssize_t first = tile % across * STRIP, columns = min(STRIP, n - first)
        cdef Py_ssize_t at_once = BAND if self.weights.packed.depth > SLAB else SHORT_BAND
        cdef Py_ssize_t stride = self.out.strides[0] // <Py_ssize_t> sizeof(float)
        for i in range(top, bottom):
            if i % at_once == 0:
                rows = min(at_once, bottom - i)
                self.routines.multiply(
                    block(&self.codes[i, 0], self.codes.shape[1], NULL), rows, self.weights.packed, first,
                    columns, columns, block(&self.sums[thread, 0, 0], SUMS_STRIDE, NULL),
                    Upcoming(block(&self.out[i, first], stride, NULL), min(rows, SHORT_BAND), columns),
                )
            self.routines.finish_sums(
                &self.sums[thread, i % at_once, 0], columns,
                Finish(
                    self.weights.offsets + first, &self.steps[first],
                    1 if self.row_steps is None else self.row_steps[i], float_at(self.x, i, first),
                    code_at(self.x_codes, i, first), &self.gain[first], &self.bias[first], self.squashes,
                ),
                &self.out[i, first],
            )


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
    if gain is None:
        gain = np.zeros(n, np.float32)
    if bias is None:
        bias = np.zeros(n, np.float32)
    n_threads = threads_for(0.25 * m * n * weights.depth, n_threads)
    cdef ByteProductTiles tiles = ByteProductTiles()
    tiles.routines = byte_routines()
    tiles.codes, tiles.weights, tiles.out = codes, weights.quantized, out
    tiles.steps = weights.steps if scale is None else np.multiply(weights.steps, scale)
    tiles.row_steps = row_steps
    tiles.x, tiles.x_codes = x, x_codes
    tiles.gain, tiles.bias = gain, bias
    tiles.squashes = squashes
    tiles.sums = room_for_sums(n_threads, m)
    tiles.run(ceil_div(m, BAND) * ceil_div(n, STRIP), n_threads)


@cython.final
cdef class ScatterStrips(Loop):
    """The first m columns of a are transposed, and the first n of b are packed."""

    cdef const uint8_t[:, ::1] a, b
    cdef const uint8_t[::1] centres
    cdef uint8_t[:, ::1] transposed
    cdef Packed packed
    cdef Py_ssize_t n

    cdef void process(self, Py_ssize_t strip, int thread) noexcept nogil:
        cdef Py_ssize_t first = strip * STRIP
        cdef Py_ssize_t depth = self.a.shape[0], m = self.transposed.shape[0], n = self.n
        if first < m:
            byte_routines().transpose_codes(
                block(&self.a[0, 0], self.a.shape[1], NULL), depth, first, min(STRIP, m - first),
                block(&self.transposed[0, 0], self.transposed.shape[1], NULL),
            )
        if first < n:
            byte_routines().pack_codes(
                block(&self.b[0, 0], self.b.shape[1], NULL), depth, &self.centres[0], first,
                min(STRIP, n - first), self.packed,
            )


@cython.final
cdef class ScatterTiles(Loop):
    cdef const Bytes* routines
    cdef uint8_t[:, ::1] a
    cdef Packed b
    cdef const double[:, ::1] left, right
    cdef float[:, ::1] out
    cdef bint lower
    cdef int32_t[:, :, ::1] sums

    cdef void process(self, Py_ssize_t tile, int thread) noexcept nogil:
        cdef Py_ssize_t m = self.out.shape[0], n = self.out.shape[1], across = ceil_div(n, STRIP), i
        cdef Py_ssize_t top = tile // across * BAND, rows = min(BAND, m - top)
        cdef Py_ssize_t first = tile % across * STRIP, columns = min(STRIP, n - first)
        cdef Py_ssize_t reach = top + 1 - first if self.lower else columns
        if reach + rows <= 1:
            return
        self.routines.multiply(
            block(&self.a[top, 0], self.a.shape[1], NULL), rows, self.b, first, columns, reach,
            block(&self.sums[thread, 0, 0], SUMS_STRIDE, NULL), nothing_upcoming(),
        )
        for i in range(top, top + rows):
            self.routines.add_scatter_row(
                &self.sums[thread, i - top, 0], min(columns, reach + i - top),
                RankOne(self.left[0, i], &self.right[0, first]),
                RankOne(self.left[1, i], &self.right[1, first]),
                RankOne(self.left[2, i], &self.right[2, first]), &self.out[i, first],
            )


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
    n_threads = threads_for(0.25 * m * n * depth, n_threads)

    cdef uint8_t[::1] room = room_with_runs(depth, n)
    cdef ScatterStrips strips = ScatterStrips()
    strips.a, strips.b, strips.centres = a, b, centres
    strips.transposed = empty_codes(m, depth)
    strips.packed, strips.n = packed_with_runs(room, depth, n), n
    strips.run(ceil_div(max(m, n), STRIP), n_threads)

    cdef ScatterTiles tiles = ScatterTiles()
    tiles.routines = byte_routines()
    tiles.a, tiles.b = strips.transposed, strips.packed
    tiles.left, tiles.right = left, right
    tiles.out = out
    tiles.lower = lower
    tiles.sums = room_for_sums(n_threads, m)
    tiles.run(ceil_div(m, BAND) * ceil_div(n, STRIP), n_threads)
