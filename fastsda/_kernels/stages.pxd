"""The stages of the text kernel, in the order in which a text goes through them. They are C, in text/."""

from cpython.object cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from fastsda._kernels.threads cimport Interrupt


cdef extern from "text/buffer.h" nogil:
    enum:
        NO_MEMORY

    ctypedef struct Buffer:
        uint8_t* data
        size_t size, capacity

    int reserve(Buffer*, size_t)
    int append(Buffer*, const void*, size_t)
    void release(Buffer*)

cdef extern from "text/span.h":
    ctypedef struct Span:
        Py_ssize_t length

    Span span_of_bytes(const void*, size_t) nogil
    Span span_of_string(PyObject*)
    str string_of(Span)
    void prefetch_text(Span) nogil

cdef extern from "text/folding.h" nogil:
    enum:
        N_CODE_POINTS
        MAX_FOLD_BYTES
        UNSEEN
        KNOWN
        TANGLED

    ctypedef struct Fold:
        uint8_t* bytes
        uint8_t length, lead, trail, state

    void publish(Fold*, int)
    bint in_word(uint8_t)
    uint8_t* start_of(const Buffer*)
    int open_text(Buffer*, size_t)
    int close_text(Buffer*)
    int fold_text(const Fold*, Span, Buffer*)

cdef extern from "text/emoticons.h" nogil:
    enum:
        FILLER

    ctypedef struct Emoticon:
        uint8_t* spelling
        uint8_t* mask
        uint8_t length, eyes, before, after, letter

    void mark_emoticons(const Emoticon*, size_t, Buffer*)

cdef extern from "text/tokens.h" nogil:
    enum:
        MAX_TOKENS

    const uint8_t* NOT

    ctypedef struct Token:
        const uint8_t* start
        size_t length

    ctypedef struct Scanner:
        pass

    Scanner scan(const Buffer*)
    bint has_more(const Scanner*)
    int next_tokens(Scanner*, Token*)

cdef extern from "text/table.h" nogil:
    ctypedef struct Seed:
        uint64_t a, b, c

    ctypedef struct Table:
        size_t count

    int open_table(Table*, Seed, size_t)
    void close_table(Table*)

cdef extern from "text/dictionary.h" nogil:
    ctypedef struct Dictionary:
        Table table

    void close_dictionary(Dictionary*)
    int open_dictionary(Dictionary*, Seed)
    Token word_of(const Dictionary*, uint32_t)
    void look_up_words(const Dictionary*, const Token*, int, uint32_t*)
    uint32_t add_word(Dictionary*, Token)

cdef extern from "text/markup.h" nogil:
    ctypedef struct Markup:
        Dictionary names
        const uint32_t* values

    int untag(const Markup*, const Fold*, Buffer*)

cdef extern from "text/counting.h" nogil:
    int add_document(Dictionary*, const Buffer*, Buffer*, Interrupt*)
    int join_corpus(Buffer*, const Dictionary*, Buffer*, Dictionary*)
    int count_terms(const Buffer*, size_t, uint32_t, size_t, Buffer*, Interrupt*)

cdef extern from "text/columns.h" nogil:
    ctypedef struct ColumnSet:
        Buffer list

    int open_columns(ColumnSet*, size_t)
    void close_columns(ColumnSet*)
    Py_ssize_t take_columns(ColumnSet*)
    Py_ssize_t take_ordered_columns(ColumnSet*)

cdef extern from "text/terms.h" nogil:
    ctypedef struct Terms:
        Dictionary words
        uint32_t last_break

    ctypedef struct Context:
        uint32_t previous, reach

    int set_terms(Terms*, const int64_t*, uint32_t)
    void close_terms(Terms*)
    void look_up_terms(const Terms*, const uint32_t*, int, Context*, uint32_t*, uint32_t*)
    int find_terms(const Terms*, const Buffer*, ColumnSet*, Interrupt*)

cdef extern from "text/copies.h" nogil:
    enum:
        LAST_PUNCTUATION

    ctypedef struct Document:
        pass

    ctypedef struct Originals:
        uint32_t* documents
        uint8_t* sizes
        uint8_t capacity

    ctypedef struct RankedCorpus:
        const uint32_t* words
        const uint64_t* starts
        size_t n_documents, n_words
        uint32_t last_break

    void hash_words(const Dictionary*, uint64_t*)
    int drop_copies(Buffer*, const uint64_t*, Table*, Buffer*, Interrupt*)
    int list_originals(RankedCorpus, const int64_t*, uint32_t, Originals, Originals, Seed, Interrupt*)

cdef extern from "text/scores.h" nogil:
    ctypedef struct TermEntry:
        pass

    ctypedef struct Model:
        const TermEntry* terms
        const float* weights
        const double* intercept
        const double* empty_scores
        double padding
        Py_ssize_t n_scores

    TermEntry term_entry(float size, bint is_word, float first_weight)
    bint score_document(const Model*, const int32_t* columns, int32_t n, double* scores)


cdef inline Py_ssize_t checked(Py_ssize_t status) except -1 nogil:
    if status == NO_MEMORY:
        with gil:
            raise MemoryError("There is not enough memory for these texts. Pass fewer at once.")
    return status


cdef inline void* allocated(void* memory) except NULL nogil:
    checked(NO_MEMORY if memory == NULL else 0)
    return memory
