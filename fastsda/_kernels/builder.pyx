"""Counting the documents that hold each term, to choose a vocabulary."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free

from fastsda._kernels cimport stages
from fastsda._kernels.reading cimport Workspace, Job, TextNormalizer, hash_seed
from fastsda._kernels.stages cimport Buffer, Dictionary, Originals, Table, Token, allocated, checked
from fastsda._kernels.texts cimport Texts
from fastsda._kernels.threads cimport end_polling, interrupted, start_polling

import numpy as np

#: Lower numbers are those of negations and punctuation, which a bag of terms does not have.
FIRST_BAG_WORD = stages.LAST_PUNCTUATION + 1


cdef class DistinctDocuments:
    """Documents as word numbers, with a 0 after each. Equal ones are kept once."""

    cdef Buffer corpus, documents
    cdef size_t n_words
    cdef uint32_t last_break

    def __dealloc__(self):
        stages.release(&self.corpus)
        stages.release(&self.documents)

    def __len__(self):
        return self.documents.size // sizeof(stages.Document)

    @staticmethod
    def of_bags(const uint32_t[::1] words not None):
        """Each bag's numbers ascend from FIRST_BAG_WORD, and are followed by a 0."""
        if words.shape[0] == 0 or words[words.shape[0] - 1] != 0:
            raise ValueError("The last bag must end with a 0.")
        cdef DistinctDocuments bags = DistinctDocuments()
        bags.n_words = max(int(np.max(words)), FIRST_BAG_WORD) + 1
        bags.last_break = stages.LAST_PUNCTUATION
        checked(stages.append(&bags.corpus, &words[0], words.shape[0] * sizeof(uint32_t)))
        bags.drop_copies(np.random.PCG64(0).random_raw(bags.n_words))
        return bags

    cdef int drop_copies(self, const uint64_t[::1] word_hashes) except -1:
        cdef Table seen
        checked(stages.open_table(&seen, hash_seed(), 0))
        interrupt = start_polling()
        with nogil:
            status = stages.drop_copies(&self.corpus, &word_hashes[0], &seen, &self.documents, &interrupt)
        stages.close_table(&seen)
        end_polling(&interrupt)
        return checked(status)

    def count_terms(self, size_t min_df):
        """The codes of the terms that at least `min_df` documents hold, and their counts, in no order."""
        cdef Buffer found = Buffer(NULL, 0, 0)
        interrupt = start_polling()
        try:
            with nogil:
                status = stages.count_terms(
                    &self.corpus, self.n_words, self.last_break, max(min_df, 1), &found, &interrupt
                )
            end_polling(&interrupt)
            checked(status)
            terms = np.frombuffer((<const char*> found.data)[: found.size], np.int64)
            return terms[::2], terms[1::2]
        finally:
            stages.release(&found)

    def count_words(self):
        """The same for the words of bags, which hold each once and have no pairs."""
        cdef const uint32_t* words = <const uint32_t*> self.corpus.data
        cdef int64_t[::1] counts = np.zeros(self.n_words, np.int64)
        for position in range(self.corpus.size // sizeof(uint32_t)):
            counts[words[position]] += 1
        codes = np.arange(FIRST_BAG_WORD, self.n_words, dtype=np.int64)
        return codes, np.asarray(counts)[codes]

    def count_originals(self, const int64_t[::1] codes not None, uint8_t term_limit, uint8_t limit):
        """With near copies as one: the documents that hold each term, up to `term_limit`, and all the
        documents, up to `limit`."""
        if codes.shape[0] == 0 or len(self) == 0:
            raise ValueError("There must be a term and a document.")
        index = np.frombuffer((<const char*> self.documents.data)[: self.documents.size], np.uint64)
        starts = index[::2]
        ranks = index[1::2]
        cdef const uint64_t[::1] ordered = starts[np.argsort(ranks)]
        cdef stages.RankedCorpus corpus = stages.RankedCorpus(
            <const uint32_t*> self.corpus.data, &ordered[0], ordered.shape[0], self.n_words, self.last_break
        )

        counts = np.zeros(codes.shape[0], np.uint8)
        cdef uint8_t[::1] sizes = counts
        cdef uint32_t[::1] lists = np.empty(codes.shape[0] * term_limit + 1, np.uint32)
        cdef uint8_t n_originals = 0
        cdef uint32_t[255] originals
        cdef Originals by_term = Originals(&lists[0], &sizes[0], term_limit)
        cdef Originals of_corpus = Originals(&originals[0], &n_originals, limit)
        interrupt = start_polling()
        with nogil:
            status = stages.list_originals(
                corpus, &codes[0], codes.shape[0], by_term, of_corpus, hash_seed(), &interrupt
            )
        end_polling(&interrupt)
        checked(status)
        return counts, n_originals


# One thread's run of texts, with word numbers of its own until the runs are joined in the first.
ctypedef struct Part:
    Dictionary words
    Buffer corpus
    char[128] gap  # keeps two threads off one cache line


cdef class VocabularyBuilder(Job):
    """Reads texts into `documents`. Words are numbered in the order in which they first appear."""

    cdef readonly DistinctDocuments documents
    cdef TextNormalizer normalizer
    cdef Texts texts
    cdef Part* parts
    cdef int n_parts

    def __cinit__(self, TextNormalizer normalizer not None, Texts texts not None, int n_threads):
        self.normalizer = normalizer
        self.texts = texts
        self.open_workspaces(n_threads, 0)
        self.parts = <Part*> allocated(calloc(self.n_threads, sizeof(Part)))
        self.n_parts = self.n_threads
        for position in range(self.n_parts):
            normalizer.fill(&self.parts[position].words, normalizer.alphabet.reserved)
        self.finish(self.n_parts, texts.n_characters + texts.count)

        cdef Part* part
        for position in range(1, self.n_parts):
            part = &self.parts[position]
            with nogil:
                checked(stages.join_corpus(&part.corpus, &part.words, &self.parts.corpus, &self.parts.words))
                close_part(part)
            PyErr_CheckSignals()

        self.documents = DistinctDocuments()
        self.documents.n_words = self.parts.words.table.count + 1
        self.documents.last_break = normalizer.last_break
        self.documents.corpus = self.parts.corpus
        self.parts.corpus = Buffer(NULL, 0, 0)
        cdef uint64_t[::1] word_hashes = np.zeros(self.documents.n_words, np.uint64)
        stages.hash_words(&self.parts.words, &word_hashes[0])
        self.documents.drop_copies(word_hashes)

    def __dealloc__(self):
        for position in range(self.n_parts):
            close_part(&self.parts[position])
        free(self.parts)

    cdef int step(self, Py_ssize_t position, Workspace* workspace) except -1 nogil:
        cdef Part* part = &self.parts[position]
        cdef Py_ssize_t row, n_rows = self.texts.count
        for row in range(n_rows * position // self.n_parts, n_rows * (position + 1) // self.n_parts):
            if interrupted(&self.interrupt):
                break
            self.normalizer.read(self.texts.item(row), &workspace.folded)
            checked(stages.add_document(&part.words, &workspace.folded, &part.corpus, &self.interrupt))
        return 0

    def words(self, const int64_t[::1] numbers not None):
        cdef Token word
        found = []
        for position in range(numbers.shape[0]):
            if not 0 < <size_t> numbers[position] <= self.parts.words.table.count:
                raise IndexError(f"There is no word number {numbers[position]}.")
            word = stages.word_of(&self.parts.words, numbers[position])
            found.append((<const char*> word.start)[: word.length])
        return self.normalizer.alphabet.decode_words(found)


cdef void close_part(Part* part) noexcept nogil:
    stages.close_dictionary(&part.words)
    stages.release(&part.corpus)
