"""A sequence of texts that kernels can read without the GIL, wherever they lie."""

from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_GetLength
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from fastsda._kernels cimport stages
from fastsda._kernels.stages cimport allocated

from numbers import Real

import numpy as np


def is_missing(value):
    """None, NaN or pandas' NA."""
    return value is None or type(value).__name__ == "NAType" or (isinstance(value, Real) and value != value)


cdef class Texts:
    """It keeps alive what its texts lie in, whatever happens to the list that they came in.

    A missing value is an empty text. Taking rows and joining copy no text, and an item is a new str.
    """

    def __cinit__(self, texts=()):
        if isinstance(texts, str):
            raise TypeError("Expected a list of texts, not one str. Put it in a list.")
        cdef tuple strings = tuple(texts)
        cdef Py_ssize_t row
        self.open(len(strings), strings)
        for row, text in enumerate(strings):
            if isinstance(text, str):
                self.n_characters += PyUnicode_GetLength(text)  # which also readies an old kind of str
                self.spans[row] = stages.span_of_string(<PyObject*> text)
            elif is_missing(text):
                self.spans[row] = stages.span_of_bytes(<const char*> b"", 0)
            else:
                raise TypeError(f"Row {row} is {text!r:.60}, where a text is needed.")

    def __dealloc__(self):
        free(self.spans)

    cdef int open(self, Py_ssize_t count, tuple owners) except -1:
        """Make room for spans, which the caller must fill."""
        cdef Span* spans = <Span*> allocated(malloc((count + 1) * sizeof(Span)))
        free(self.spans)
        self.spans = spans
        self.count = count
        self.owners = owners
        return 0

    cdef Texts measured(self):
        self.n_characters = 0
        for row in range(self.count):
            self.n_characters += self.spans[row].length
        return self

    cdef Span item(self, Py_ssize_t row) noexcept nogil:
        stages.prefetch_text(self.spans[min(row + 1, self.count - 1)])
        return self.spans[row]

    def __len__(self):
        return self.count

    def __iter__(self):
        for row in range(self.count):
            yield stages.string_of(self.spans[row])

    def __getitem__(self, rows):
        """One text, or those of a slice or of an array of rows."""
        if isinstance(rows, slice):
            return self.take(np.arange(*rows.indices(self.count), dtype=np.int64))
        if isinstance(rows, np.ndarray):
            return self.take(rows.astype(np.int64, casting="same_kind"))
        return stages.string_of(self.spans[<Py_ssize_t> range(self.count)[rows]])

    def __reduce__(self):
        return Texts, (list(self),)

    cdef Texts take(self, const int64_t[:] rows):
        cdef Texts taken = Texts()
        taken.open(rows.shape[0], (self.owners,))
        for position in range(rows.shape[0]):
            if not 0 <= rows[position] < self.count:
                raise IndexError(f"There is no text number {rows[position]}.")
            taken.spans[position] = self.spans[rows[position]]
        return taken.measured()

    @staticmethod
    def join(pieces):
        cdef list parts = list(pieces)
        cdef Texts joined = Texts(), part
        cdef Py_ssize_t row = 0
        joined.open(sum([len(<Texts?> each) for each in parts]), tuple([part.owners for part in parts]))
        for part in parts:
            memcpy(joined.spans + row, part.spans, part.count * sizeof(Span))
            row += part.count
        return joined.measured()
