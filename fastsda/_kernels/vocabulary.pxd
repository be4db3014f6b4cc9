from fastsda._kernels.reading cimport Desk, Reader
from fastsda._kernels.stages cimport Span, Terms
from fastsda._kernels.threads cimport Watch


cdef class Vocabulary:
    cdef Reader reader
    cdef Terms terms
    cdef readonly Py_ssize_t n_terms

    cdef int find(self, Span text, Desk* desk, Watch* watch) except -1 nogil
