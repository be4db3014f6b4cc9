"""The first layer's bookkeeping: which inputs of a batch survive masking, and which targets are decoded."""

cimport cython
from libc.string cimport memset

from fastsda._kernels.counter_random cimport sample_key, subkey, uniform
from fastsda._kernels.routines cimport borrow, compressed

import numpy as np


def sampled_columns(const float[::1] inclusion, Key epoch_key, int64_t first_row_id):
    """The columns that are decoded for the batch that starts with this row."""
    cdef Key key = sample_key(epoch_key, first_row_id)
    cdef int32_t[::1] columns = np.empty(inclusion.shape[0], np.int32)
    cdef Py_ssize_t j, count = 0
    for j in range(inclusion.shape[0]):
        columns[count] = j
        count += uniform(subkey(key, j)) < inclusion[j]
    return np.array(columns[:count])


@cython.final
cdef class Entries:
    """Some non-zeros of a batch, listed by row and by column. Only columns with entries are listed."""

    def __init__(self, matrix, Py_ssize_t batch_size):
        """Make room for the fullest batch of a Compressed matrix."""
        capacity = np.diff(matrix.starts[::batch_size], append=len(matrix.values)).max()
        self.values, self.column_values = np.empty((2, capacity + 1), np.float32)
        self.indices, self.column_rows = np.empty((2, capacity + 1), np.int32)
        self.columns, self.column_starts, self.places = np.zeros((3, matrix.shape[1] + 1), np.int32)
        self.starts = np.zeros(batch_size + 1, np.int32)

    cdef void list_by_column(self, Py_ssize_t n_rows) noexcept nogil:
        cdef Py_ssize_t i, j, entry
        cdef int32_t total = 0, count
        memset(&self.places[0], 0, self.places.shape[0] * sizeof(int32_t))
        for entry in range(self.size):
            self.places[self.indices[entry]] += 1
        self.n_columns = 0
        for j in range(self.places.shape[0] - 1):
            count = self.places[j]
            self.places[j] = total
            self.columns[self.n_columns] = j
            self.column_starts[self.n_columns] = total
            self.n_columns += count > 0
            total += count
        self.column_starts[self.n_columns] = total
        for i in range(n_rows):
            for entry in range(self.starts[i], self.starts[i + 1]):
                j = self.indices[entry]
                self.column_rows[self.places[j]] = i
                self.column_values[self.places[j]] = self.values[entry]
                self.places[j] += 1

    cdef Sparse by_row(self) noexcept nogil:
        return compressed(&self.values[0], &self.indices[0], &self.starts[0])

    cdef Sparse by_column(self) noexcept nogil:
        return compressed(&self.column_values[0], &self.column_rows[0], &self.column_starts[0])

    cdef (Py_ssize_t, Py_ssize_t) column_span(self, Py_ssize_t j) noexcept nogil:
        """Where column j begins and ends in `column_values` and `column_rows`."""
        return self.places[j - 1] if j else 0, self.places[j]


cdef inline void add(Entries entries, int32_t column, float value, bint wanted) noexcept nogil:
    # Written either way: a branch on a coin toss is mispredicted too often.
    entries.indices[entries.size] = column
    entries.values[entries.size] = value
    entries.size += wanted


@cython.final
cdef class MaskedBatch:
    """One batch after another of a chunk of rows. Each method takes the batch's first row in the chunk."""

    def __init__(self, inputs, targets, const int64_t[::1] row_ids, Key key, Py_ssize_t batch_size):
        self.chunk = (inputs, targets)
        self.row_ids = row_ids
        self.key = key
        self.inputs, self.targets = borrow(inputs, sizeof(float)), borrow(targets, sizeof(float))
        self.survivors = Entries(inputs, batch_size)
        self.decoded_targets = Entries(targets, batch_size)
        self.other_targets = Entries(targets, batch_size)
        self.is_decoded = np.ones(targets.shape[1], np.uint8)

    cdef Py_ssize_t sample_columns(
        self, Py_ssize_t first_row, const float* inclusion, int32_t* decoded
    ) noexcept nogil:
        """Draw the columns to decode, list them in `decoded`, and return how many there are."""
        cdef Key key = sample_key(self.key, self.row_ids[first_row])
        cdef Py_ssize_t j, count = 0
        for j in range(self.is_decoded.shape[0]):
            self.is_decoded[j] = uniform(subkey(key, j)) < inclusion[j]
            decoded[count] = j
            count += self.is_decoded[j]
        return count

    cdef void draw_mask(self, Py_ssize_t first_row, Py_ssize_t n_rows, float noise) noexcept nogil:
        cdef const float* values = <const float*> self.inputs.values
        cdef Py_ssize_t i, entry
        cdef int32_t j
        cdef Key key
        self.survivors.size = 0
        for i in range(n_rows):
            key = subkey(self.key, self.row_ids[first_row + i])
            for entry in range(self.inputs.starts[first_row + i], self.inputs.starts[first_row + i + 1]):
                j = self.inputs.indices[entry]
                add(self.survivors, j, values[entry], uniform(subkey(key, j)) >= noise)
            self.survivors.starts[i + 1] = self.survivors.size
        self.survivors.list_by_column(n_rows)

    cdef void split_targets(self, Py_ssize_t first_row, Py_ssize_t n_rows, float step) noexcept nogil:
        """Sort the targets into decoded columns and others. The latter are kept as their gradient, -x."""
        cdef const float* values = <const float*> self.targets.values
        cdef Py_ssize_t i, entry
        cdef int32_t j
        self.decoded_targets.size = self.other_targets.size = 0
        for i in range(n_rows):
            for entry in range(self.targets.starts[first_row + i], self.targets.starts[first_row + i + 1]):
                j = self.targets.indices[entry]
                add(self.decoded_targets, j, values[entry], self.is_decoded[j])
                add(self.other_targets, j, -step * values[entry], not self.is_decoded[j])
            self.decoded_targets.starts[i + 1] = self.decoded_targets.size
            self.other_targets.starts[i + 1] = self.other_targets.size
        self.decoded_targets.list_by_column(n_rows)
        self.other_targets.list_by_column(n_rows)
