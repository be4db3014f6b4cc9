"""The decoder's three products in a step of `sgd`, in bytes: H W', G W and G' H.

A step is far smaller than a byte's spacing, so W stays in float32, and each block of it is quantised afresh
while it is in cache. Most of G is far smaller than its peaks and has one sign, and rounding to the nearest
would drop all that. So G is dithered, which adds a little noise to the gradient and no bias.

A slice of the hidden layer is a strip wide. A block of W always has a list of rows.
"""

cimport cython

from fastsda._kernels.byte_routines cimport STRIP, Unquantized, packed, packed_size
from fastsda._kernels.machine cimport byte_routines
from fastsda._kernels.routines cimport block, on_a_line
from fastsda._kernels.threads cimport ceil_div

import numpy as np

from fastsda._kernels.arrays import empty_codes

cdef enum:
    BAND = 24  # rows whose sums stay in the first-level cache
    STRIDE = STRIP + 64
    LINE = 16  # floats in a cache line


cdef inline float* row_of(Block rows, Py_ssize_t i) noexcept nogil:
    return <float*> rows.data + (i if rows.rows == NULL else rows.rows[i]) * rows.stride


cdef inline Block from_row(Block rows, Py_ssize_t i, Py_ssize_t column) noexcept nogil:
    if rows.rows == NULL:
        return block(row_of(rows, i) + column, rows.stride, NULL)
    return block(<float*> rows.data + column, rows.stride, rows.rows + i)


@cython.final
cdef class Slices:
    """A right operand for each slice of the hidden layer."""

    def __cinit__(self, Py_ssize_t n_hidden, Py_ssize_t depth, Py_ssize_t width):
        n_slices = ceil_div(n_hidden, STRIP)
        self.bytes = empty_codes(n_slices, packed_size(depth, width))
        self.steps = np.empty((n_slices, width), np.float32)
        self.offsets = np.empty((n_slices, width), np.int32)

    cdef Quantized get(self, Py_ssize_t first_unit, Py_ssize_t depth, Py_ssize_t width) noexcept nogil:
        cdef Py_ssize_t number = first_unit // STRIP
        return Quantized(
            packed(&self.bytes[number, 0], depth, width), &self.steps[number, 0], &self.offsets[number, 0]
        )


