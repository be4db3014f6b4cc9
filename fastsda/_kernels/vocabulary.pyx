"""Finding the terms of a fitted vocabulary in texts."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from fastsda._kernels cimport stages
from fastsda._kernels.reading cimport Workspace, Job, TextNormalizer
from fastsda._kernels.stages cimport MAX_TOKENS, Buffer, Context, Scanner, Span, Token, checked
from fastsda._kernels.texts cimport Texts
from fastsda._kernels.threads cimport Interrupt

import numpy as np


cdef class Vocabulary:
    """Tables for the words, listed by number, and for the terms' codes, listed by column."""

    def __cinit__(
        self, TextNormalizer normalizer not None, list words not None, const int64_t[::1] codes not None
    ):
        self.normalizer = normalizer
        self.n_terms = codes.shape[0]
        self.terms.last_break = normalizer.last_break
        if not 0 < self.n_terms < 2**31 - 2**12:
            raise ValueError(f"it has {self.n_terms} terms")
        if tuple(words[: normalizer.last_break + 1]) != normalizer.alphabet.reserved:
            raise ValueError("its first words are not the reserved ones")
        normalizer.fill(&self.terms.words, words)
        cdef int64_t n_words = self.terms.words.table.count + 1, code, previous = 0
        if n_words != len(words):
            raise ValueError("a word is there twice")
        for column in range(self.n_terms):
            code = codes[column]
            if not (code > previous and code >> 32 < n_words and 0 < <uint32_t> code < n_words):
                raise ValueError(f"term {column} is out of order, or names a word that is not there")
            previous = code
        checked(stages.set_terms(&self.terms, &codes[0], self.n_terms))

    def __dealloc__(self):
        stages.close_terms(&self.terms)

    cdef int find(self, Span text, Workspace* workspace, Interrupt* interrupt) except -1 nogil:
        """Add the text's columns to workspace.columns."""
        self.normalizer.read(text, &workspace.folded)
        return checked(stages.find_terms(&self.terms, &workspace.folded, &workspace.columns, interrupt))

    def rows(self, Texts texts not None, int n_threads):
        """The indices and the row starts of the texts' presence matrix."""
        cdef RowsJob job = RowsJob()
        job.vocabulary = self
        job.texts = texts
        job.places = np.empty((texts.count, 2), np.int64)
        job.starts = starts = np.zeros(texts.count + 1, np.int64)
        job.open_workspaces(n_threads, self.n_terms)
        job.finish(texts.count, texts.n_characters)
        indices = np.empty(starts.cumsum(out=starts)[texts.count], np.int32)
        job.collect(indices)
        return indices, starts

    def locate(self, text):
        """For each token: its start and end in the folded text, its word's number, its own column and that
        of the bigram that it ends (or -1). Both halves of a word such as "don't" span all of it."""
        cdef Texts texts = Texts([text])
        cdef Job job = Job()
        job.open_workspaces(1, 0)
        cdef Buffer* folded = &job.workspaces.folded
        self.normalizer.read(texts.item(0), folded)
        cdef const uint8_t* origin = stages.start_of(folded)
        cdef Scanner scanner = stages.scan(folded)
        cdef Context context = Context(0, 0)
        cdef Token[MAX_TOKENS] tokens
        cdef uint32_t[MAX_TOKENS] words, unigrams, bigrams
        cdef Py_ssize_t start, end, last_start = 0, last_end = -1
        cdef int n
        cdef list found = []
        while stages.has_more(&scanner):
            n = stages.next_tokens(&scanner, tokens)
            stages.look_up_words(&self.terms.words, tokens, n, words)
            stages.look_up_terms(&self.terms, words, n, &context, unigrams, bigrams)
            for i in range(n):
                if tokens[i].start == stages.NOT:  # stands for "nt", or for the "nnot" of "cannot"
                    start, end = last_end, last_end + (2 if origin[last_end + 1] == b"t" else 4)
                else:
                    start = tokens[i].start - origin
                    end = start + tokens[i].length
                while origin[end] == stages.FILLER:
                    end += 1
                found.append([start, end, words[i], <int> unigrams[i] - 1, <int> bigrams[i] - 1])
                if start == last_end and stages.in_word(origin[start - 1]) and stages.in_word(origin[start]):
                    found[len(found) - 2][1] = end
                    found[len(found) - 1][0] = last_start
                last_start = start
                last_end = end
        return found


cdef class RowsJob(Job):
    """Each thread lists its rows' columns at its own workspace, and `collect` puts them in order."""

    cdef Vocabulary vocabulary
    cdef Texts texts
    cdef int64_t[:, ::1] places  # each row's workspace, and its position there
    cdef int64_t[::1] starts

    cdef int step(self, Py_ssize_t row, Workspace* workspace) except -1 nogil:
        self.vocabulary.find(self.texts.item(row), workspace, &self.interrupt)
        cdef Py_ssize_t n = checked(stages.take_ordered_columns(&workspace.columns))
        self.places[row, 0] = workspace - self.workspaces
        self.places[row, 1] = workspace.spare.size
        self.starts[row + 1] = n
        return checked(stages.append(&workspace.spare, workspace.columns.list.data, n * sizeof(int32_t)))

    cdef int collect(self, int32_t[::1] indices) except -1:
        cdef Py_ssize_t row, n
        with nogil:
            for row in range(self.texts.count):
                n = self.starts[row + 1] - self.starts[row]
                if n:
                    memcpy(
                        &indices[self.starts[row]],
                        self.workspaces[self.places[row, 0]].spare.data + self.places[row, 1],
                        n * sizeof(int32_t),
                    )
        return 0
