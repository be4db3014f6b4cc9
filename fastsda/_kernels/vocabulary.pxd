from fastsda._kernels.reading cimport Workspace, TextNormalizer
from fastsda._kernels.stages cimport Span, Terms
from fastsda._kernels.threads cimport Interrupt


cdef class Vocabulary:
    cdef TextNormalizer normalizer
    cdef Terms terms
    cdef readonly Py_ssize_t n_terms

    cdef int find(self, Span text, Workspace* workspace, Interrupt* interrupt) except -1 nogil
