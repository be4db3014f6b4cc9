from libc.stdint cimport uint32_t

from fastsda._kernels.stages cimport Buffer, ColumnSet, Dictionary, Emoticon, Fold, Markup, Seed, Span
from fastsda._kernels.threads cimport Loop


cdef Seed hash_seed() noexcept nogil


cdef class TextNormalizer:
    cdef object alphabet
    cdef Fold* folds
    cdef Emoticon* emoticons
    cdef size_t n_emoticons
    cdef uint32_t last_break
    cdef Markup markup
    cdef const uint32_t[::1] values

    cdef int learn(self, characters) except -1
    cdef int read_with_python(self, text, Buffer* folded) except -1
    cdef int read(self, Span text, Buffer* folded) except -1 nogil
    cdef int fill(self, Dictionary* dictionary, words) except -1


# One thread's scratch space.
ctypedef struct Workspace:
    Buffer folded, spare
    ColumnSet columns
    char[128] gap  # keeps two threads off one cache line


cdef class Job(Loop):
    cdef Workspace* workspaces
    cdef int n_threads
    cdef object error  # that a step raised, on any thread

    cdef int open_workspaces(self, int n_threads, Py_ssize_t n_columns) except -1
    cdef int step(self, Py_ssize_t item, Workspace* workspace) except -1 nogil
    cdef void take_steps(self, Workspace* workspace) noexcept
    cdef int finish(self, Py_ssize_t n_items, Py_ssize_t size) except -1