@cython.final
cdef class QuantizedDecoder:
    """The quantised H and G of the batch in hand, whose `n_rows` the caller sets."""

    def __cinit__(self, Py_ssize_t n_outputs, Py_ssize_t n_hidden, Py_ssize_t batch_size):
        n_block_rows = ceil_div(n_outputs, QUANTIZED_COLUMNS) * batch_size
        self.routines = byte_routines()
        self.n_hidden = n_hidden
        self.hidden = Slices(n_hidden, batch_size, STRIP)
        self.hidden_by_unit = Slices(n_hidden, STRIP, batch_size)
        self.gradient = empty_codes(n_outputs, batch_size)
        self.gradient_steps = np.empty(n_outputs, np.float32)
        self.gradient_by_row = empty_codes(n_block_rows, QUANTIZED_COLUMNS)
        self.gradient_by_row_steps = np.empty(n_block_rows, np.float32)

    cdef void quantize_hidden(
        self, Block hidden, Block hidden_by_unit, Py_ssize_t first, Py_ssize_t units
    ) noexcept nogil:
        """Both blocks start at the slice's first unit."""
        cdef Py_ssize_t strip, n_rows = self.n_rows
        self.routines.quantize_columns(
            Unquantized(hidden, n_rows, NULL, NULL, False), 0, units, self.hidden.get(first, n_rows, units)
        )
        for strip in range(ceil_div(n_rows, STRIP)):
            self.routines.quantize_columns(
                Unquantized(hidden_by_unit, units, NULL, NULL, False), strip * STRIP,
                min(STRIP, n_rows - strip * STRIP), self.hidden_by_unit.get(first, units, n_rows),
            )

    cdef void decode(self, Block weights, Py_ssize_t count, Block outputs) noexcept nogil:
        """outputs += W H', for some rows of W."""
        cdef uint8_t codes[BAND * STRIDE]
        cdef float steps[BAND]
        cdef Py_ssize_t band, top, rows, piece, first, units, rest, i
        cdef Upcoming upcoming
        for band in range(ceil_div(count, BAND)):
            top = band * BAND
            rows = min(BAND, count - top)
            for piece in range(ceil_div(self.n_hidden, STRIP)):
                first = piece * STRIP
                units = min(STRIP, self.n_hidden - first)
                for i in range(rows):
                    steps[i] = self.routines.quantize_row(
                        row_of(weights, top + i) + first, units, False, codes + i * STRIDE
                    )
                if first + units < self.n_hidden:
                    upcoming = Upcoming(from_row(weights, top, first + units), rows, STRIP)
                else:
                    rest = count - top - rows
                    upcoming = Upcoming(from_row(weights, top + rows, 0), min(BAND, rest), STRIP)
                self.add_product(
                    block(codes, STRIDE, NULL), steps, rows,
                    self.hidden_by_unit.get(first, units, self.n_rows),
                    self.n_rows, from_row(outputs, top, 0), upcoming,
                )

    cdef void quantize_gradient(self, Block gradient, Py_ssize_t position, Py_ssize_t count) noexcept nogil:
        """For one block of decoded columns, by column and by row."""
        cdef float by_row[QUANTIZED_COLUMNS]
        cdef Py_ssize_t i, j, top = position // QUANTIZED_COLUMNS * self.n_rows
        for j in range(count):
            self.gradient_steps[position + j] = self.routines.quantize_row(
                row_of(gradient, j), self.n_rows, True, &self.gradient[position + j, 0]
            )
        for i in range(self.n_rows):
            for j in range(count):
                by_row[j] = (<float*> gradient.data)[j * gradient.stride + i]
            self.gradient_by_row_steps[top + i] = self.routines.quantize_row(
                by_row, count, True, &self.gradient_by_row[top + i, 0]
            )

    cdef void update(
        self, Block weights, Py_ssize_t position, Py_ssize_t count, Py_ssize_t first, Py_ssize_t units,
        Block hidden_gradient, Py_ssize_t n_ahead,
    ) noexcept nogil:
        """hidden_gradient += G W and then W += G' H, for a slice of one block. `n_ahead` rows come next."""
        cdef uint8_t bytes[QUANTIZED_COLUMNS * STRIP + 64]
        cdef float steps[STRIP]
        cdef int32_t offsets[STRIP]
        cdef Quantized quantized = Quantized(packed(on_a_line(bytes), count, units), &steps[0], &offsets[0])
        cdef Py_ssize_t top = position // QUANTIZED_COLUMNS * self.n_rows, half = n_ahead // 2
        self.routines.quantize_columns(Unquantized(weights, count, NULL, NULL, False), 0, units, quantized)
        self.add_product(
            block(&self.gradient_by_row[top, 0], self.gradient_by_row.shape[1], NULL),
            &self.gradient_by_row_steps[top], self.n_rows, quantized, units, hidden_gradient,
            Upcoming(from_row(weights, count, 0), half, units),
        )
        self.add_product(
            block(&self.gradient[position, 0], self.gradient.shape[1], NULL), &self.gradient_steps[position],
            count, self.hidden.get(first, self.n_rows, units), units, weights,
            Upcoming(from_row(weights, count + half, 0), n_ahead - half, units),
        )

    cdef void add_product(
        self, Block codes, const float* steps, Py_ssize_t n_rows, Quantized b, Py_ssize_t width, Block out,
        Upcoming upcoming,
    ) noexcept nogil:
        cdef int32_t room[BAND * (STRIP + LINE) + LINE]
        cdef int32_t* sums = <int32_t*> on_a_line(room)
        cdef Py_ssize_t across = ceil_div(width, STRIP), n_tiles = ceil_div(n_rows, BAND) * across
        cdef Py_ssize_t tile, top, first, rows, columns, i, fetched = 0, due
        for tile in range(n_tiles):
            top = tile // across * BAND
            first = tile % across * STRIP
            rows, columns = min(BAND, n_rows - top), min(STRIP, width - first)
            due = upcoming.n_rows * (tile + 1) // n_tiles
            self.routines.multiply(
                block(<uint8_t*> codes.data + top * codes.stride, codes.stride, NULL), rows, b.packed, first,
                columns, columns, block(sums, STRIP + LINE, NULL),
                Upcoming(from_row(upcoming.block, fetched, 0), due - fetched, upcoming.width),
            )
            fetched = due
            for i in range(rows):
                self.routines.add_sums(
                    sums + i * (STRIP + LINE), columns, b.offsets + first, b.steps + first, steps[top + i],
                    row_of(out, top + i) + first,
                )
