from libc.stdint cimport int64_t

from fastsda._kernels.stages cimport Span


cdef class Texts:
    cdef Span* spans
    cdef tuple owners
    cdef readonly Py_ssize_t n_characters
    cdef Py_ssize_t count

    cdef int open(self, Py_ssize_t count, tuple owners) except -1
    cdef Texts measured(self)
    cdef Texts take(self, const int64_t[:] rows)
    cdef Span item(self, Py_ssize_t row) noexcept nogil
