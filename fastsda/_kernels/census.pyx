"""Counting the documents that hold each term, to choose a vocabulary."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport calloc, free
from libc.string cimport memmove

from fastsda._kernels cimport stages
from fastsda._kernels.reading cimport Desk, Job, Reader
from fastsda._kernels.stages cimport Buffer, Dictionary, Token, allocated, checked
from fastsda._kernels.texts cimport Texts
from fastsda._kernels.threads cimport end_watch, interrupted, start_watch

import numpy as np


# One thread's run of texts, with word numbers of its own until the runs are joined in the first.
ctypedef struct Part:
    Dictionary words
    Buffer corpus
    char[128] gap  # keeps two threads off one cache line


cdef class Census(Job):
    """Texts with the same words count as one. Words are numbered in the order in which they first appear."""

    cdef readonly Py_ssize_t n_distinct
    cdef Reader reader
    cdef Texts texts
    cdef Part* parts
    cdef int n_parts

    def __cinit__(self, Reader reader not None, Texts texts not None, int n_threads):
        self.reader, self.texts = reader, texts
        self.open_desks(n_threads, 0)
        self.parts = <Part*> allocated(calloc(self.n_threads, sizeof(Part)))
        self.n_parts = self.n_threads
        for position in range(self.n_parts):
            reader.fill(&self.parts[position].words, reader.alphabet.reserved)
        self.run(self.n_parts, texts.n_characters + texts.count)

        cdef Part* part
        for position in range(1, self.n_parts):
            part = &self.parts[position]
            with nogil:
                checked(stages.join_corpus(&part.corpus, &part.words, &self.parts.corpus, &self.parts.words))
                close_part(part)
            PyErr_CheckSignals()
        self.n_distinct = drop_repeats(&self.parts.corpus)

    def __dealloc__(self):
        for position in range(self.n_parts):
            close_part(&self.parts[position])
        free(self.parts)

    cdef int step(self, Py_ssize_t position, Desk* desk) except -1 nogil:
        cdef Part* part = &self.parts[position]
        cdef Py_ssize_t row, n_rows = self.texts.count
        for row in range(n_rows * position // self.n_parts, n_rows * (position + 1) // self.n_parts):
            if interrupted(&self.watch):
                break
            self.reader.read(self.texts.item(row), &desk.folded)
            checked(stages.add_document(&part.words, &desk.folded, &part.corpus, &self.watch))
        return 0

    def terms(self, size_t min_count):
        """The codes of the terms that at least `min_count` documents hold, and their counts, in no order."""
        cdef Buffer found = Buffer(NULL, 0, 0)
        cdef size_t n_words = self.parts.words.table.count + 1
        watch = start_watch()
        try:
            with nogil:
                status = stages.count_terms(
                    &self.parts.corpus, n_words, self.reader.last_break, max(min_count, 1), &found, &watch
                )
            end_watch(&watch)
            checked(status)
            terms = np.frombuffer((<const char*> found.data)[: found.size], np.int64)
            return terms[::2], terms[1::2]
        finally:
            stages.release(&found)

    def words(self, const int64_t[::1] numbers not None):
        cdef Token word
        found = []
        for position in range(numbers.shape[0]):
            if not 0 < <size_t> numbers[position] <= self.parts.words.table.count:
                raise IndexError(f"There is no word number {numbers[position]}.")
            word = stages.word_of(&self.parts.words, numbers[position])
            found.append((<const char*> word.start)[: word.length])
        return self.reader.alphabet.decode_words(found)


cdef Py_ssize_t drop_repeats(Buffer* corpus) except -1:
    """Keep the first of each set of equal documents. Returns how many are left."""
    cdef uint32_t* words = <uint32_t*> corpus.data
    cdef size_t length = corpus.size // sizeof(uint32_t), start = 0, end, size
    cdef set seen = set()
    corpus.size = 0
    for end in range(length):
        if words[end] == 0:
            size = (end + 1 - start) * sizeof(uint32_t)
            if (key := hash((<const char*> &words[start])[:size])) not in seen:
                seen.add(key)
                memmove(corpus.data + corpus.size, &words[start], size)
                corpus.size += size
            start = end + 1
            PyErr_CheckSignals()
    return len(seen)


cdef void close_part(Part* part) noexcept nogil:
    stages.close_dictionary(&part.words)
    stages.release(&part.corpus)
