"""Counting the documents that hold each term, to choose a vocabulary."""

from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport calloc, free

from fastsda._kernels cimport stages
from fastsda._kernels.reading cimport Desk, Job, Reader, Texts
from fastsda._kernels.stages cimport TALLY_STEP, Buffer, Dictionary, Slot, Tally, Token, allocated, checked
from fastsda._kernels.threads cimport interrupted

import numpy as np


# A run of texts, with word numbers of its own until the runs are joined.
ctypedef struct Part:
    Dictionary words
    Buffer corpus
    Tally tally
    char[128] gap


cdef class Census(Job):
    """Words are numbered in the order in which they first appear, however many threads there are."""

    cdef Reader reader
    cdef Texts texts
    cdef Part* parts
    cdef int n_parts
    cdef bint is_numbered

    def __init__(self, Reader reader not None, Texts texts not None, int n_threads):
        self.reader, self.texts = reader, texts
        self.open_desks(n_threads, 0)
        self.parts = <Part*> allocated(calloc(self.n_threads, sizeof(Part)))
        self.n_parts = self.n_threads
        cdef Part* part
        for position in range(self.n_parts):
            part = &self.parts[position]
            reader.fill(&part.words, reader.alphabet.reserved)
            checked(stages.open_table(&part.tally.table, part.words.table.seed, 0))
            part.tally.shard, part.tally.n_shards = position, self.n_parts
            part.tally.last_break = reader.last_break

        self.run(self.n_parts, texts.n_characters + texts.count)
        for position in range(1, self.n_parts):
            part = &self.parts[position]
            with nogil:
                checked(stages.renumber(&part.corpus, &part.words, &self.parts[0].words))
            stages.close_dictionary(&part.words)
        self.is_numbered = True
        self.run(self.n_parts, texts.n_characters + texts.count)
        for position in range(self.n_parts):
            stages.release(&self.parts[position].corpus)

    def __dealloc__(self):
        for position in range(self.n_parts):
            stages.close_dictionary(&self.parts[position].words)
            stages.release(&self.parts[position].corpus)
            stages.close_table(&self.parts[position].tally.table)
        free(self.parts)

    cdef int step(self, Py_ssize_t position, Desk* desk) except -1 nogil:
        if self.is_numbered:
            return self.count(&self.parts[position].tally)
        cdef Part* part = &self.parts[position]
        cdef Py_ssize_t row, n_rows = self.texts.count
        for row in range(n_rows * position // self.n_parts, n_rows * (position + 1) // self.n_parts):
            if interrupted(&self.watch):
                break
            self.reader.read(self.texts.items[row], &desk.folded)
            checked(stages.add_document(&part.words, &desk.folded, &part.corpus))
        return 0

    cdef int count(self, Tally* tally) except -1 nogil:
        cdef const uint32_t* words
        cdef size_t n_left, n
        for position in range(self.n_parts):
            words = <const uint32_t*> self.parts[position].corpus.data
            n_left = self.parts[position].corpus.size // sizeof(uint32_t)
            while n_left and not interrupted(&self.watch):
                n = min(n_left, <size_t> TALLY_STEP)
                checked(stages.count_terms(tally, words, n))
                words, n_left = words + n, n_left - n
        return 0

    def terms(self, size_t min_count):
        """The codes of the terms that at least `min_count` documents hold, and their counts, in no order."""
        cdef Py_ssize_t n = self.list_terms(min_count, None)
        found = np.empty((2, n), np.int64)
        self.list_terms(min_count, found)
        return found[0], found[1]

    cdef Py_ssize_t list_terms(self, size_t min_count, int64_t[:, ::1] out):
        cdef Py_ssize_t n = 0
        cdef const Slot* slot
        for position in range(self.n_parts):
            for at in range(self.parts[position].tally.table.mask + 1):
                slot = &self.parts[position].tally.table.slots[at]
                if out is None:
                    n += slot.value >= min_count
                elif slot.value >= min_count:
                    out[0, n], out[1, n] = slot.head, slot.value
                    n += 1
        return n

    def words(self, const int64_t[::1] numbers not None):
        cdef Token word
        found = []
        for position in range(numbers.shape[0]):
            if not 0 < <size_t> numbers[position] <= self.parts[0].words.table.count:
                raise IndexError(f"There is no word number {numbers[position]}.")
            word = stages.word_of(&self.parts[0].words, numbers[position])
            found.append((<const char*> word.start)[: word.length])
        return self.reader.alphabet.decode_words(found)
