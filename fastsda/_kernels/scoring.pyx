"""The scores of texts, from a table of their terms' weights."""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport calloc, free

from fastsda._kernels cimport stages
from fastsda._kernels.reading cimport Workspace, Job
from fastsda._kernels.stages cimport Model, TermEntry, allocated
from fastsda._kernels.texts cimport Texts
from fastsda._kernels.vocabulary cimport Vocabulary

import numpy as np

cdef object empty = np.empty, BOOL = np.dtype(bool)


cdef void* memory_of(array) except? NULL:
    """Of a new array. A typed memoryview would take longer to make than a short text takes to score."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    cdef void* memory = view.buf
    PyBuffer_Release(&view)
    return memory


cdef class ScoreTable:
    """TermTable explains the arrays."""

    cdef tuple held
    cdef Model model
    cdef Py_ssize_t n_terms

    def __cinit__(
        self,
        const float[:, ::1] weights not None,
        const float[::1] sizes not None,
        const uint8_t[::1] is_word not None,
        double padding,
        const double[::1] intercept not None,
        const double[::1] empty_scores not None,
    ):
        cdef Py_ssize_t n_terms = weights.shape[0], n_scores = weights.shape[1], term
        if not (
            0 < n_terms == sizes.shape[0] == is_word.shape[0] < 2**31 - 2**12
            and 0 < n_scores == intercept.shape[0] == empty_scores.shape[0]
            and 0 < padding < INFINITY
        ):
            raise ValueError("The model is damaged: its arrays do not fit together. Fit it again.")
        cdef TermEntry* terms = <TermEntry*> allocated(calloc(n_terms, sizeof(TermEntry)))
        for term in range(n_terms):
            terms[term] = stages.term_entry(sizes[term], is_word[term], weights[term, 0])
        self.n_terms = n_terms
        self.held = (weights, intercept, empty_scores)
        self.model = Model(terms, &weights[0, 0], &intercept[0], &empty_scores[0], padding, n_scores)

    def __dealloc__(self):
        free(<void*> self.model.terms)

    def score(self, Vocabulary vocabulary not None, Texts texts not None, int n_threads):
        """The scores, and whether each text has a known word."""
        if vocabulary.n_terms != self.n_terms:
            raise ValueError(f"The vectorizer has {vocabulary.n_terms} terms, and the model {self.n_terms}.")
        scores = empty((texts.count, self.model.n_scores))
        has_word = empty(texts.count, BOOL)
        cdef ScoringJob job = ScoringJob.__new__(ScoringJob)
        job.table = self
        job.vocabulary = vocabulary
        job.texts = texts
        job.scores = <double*> memory_of(scores)
        job.has_word = <uint8_t*> memory_of(has_word)
        job.open_workspaces(n_threads, self.n_terms)
        job.finish(texts.count, texts.n_characters)
        return scores, has_word


cdef class ScoringJob(Job):
    cdef ScoreTable table
    cdef Vocabulary vocabulary
    cdef Texts texts
    cdef double* scores
    cdef uint8_t* has_word

    cdef int step(self, Py_ssize_t row, Workspace* workspace) except -1 nogil:
        self.vocabulary.find(self.texts.item(row), workspace, &self.interrupt)
        cdef int32_t n = stages.take_columns(&workspace.columns)
        cdef const Model* model = &self.table.model
        cdef double* scores = self.scores + row * model.n_scores
        self.has_word[row] = stages.score_document(model, <int32_t*> workspace.columns.list.data, n, scores)
        return 0
