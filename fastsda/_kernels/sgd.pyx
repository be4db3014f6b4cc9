"""Stochastic gradient descent on one denoising autoencoder (Glorot et al. 2011, section 3.3).

For a batch of targets X and their corrupted inputs N, with a row for each document, a step computes

    H = max(0, N U + b)             the hidden layer
    Z = H W' + c                    the outputs, before the decoder's activation
    L = loss(Z, X) + l1 sum(H)      summed over the batch

    G = dloss / dZ
    D = (G W + l1) * (H > 0)        the gradient before the rectifier

    U += s N' D     b += s sum(D)     W += s G' H     c += s sum(G)     where s = -rate / batch_size.

The encoder U and the decoder W both have a column for each hidden unit. There are two kinds of layer:

               N                             loss, for one cell        G
    masked     the input, entries dropped    w softplus(z) - x z       w sigmoid(z) - x
    Gaussian   max(0, below + std * normal)  (softplus(z) - x)^2       2 (softplus(z) - x) sigmoid(z)

A Gaussian layer's X is max(0, below). In a masked layer w is 1, unless columns are sampled: then a column
is decoded with probability p and has w = 1 / p, and the others have w = 0, so the gradient is unbiased.

A step has three parallel parts: H, by units; Z and G, by output columns; D and the updates, by units.
No two threads add to one number, so the result does not depend on how many there are. G and D are stored
times s, which makes every update an addition. With `quantizes`, the products with W and G are in bytes.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from fastsda._kernels.batch cimport Entries, MaskedBatch
from fastsda._kernels.byte_routines cimport MAX_DEPTH, STRIP
from fastsda._kernels.counter_random cimport Key, normal, subkey
from fastsda._kernels.machine cimport descent_routines, linear_routines
from fastsda._kernels.quantized_decoder cimport QUANTIZED_COLUMNS, QuantizedDecoder
from fastsda._kernels.routines cimport IDENTITY, RECTIFIER, Block, Descent, Epilogue, Linear, Upcoming, block
from fastsda._kernels.threads cimport Loop, ceil_div, even_chunk, start_polling, threads_for

import numpy as np

from fastsda._kernels.arrays import aligned_zeros
from fastsda._kernels.checks import check_autoencoder, check_chunk, check_shape
from fastsda._kernels.arrays import Compressed

cdef enum:
    LINE = 16  # floats in a cache line
    UNITS = STRIP  # in one thread's slice of the hidden layer
    COLUMNS = 48  # weight rows worked on at once: with UNITS, a block that stays in cache

cdef enum Part:
    CORRUPT
    ENCODE
    DECODE
    UPDATE


cdef Py_ssize_t padded(Py_ssize_t width) noexcept nogil:
    """An odd number of cache lines, so that the rows of a matrix spread over the whole cache."""
    return (ceil_div(width, LINE) | 1) * LINE


cdef inline Block rows_of(float[:, ::1] matrix, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return block(&matrix[row, column], matrix.shape[1], NULL)


cdef class CpuTrainer(Loop):
    """The weights, which are updated in place, and the parts of a step that both kinds of layer share."""

    cdef float[:, ::1] encoder, decoder
    cdef float[::1] hidden_bias, output_bias
    cdef Py_ssize_t n_hidden, n_outputs, batch_size
    cdef float l1
    cdef int n_threads
    cdef const Linear* linear
    cdef const Descent* descent
    cdef QuantizedDecoder quantized  # or None
    cdef Py_ssize_t block_columns

    # The batch in hand.
    cdef Part part
    cdef Py_ssize_t n_rows, n_decoded
    cdef float step
    cdef int32_t[::1] decoded  # the output columns that this step rebuilds
    cdef float[:, ::1] hidden, hidden_by_unit, hidden_gradient
    cdef float[:, ::1] gradient  # a row for each decoded column
    cdef double[::1] column_losses, slice_losses

    def __init__(
        self, tuple weights, *, Py_ssize_t batch_size, float l1, int n_threads, bint quantizes=False
    ):
        self.encoder, self.hidden_bias, self.decoder, self.output_bias = weights
        check_autoencoder(weights, batch_size)
        self.n_outputs = self.decoder.shape[0]
        self.n_hidden = self.decoder.shape[1]
        self.batch_size = batch_size
        self.l1 = l1
        self.n_threads = threads_for(0.1 * batch_size * self.n_outputs * self.n_hidden, n_threads)
        self.linear = linear_routines(sizeof(float))
        self.descent = descent_routines()
        if quantizes and batch_size <= MAX_DEPTH:
            self.quantized = QuantizedDecoder(self.n_outputs, self.n_hidden, batch_size)
        self.block_columns = COLUMNS if self.quantized is None else QUANTIZED_COLUMNS
        self.decoded = np.arange(self.n_outputs, dtype=np.int32)
        self.n_decoded = self.n_outputs
        self.hidden = aligned_zeros(batch_size, padded(self.n_hidden))
        self.hidden_gradient = aligned_zeros(batch_size, padded(self.n_hidden))
        self.hidden_by_unit = aligned_zeros(self.n_hidden, padded(batch_size))
        self.gradient = aligned_zeros(self.n_outputs, padded(batch_size))
        self.column_losses = np.zeros(self.n_outputs)
        self.slice_losses = np.zeros(ceil_div(self.n_hidden, UNITS))

    cdef int prepare(self, Py_ssize_t first_row) except -1 nogil:
        """Corrupt the batch that starts at this row, and choose the columns to decode."""

    cdef void corrupt(self, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        """Corrupt some of the inputs, for a layer whose `prepare` shares that out."""

    cdef void encode(self, Py_ssize_t first, Py_ssize_t units) noexcept nogil:
        """Fill a slice of the hidden layer."""

    cdef double column_loss(self, Py_ssize_t j, float* z) noexcept nogil:
        """Replace the pre-activations of output column j by their gradient, and return their loss."""

    cdef double pass_back_undecoded(self, Py_ssize_t first, Py_ssize_t units) noexcept nogil:
        """Handle the part of the loss that lies outside the decoded columns, and return it."""
        return 0

    cdef void update_encoder(self, Py_ssize_t first, Py_ssize_t units) noexcept nogil:
        """Add the hidden layer's gradient to a slice of the encoder."""

    cdef int share_part(self, Part part, Py_ssize_t n_slices, Py_ssize_t chunk=1) except -1 nogil:
        self.part = part
        return self.share(n_slices, self.n_threads, chunk)

    cdef void process(self, Py_ssize_t number, int thread) noexcept nogil:
        cdef Py_ssize_t first = number * UNITS, units = min(UNITS, self.n_hidden - first)
        if self.part == CORRUPT:
            self.corrupt(number * LINE, min(LINE, self.n_outputs - number * LINE))
        elif self.part == ENCODE:
            self.encode(first, units)
            self.lay_out_hidden(first, units)
        elif self.part == DECODE:
            first = number * self.block_columns
            self.decode(first, min(self.block_columns, self.n_decoded - first))
        else:
            self.slice_losses[number] = self.update(first, units)

    cdef double descend(self, Py_ssize_t n_rows, float rate) except? -1 nogil:
        """Take a step for each batch, and return the rows' summed loss."""
        cdef Py_ssize_t batch, position
        cdef double loss = 0
        self.interrupt = start_polling()
        for batch in range(ceil_div(n_rows, self.batch_size)):
            self.n_rows = min(self.batch_size, n_rows - batch * self.batch_size)
            # A short last batch takes a short step: its few rows count no more than any others.
            self.step = -rate / self.batch_size
            if self.quantized is not None:
                self.quantized.n_rows = self.n_rows
            self.prepare(batch * self.batch_size)
            self.share_part(ENCODE, ceil_div(self.n_hidden, UNITS))
            self.share_part(DECODE, ceil_div(self.n_decoded, self.block_columns))
            self.share_part(UPDATE, ceil_div(self.n_hidden, UNITS))
            for position in range(self.n_decoded):
                loss += self.column_losses[position]
            for position in range(self.slice_losses.shape[0]):
                loss += self.slice_losses[position]
        return loss

    cdef void lay_out_hidden(self, Py_ssize_t first, Py_ssize_t units) noexcept nogil:
        cdef Py_ssize_t i, unit, stride = self.hidden.shape[1]
        cdef const float* source
        cdef float* target
        for unit in range(first, first + units):
            source = &self.hidden[0, unit]
            target = &self.hidden_by_unit[unit, 0]
            for i in range(self.n_rows):
                target[i] = source[i * stride]
        if self.quantized is not None:
            self.quantized.quantize_hidden(
                rows_of(self.hidden, 0, first), rows_of(self.hidden_by_unit, first, 0), first, units
            )

    cdef inline Block decoder_rows(self, Py_ssize_t position, Py_ssize_t unit) noexcept nogil:
        return block(&self.decoder[0, 0] + unit, self.n_hidden, &self.decoded[0] + position)

    cdef void decode(self, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t i, position, width = ceil_div(self.n_rows, LINE) * LINE
        cdef float total
        for position in range(first, first + count):
            for i in range(width):
                self.gradient[position, i] = self.output_bias[self.decoded[position]]
        if self.quantized is None:
            self.decode_in_floats(first, count, width)
        else:
            self.quantized.decode(self.decoder_rows(first, 0), count, rows_of(self.gradient, first, 0))
        for position in range(first, first + count):
            self.column_losses[position] = self.column_loss(
                self.decoded[position], &self.gradient[position, 0]
            )
            total = 0
            for i in range(self.n_rows):
                total += self.gradient[position, i]
            self.output_bias[self.decoded[position]] += total
        if self.quantized is not None:
            self.quantized.quantize_gradient(rows_of(self.gradient, first, 0), first, count)

    cdef void decode_in_floats(self, Py_ssize_t first, Py_ssize_t count, Py_ssize_t width) noexcept nogil:
        cdef Py_ssize_t piece, unit, ahead
        for piece in range(ceil_div(self.n_hidden, UNITS)):
            unit = piece * UNITS
            ahead = count * (unit + UNITS < self.n_hidden)
            self.descent.product(
                count, width, min(UNITS, self.n_hidden - unit), self.decoder_rows(first, unit), 1,
                rows_of(self.hidden_by_unit, unit, 0), rows_of(self.gradient, first, 0),
                Upcoming(self.decoder_rows(first, unit + UNITS), ahead, UNITS),
            )

    cdef double update(self, Py_ssize_t first, Py_ssize_t units) noexcept nogil:
        """Update a slice of all the weights, and return its share of the loss."""
        cdef Py_ssize_t i, piece, position, count, ahead, stride = self.gradient.shape[1]
        for i in range(self.n_rows):
            memset(&self.hidden_gradient[i, first], 0, units * sizeof(float))
        cdef double loss = self.pass_back_undecoded(first, units)

        # Each block of the decoder is read for H's gradient, then updated while still in cache.
        for piece in range(ceil_div(self.n_decoded, self.block_columns)):
            position = piece * self.block_columns
            count = min(self.block_columns, self.n_decoded - position)
            ahead = min(self.block_columns, self.n_decoded - position - count)
            if self.quantized is not None:
                self.quantized.update(
                    self.decoder_rows(position, first), position, count, first, units,
                    rows_of(self.hidden_gradient, 0, first), ahead,
                )
                continue
            self.descent.product(
                self.n_rows, units, count, block(&self.gradient[position, 0], 1, NULL), stride,
                self.decoder_rows(position, first), rows_of(self.hidden_gradient, 0, first),
                Upcoming(self.decoder_rows(position + count, first), ahead // 2, units),
            )
            self.descent.product(
                count, units, self.n_rows, rows_of(self.gradient, position, 0), 1,
                rows_of(self.hidden, 0, first), self.decoder_rows(position, first),
                Upcoming(self.decoder_rows(position + count + ahead // 2, first), ahead - ahead // 2, units),
            )
        loss += self.l1 * self.pass_rectifier(first, units)
        self.update_encoder(first, units)
        return loss

    cdef double pass_rectifier(self, Py_ssize_t first, Py_ssize_t units) noexcept nogil:
        """Add the penalty's gradient, silence the inactive units, update the bias; return H's sum."""
        cdef float activity[UNITS]
        cdef float change[UNITS]
        cdef float penalty = self.step * self.l1
        cdef float* gradient
        cdef const float* hidden
        cdef double total = 0
        cdef Py_ssize_t i, unit
        memset(activity, 0, sizeof(activity))
        memset(change, 0, sizeof(change))
        for i in range(self.n_rows):
            hidden = &self.hidden[i, first]
            gradient = &self.hidden_gradient[i, first]
            for unit in range(units):
                gradient[unit] = (gradient[unit] + penalty) * <float> (hidden[unit] > 0)
                change[unit] += gradient[unit]
                activity[unit] += hidden[unit]
        for unit in range(units):
            self.hidden_bias[first + unit] += change[unit]
            total += activity[unit]
        return total


@cython.final
cdef class CpuMaskedTrainer(CpuTrainer):
    """The first layer: masked sparse input, a sigmoid decoder and the cross-entropy.

    `inclusion`, if given, is each column's p. The x z term is sparse, so it is exact in every column.
    """

    cdef float noise
    cdef const float[::1] inclusion
    cdef MaskedBatch batch
    cdef double bias_loss

    def __init__(self, tuple weights, *, float noise, const float[::1] inclusion, **settings):
        super().__init__(weights, **settings)
        check_shape("the inclusion probabilities", inclusion, self.n_outputs)
        self.noise = noise
        self.inclusion = inclusion

    def train(self, inputs, targets, const int64_t[::1] row_ids, Key key, float rate):
        """Step through sparse rows, and return their summed loss."""
        cdef double loss
        inputs = Compressed(inputs, np.float32)
        targets = Compressed(targets, np.float32)
        check_chunk(inputs, targets, row_ids, self.encoder, self.decoder)
        self.batch = MaskedBatch(inputs, targets, row_ids, key, self.batch_size)
        with nogil:
            loss = self.descend(row_ids.shape[0], rate)
        return loss

    cdef int prepare(self, Py_ssize_t first_row) except -1 nogil:
        if self.inclusion is not None:
            self.n_decoded = self.batch.sample_columns(first_row, &self.inclusion[0], &self.decoded[0])
        self.batch.draw_mask(first_row, self.n_rows, self.noise)
        self.batch.split_targets(first_row, self.n_rows, self.step)
        self.update_undecoded_bias(self.batch.other_targets)
        return 0

    cdef void update_undecoded_bias(self, Entries others) noexcept nogil:
        cdef Py_ssize_t entry
        self.bias_loss = 0
        for entry in range(others.size):
            self.bias_loss += others.values[entry] * self.output_bias[others.indices[entry]]
        for entry in range(others.size):
            self.output_bias[others.indices[entry]] += others.values[entry]

    cdef void encode(self, Py_ssize_t first, Py_ssize_t units) noexcept nogil:
        self.linear.sparse_product(
            self.batch.survivors.by_row(), self.n_rows, rows_of(self.encoder, 0, first), units,
            &self.hidden_bias[first], RECTIFIER, rows_of(self.hidden, 0, first),
        )

    cdef double column_loss(self, Py_ssize_t j, float* z) noexcept nogil:
        cdef float weight = 1 if self.inclusion is None else 1 / self.inclusion[j]
        cdef const float* targets = &self.batch.decoded_targets.column_values[0]
        cdef const int32_t* rows = &self.batch.decoded_targets.column_rows[0]
        cdef Py_ssize_t entry, begin, end
        cdef double loss = 0
        begin, end = self.batch.decoded_targets.column_span(j)
        for entry in range(begin, end):
            loss -= targets[entry] * z[rows[entry]]
        loss += weight * self.descent.softplus_loss(z, self.n_rows, self.step * weight)
        for entry in range(begin, end):
            z[rows[entry]] -= self.step * targets[entry]
        return loss

    cdef double pass_back_undecoded(self, Py_ssize_t first, Py_ssize_t units) noexcept nogil:
        if self.batch.other_targets.size == 0:
            return 0
        self.linear.sparse_product(
            self.batch.other_targets.by_row(), self.n_rows, rows_of(self.decoder, 0, first), units, NULL,
            IDENTITY, rows_of(self.hidden_gradient, 0, first),
        )
        self.add_by_column(self.batch.other_targets, self.hidden, self.decoder, first, units)

        # The sum of x z over these columns is H times the gradient just found, plus the biases' part.
        cdef float products[UNITS]
        cdef double total = self.bias_loss if first == 0 else 0
        cdef Py_ssize_t i, unit
        memset(products, 0, sizeof(products))
        for i in range(self.n_rows):
            for unit in range(units):
                products[unit] += self.hidden[i, first + unit] * self.hidden_gradient[i, first + unit]
        for unit in range(units):
            total += products[unit]
        return total / self.step

    cdef void update_encoder(self, Py_ssize_t first, Py_ssize_t units) noexcept nogil:
        self.add_by_column(self.batch.survivors, self.hidden_gradient, self.encoder, first, units)

    cdef void add_by_column(
        self, Entries entries, float[:, ::1] rows, float[:, ::1] weights, Py_ssize_t first, Py_ssize_t units
    ) noexcept nogil:
        """weights += entries' rows, touching once each weight row that has an entry, and no other."""
        self.linear.sparse_product(
            entries.by_column(), entries.n_columns, rows_of(rows, 0, first), units, NULL, IDENTITY,
            block(&weights[0, first], self.n_hidden, &entries.columns[0]),
        )


@cython.final
cdef class CpuGaussianTrainer(CpuTrainer):
    """An upper layer: Gaussian noise before the rectifier below, a softplus decoder and squared error."""

    cdef float std
    cdef float[:, ::1] noisy, targets  # a row for each input unit
    cdef const float[:, ::1] below
    cdef const int64_t* row_ids
    cdef Py_ssize_t first_row
    cdef Key key

    def __init__(self, tuple weights, *, float std, **settings):
        super().__init__(weights, **settings)
        self.std = std
        self.noisy = aligned_zeros(self.n_outputs, padded(self.batch_size))
        self.targets = aligned_zeros(self.n_outputs, padded(self.batch_size))

    def train(self, const float[:, ::1] below, targets, const int64_t[::1] row_ids, Key key, float rate):
        """Step through the pre-activations of the layer below, and return the rows' summed loss."""
        cdef double loss
        check_chunk(below, below, row_ids, self.encoder, self.decoder)
        self.below = below
        self.row_ids = &row_ids[0]
        self.key = key
        with nogil:
            loss = self.descend(row_ids.shape[0], rate)
        return loss

    cdef int prepare(self, Py_ssize_t first_row) except -1 nogil:
        cdef Py_ssize_t n_lines = ceil_div(self.n_outputs, LINE)
        self.first_row = first_row
        return self.share_part(CORRUPT, n_lines, even_chunk(n_lines, self.n_threads))

    cdef void corrupt(self, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t i, j
        cdef float clean
        cdef Key key
        for i in range(self.n_rows):
            key = subkey(self.key, self.row_ids[self.first_row + i])
            for j in range(first, first + count):
                clean = self.below[self.first_row + i, j]
                self.targets[j, i] = max(clean, 0)
                self.noisy[j, i] = max(clean + self.std * normal(subkey(key, j)), 0)

    cdef Upcoming encoder_after(self, Py_ssize_t row, Py_ssize_t first, Py_ssize_t units) noexcept nogil:
        return Upcoming(
            block(&self.encoder[row, first] + COLUMNS * self.n_hidden, self.n_hidden, NULL),
            max(0, min(COLUMNS, self.n_outputs - row - COLUMNS)), units,
        )

    cdef void encode(self, Py_ssize_t first, Py_ssize_t units) noexcept nogil:
        cdef Epilogue rectify = Epilogue(NULL, NULL, NULL, NULL, RECTIFIER)
        cdef Py_ssize_t i, piece, row
        for i in range(self.n_rows):
            memcpy(&self.hidden[i, first], &self.hidden_bias[first], units * sizeof(float))
        for piece in range(ceil_div(self.n_outputs, COLUMNS)):
            row = piece * COLUMNS
            self.descent.product(
                self.n_rows, units, min(COLUMNS, self.n_outputs - row), block(&self.noisy[row, 0], 1, NULL),
                self.noisy.shape[1], rows_of(self.encoder, row, first), rows_of(self.hidden, 0, first),
                self.encoder_after(row, first, units),
            )
        for i in range(self.n_rows):
            self.linear.finish(&self.hidden[i, first], units, rectify)

    cdef double column_loss(self, Py_ssize_t j, float* z) noexcept nogil:
        return self.descent.squared_loss(z, &self.targets[j, 0], self.n_rows, self.step)

    cdef void update_encoder(self, Py_ssize_t first, Py_ssize_t units) noexcept nogil:
        cdef Py_ssize_t piece, row
        for piece in range(ceil_div(self.n_outputs, COLUMNS)):
            row = piece * COLUMNS
            self.descent.product(
                min(COLUMNS, self.n_outputs - row), units, self.n_rows, rows_of(self.noisy, row, 0), 1,
                rows_of(self.hidden_gradient, 0, first), rows_of(self.encoder, row, first),
                self.encoder_after(row, first, units),
            )
