"""A folded model's scores, from texts or from the rows of their presence matrix."""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport calloc, free

from fastsda._kernels cimport stages
from fastsda._kernels.machine cimport linear_routines
from fastsda._kernels.reading cimport Desk, Job, Texts
from fastsda._kernels.routines cimport Linear
from fastsda._kernels.stages cimport Model, TermEntry, allocated, checked
from fastsda._kernels.threads cimport ceil_div
from fastsda._kernels.vocabulary cimport Vocabulary

import numpy as np

from fastsda._kernels.alignment import aligned_zeros

cdef object empty = np.empty, BOOL = np.dtype(bool)


cdef void* memory_of(array) except? NULL:
    """Of a new array. A typed memoryview would take longer to make than a short text takes to score."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    cdef void* memory = view.buf
    PyBuffer_Release(&view)
    return memory


cdef class Scorer:
    """FoldedScorer explains the arrays, and has kinder words for those that do not fit together."""

    cdef tuple held
    cdef Model model
    cdef Py_ssize_t n_terms

    def __cinit__(
        self,
        const float[::1] term_weights not None,
        const float[:, ::1] coef not None,
        const int32_t[::1] vector_rows not None,
        const float[:, ::1] vectors not None,
        const float[::1] code_mean not None,
        const float[:, ::1] code_coef not None,
        const float[::1] intercept not None,
        const float[::1] empty_scores not None,
    ):
        cdef Py_ssize_t n_terms = coef.shape[0], n_scores = coef.shape[1], rank = vectors.shape[1], term
        if not (
            0 < n_terms == term_weights.shape[0] == vector_rows.shape[0] < 2**31 - 2**12
            and 0 < n_scores == code_coef.shape[1] == intercept.shape[0] == empty_scores.shape[0]
            and rank == code_mean.shape[0] == code_coef.shape[0] < 2**31
        ):
            raise ValueError("The model's arrays do not fit together.")
        self.n_terms = n_terms
        cdef TermEntry* terms = <TermEntry*> allocated(calloc(n_terms, sizeof(TermEntry)))
        self.model.terms = terms
        for term in range(n_terms):
            terms[term] = TermEntry(term_weights[term], coef[term, 0], vector_rows[term])
            if terms[term].vector_row >= vectors.shape[0]:
                raise ValueError(f"Term {term} has a vector that is not there.")

        padded = aligned_zeros(vectors.shape[0], ceil_div(rank, stages.LINE) * stages.LINE)
        padded[:, :rank] = vectors
        self.held = coef, padded, code_mean, code_coef, intercept, empty_scores
        self.model = Model(
            terms, &coef[0, 0], <float*> memory_of(padded), NULL, NULL, &intercept[0], &empty_scores[0],
            n_scores, rank, padded.shape[1],
        )
        if rank:
            self.model.code_mean, self.model.code_coef = &code_mean[0], &code_coef[0, 0]

    def __dealloc__(self):
        free(<void*> self.model.terms)

    def score_texts(self, Vocabulary vocabulary not None, Texts texts not None, int n_threads):
        if vocabulary.n_terms != self.n_terms:
            raise ValueError(f"The vectorizer has {vocabulary.n_terms} terms, and the model {self.n_terms}.")
        cdef TextScoring job = TextScoring.__new__(TextScoring)
        job.vocabulary, job.texts = vocabulary, texts
        return job.score(self, texts.count, texts.n_characters, n_threads)

    def score_rows(
        self, const int32_t[::1] indices not None, const int64_t[::1] starts not None, int n_threads
    ):
        cdef RowScoring job = RowScoring.__new__(RowScoring)
        job.indices, job.starts = indices, starts
        return job.score(self, starts.shape[0] - 1, indices.shape[0], n_threads)


cdef class Scoring(Job):
    cdef Scorer scorer
    cdef const Linear* routines
    cdef double* scores
    cdef uint8_t* has_terms

    cdef Py_ssize_t find(self, Py_ssize_t row, Desk* desk) except -1 nogil:
        """List the row's columns in desk.columns, and return their number."""
        return 0

    cdef int step(self, Py_ssize_t row, Desk* desk) except -1 nogil:
        cdef int32_t n = self.find(row, desk)
        cdef int32_t* columns = <int32_t*> desk.columns.list.data
        cdef const Model* model = &self.scorer.model
        cdef double* scores = self.scores + row * model.n_scores
        self.has_terms[row] = n > 0
        return checked(stages.score_document(model, self.routines, columns, n, &desk.spare, scores))

    cdef tuple score(self, Scorer scorer, Py_ssize_t n_rows, Py_ssize_t size, int n_threads):
        scores, has_terms = empty((n_rows, scorer.model.n_scores)), empty(n_rows, BOOL)
        self.scorer, self.routines = scorer, linear_routines(sizeof(float))
        self.scores, self.has_terms = <double*> memory_of(scores), <uint8_t*> memory_of(has_terms)
        self.open_desks(n_threads, scorer.n_terms)
        self.run(n_rows, size)
        return scores, has_terms


cdef class TextScoring(Scoring):
    cdef Vocabulary vocabulary
    cdef Texts texts

    cdef Py_ssize_t find(self, Py_ssize_t row, Desk* desk) except -1 nogil:
        return self.vocabulary.find(self.texts.item(row), desk, &self.watch)


cdef class RowScoring(Scoring):
    """A row goes through a set as a text does, so its indices may repeat and come in any order."""

    cdef const int32_t[::1] indices
    cdef const int64_t[::1] starts

    cdef Py_ssize_t find(self, Py_ssize_t row, Desk* desk) except -1 nogil:
        cdef int64_t start = self.starts[row], end = self.starts[row + 1], at
        cdef uint32_t entry
        if not 0 <= start <= end <= self.indices.shape[0]:
            with gil:
                raise ValueError(f"The matrix is damaged: row {row} does not lie among its entries.")
        for at in range(start, end):
            entry = <uint32_t> self.indices[at] + 1
            if not 0 < entry <= self.scorer.n_terms:
                with gil:
                    raise ValueError(f"The matrix is damaged: row {row} has an index out of range.")
            stages.add_columns(&desk.columns, &entry, 1)
        return checked(stages.list_columns(&desk.columns))
