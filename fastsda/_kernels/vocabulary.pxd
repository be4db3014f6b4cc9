from cpython.object cimport PyObject

from fastsda._kernels.reading cimport Desk, Reader
from fastsda._kernels.stages cimport Terms
from fastsda._kernels.threads cimport Watch


cdef class Vocabulary:
    cdef Reader reader
    cdef Terms terms
    cdef readonly Py_ssize_t n_terms

    cdef Py_ssize_t find(self, PyObject* text, Desk* desk, Watch* watch) except -1 nogil
