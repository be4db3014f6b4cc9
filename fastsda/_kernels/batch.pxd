cimport cython
from libc.stdint cimport int32_t, int64_t

from fastsda._kernels.counter_random cimport Key
from fastsda._kernels.routines cimport Sparse


@cython.final
cdef class Entries:
    cdef float[::1] values, column_values
    cdef int32_t[::1] indices, starts, column_rows, column_starts, columns
    cdef int32_t[::1] places  # for each column of the matrix, where its next entry goes
    cdef Py_ssize_t size, n_columns

    cdef void list_by_column(self, Py_ssize_t n_rows) noexcept nogil
    cdef Sparse by_row(self) noexcept nogil
    cdef Sparse by_column(self) noexcept nogil
    cdef (Py_ssize_t, Py_ssize_t) column_span(self, Py_ssize_t j) noexcept nogil


@cython.final
cdef class MaskedBatch:
    cdef Entries survivors, decoded_targets, other_targets
    cdef tuple chunk  # keeps alive what `inputs` and `targets` point into
    cdef Sparse inputs, targets
    cdef const int64_t[::1] row_ids
    cdef Key key
    cdef unsigned char[::1] is_decoded

    cdef Py_ssize_t sample_columns(
        self, Py_ssize_t first_row, const float* inclusion, int32_t* decoded
    ) noexcept nogil
    cdef void draw_mask(self, Py_ssize_t first_row, Py_ssize_t n_rows, float noise) noexcept nogil
    cdef void split_targets(self, Py_ssize_t first_row, Py_ssize_t n_rows, float step) noexcept nogil
