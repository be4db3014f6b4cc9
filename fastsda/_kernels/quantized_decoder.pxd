cimport cython
from libc.stdint cimport int32_t, uint8_t

from fastsda._kernels.byte_routines cimport Bytes, Quantized
from fastsda._kernels.routines cimport Block, Upcoming

cdef enum:
    QUANTIZED_COLUMNS = 192  # weight rows worked on at once


@cython.final
cdef class Slices:
    cdef uint8_t[:, ::1] bytes
    cdef float[:, ::1] steps
    cdef int32_t[:, ::1] offsets

    cdef Quantized get(self, Py_ssize_t first_unit, Py_ssize_t depth, Py_ssize_t width) noexcept nogil


@cython.final
cdef class QuantizedDecoder:
    cdef const Bytes* routines
    cdef Py_ssize_t n_hidden, n_rows
    cdef Slices hidden, hidden_by_unit
    cdef uint8_t[:, ::1] gradient, gradient_by_row
    cdef float[::1] gradient_steps, gradient_by_row_steps

    cdef void quantize_hidden(
        self, Block hidden, Block hidden_by_unit, Py_ssize_t first, Py_ssize_t units
    ) noexcept nogil
    cdef void decode(self, Block weights, Py_ssize_t count, Block outputs) noexcept nogil
    cdef void quantize_gradient(self, Block gradient, Py_ssize_t position, Py_ssize_t count) noexcept nogil
    cdef void update(
        self, Block weights, Py_ssize_t position, Py_ssize_t count, Py_ssize_t first, Py_ssize_t units,
        Block hidden_gradient, Py_ssize_t n_ahead,
    ) noexcept nogil
    cdef void add_product(
        self, Block codes, const float* steps, Py_ssize_t n_rows, Quantized b, Py_ssize_t width, Block out,
        Upcoming upcoming,
    ) noexcept nogil
