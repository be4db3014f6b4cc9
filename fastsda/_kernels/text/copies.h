/* Finding the copies and the near copies among the documents of a corpus, as counting.h lays one out. */
#ifndef FASTSDA_COPIES_H
#define FASTSDA_COPIES_H

#include "counting.h"

/* A hash of each word's letters. Unlike its number, it does not depend on the order of the documents. */
static inline void hash_words(const Dictionary *dictionary, uint64_t *hashes) {
    for (uint32_t number = 1; number <= dictionary->table.count; number++) {
        Token word = word_of(dictionary, number);
        uint64_t sum = 0;
        for (size_t i = 0; i < word.length; i++) sum = ((sum ^ sum >> 29) + word.start[i]) * GOLDEN;
        hashes[number] = sum ^ sum >> 32;
    }
}

typedef struct {
    uint64_t start; /* in the corpus */
    uint64_t rank;  /* its length, and then its hash: an order that depends on nothing but its words */
} Document;

enum { LENGTH_BITS = 20, MAX_RANKED_LENGTH = (1 << LENGTH_BITS) - 1 };

/* Keep the first of each set of equal documents, and add a Document for it. `seen` starts empty. */
static inline int drop_copies(Buffer *corpus, const uint64_t *word_hashes, Table *seen, Buffer *documents,
                              Interrupt *interrupt) {
    uint32_t *words = (uint32_t *)corpus->data;
    size_t n_read = 0, n_kept = 0;
    while (n_read < corpus->size / sizeof *words && !interrupted(interrupt)) {
        const uint32_t *own = words + n_read;
        uint64_t sum = 0, length = 0;
        for (; own[length]; length++) sum = (sum << 23 | sum >> 41) * GOLDEN + word_hashes[own[length]];
        n_read += length + 1;

        if (enlarge(seen, 2 * (seen->count + 1))) return NO_MEMORY;
        uint32_t tail = (uint32_t)length;
        Slot *slot = probe(seen, home(seen, hash(seen->seed, sum, tail)), sum, tail);
        if (slot->value) continue;
        *slot = (Slot){sum, tail, 1};
        seen->count++;

        uint64_t rank = Py_MIN(length, MAX_RANKED_LENGTH) << (64 - LENGTH_BITS) | sum >> LENGTH_BITS;
        Document document = {n_kept, rank};
        if (append(documents, &document, sizeof document)) return NO_MEMORY;
        if (own != words + n_kept) memmove(words + n_kept, own, (length + 1) * sizeof *words);
        n_kept += length + 1;
    }
    corpus->size = n_kept * sizeof *words;
    return OK;
}

/* A document is a near copy of a shorter one if it has three quarters of that one's words, and those are
   half of its own words or a passage. Punctuation and order do not count.

   Documents are read from the shortest up. Each term lists its originals: the documents that hold it, and
   are no near copy of one on the list. A full list costs nothing more, and a comparison looks at a sample
   of the words, so the time is linear in the corpus. */
enum { PASSAGE_WORDS = 8, SAMPLE_WORDS = 32 };

typedef struct {
    size_t sample; /* where its sample starts */
    uint32_t n_words;
} Sketch;

typedef struct {
    uint32_t *documents; /* `capacity` places for each list */
    uint8_t *sizes;
    uint8_t capacity;
} Originals;

typedef struct {
    uint32_t *last_document; /* by word: the latest document with it, numbered from 1 */
    Sketch *sketches;        /* by document */
    Buffer samples;
    Buffer distinct, codes; /* scratch space */
} Comparison;

/* Make this the document that others are compared with. */
static inline int sketch_document(Comparison *comparison, uint32_t document, const uint32_t *words,
                                  size_t length) {
    if (reserve(&comparison->distinct, (length + 1) * sizeof *words) ||
        reserve(&comparison->samples, SAMPLE_WORDS * sizeof *words))
        return NO_MEMORY;
    uint32_t *distinct = (uint32_t *)comparison->distinct.data, n = 0;
    uint32_t *last_document = comparison->last_document;
    for (size_t i = 0; i < length; i++) {
        uint32_t word = distinct[n] = words[i];
        n += (last_document[word] != document) & !is_punctuation(word);
        last_document[word] = document;
    }
    comparison->sketches[document] = (Sketch){comparison->samples.size, n};
    uint32_t *sample = (uint32_t *)(comparison->samples.data + comparison->samples.size);
    size_t n_sampled = Py_MIN(n, SAMPLE_WORDS), span = Py_MAX(n, SAMPLE_WORDS);
    for (size_t i = 0; i < n_sampled; i++) sample[i] = distinct[i * span / SAMPLE_WORDS];
    comparison->samples.size += n_sampled * sizeof *sample;
    return OK;
}

static inline int is_near_copy(const Comparison *comparison, uint32_t document, uint32_t earlier) {
    Sketch sketch = comparison->sketches[earlier];
    const uint32_t *sample = (const uint32_t *)(comparison->samples.data + sketch.sample);
    uint32_t n_sampled = Py_MIN(sketch.n_words, SAMPLE_WORDS), n_shared = 0;
    /* From the end, where the rarer words are, so that an unlike document is soon told. */
    for (uint32_t n_left = n_sampled; n_left;) {
        for (uint32_t stop = n_left - Py_MIN(n_left, SAMPLE_WORDS / 2); n_left > stop;)
            n_shared += comparison->last_document[sample[--n_left]] == document;
        if (4 * (n_shared + n_left) < 3 * n_sampled) return 0;
    }
    return n_shared >= PASSAGE_WORDS || 2 * n_shared >= comparison->sketches[document].n_words;
}

/* Returns whether that filled the list. */
static inline int list_if_original(const Comparison *comparison, uint32_t document, Originals originals,
                                   size_t list) {
    uint32_t *listed = originals.documents + list * originals.capacity;
    uint8_t size = originals.sizes[list];
    if (size == originals.capacity) return 0;
    for (uint8_t i = 0; i < size; i++)
        if (listed[i] == document || is_near_copy(comparison, document, listed[i])) return 0;
    listed[size] = document;
    return ++originals.sizes[list] == originals.capacity;
}

/* The terms whose lists have room. Most lists fill early, and then a counting Bloom filter spares nearly
   every word its look-up. */
typedef struct {
    Table lists;     /* from a term's code to its list + 1 */
    uint8_t *filter; /* a count that has reached UINT8_MAX stays there */
    int shift;
    uint32_t last_break;
} OpenTerms;

static inline uint8_t *counter_of(const OpenTerms *terms, uint64_t code) {
    return &terms->filter[code * GOLDEN >> terms->shift];
}

static inline Slot *slot_of_code(const Table *table, uint64_t code) {
    return probe(table, home(table, hash(table->seed, code, 0)), code, 0);
}

static inline void prefetch_code(const Table *table, uint64_t code) {
    prefetch(&table->slots[home(table, hash(table->seed, code, 0))]);
}

static inline int set_open_terms(OpenTerms *terms, const int64_t *codes, uint32_t n, Seed seed) {
    if (open_table(&terms->lists, seed, (size_t)n + n / 2 + 1)) return NO_MEMORY;
    terms->shift = terms->lists.shift - 3;
    if (!(terms->filter = calloc(terms->lists.mask + 1, 1 << 3))) return NO_MEMORY;
    for (uint32_t list = 0; list < n; list++) {
        prefetch_code(&terms->lists, codes[Py_MIN(list + 8, n - 1)]);
        *slot_of_code(&terms->lists, codes[list]) = (Slot){codes[list], 0, list + 1};
        uint8_t *counter = counter_of(terms, codes[list]);
        *counter += *counter < UINT8_MAX;
    }
    return OK;
}

/* List the codes of a document's terms that pass the filter. Returns its length, or NO_MEMORY. */
static inline Py_ssize_t filter_terms(const OpenTerms terms, const uint32_t *words, Buffer *found) {
    size_t length = 0, n_found = 0;
    uint32_t previous = 0, reach = 0;
    for (found->size = 0; words[length]; found->size = n_found * sizeof(uint64_t)) {
        if (reserve(found, 2 * MAX_TOKENS * sizeof(uint64_t))) return NO_MEMORY;
        uint64_t *codes = (uint64_t *)found->data;
        for (size_t end = length + MAX_TOKENS; length < end && words[length]; previous = words[length++]) {
            uint32_t word = words[length], negated = is_negated(word, terms.last_break, &reach);
            uint64_t own = code_of(negated ? NUMBER_OF_NOT : 0, word), pair = code_of(previous, word);
            codes[n_found] = own;
            n_found += *counter_of(&terms, own) != 0;
            codes[n_found] = pair;
            n_found += (*counter_of(&terms, pair) != 0) & (previous != 0);
        }
    }
    return length;
}

static inline int list_document(Comparison *comparison, uint32_t document, const uint32_t *words,
                                OpenTerms *terms, Originals by_term, Originals of_corpus) {
    Py_ssize_t length = filter_terms(*terms, words, &comparison->codes);
    if (length == NO_MEMORY) return NO_MEMORY;
    int is_sketched = *of_corpus.sizes < of_corpus.capacity;
    if (is_sketched) {
        if (sketch_document(comparison, document, words, length)) return NO_MEMORY;
        list_if_original(comparison, document, of_corpus, 0);
    }
    const uint64_t *codes = (const uint64_t *)comparison->codes.data;
    size_t n_codes = comparison->codes.size / sizeof *codes;
    for (size_t i = 0; i < n_codes; i++) prefetch_code(&terms->lists, codes[i]);
    for (size_t i = 0; i < n_codes; i++) {
        uint32_t entry = slot_of_code(&terms->lists, codes[i])->value;
        if (!entry || by_term.sizes[entry - 1] == by_term.capacity) continue;
        if (!is_sketched && sketch_document(comparison, document, words, length)) return NO_MEMORY;
        is_sketched = 1;
        uint8_t *counter = counter_of(terms, codes[i]);
        if (list_if_original(comparison, document, by_term, entry - 1) && *counter < UINT8_MAX) --*counter;
    }
    return OK;
}

typedef struct {
    const uint32_t *words;
    const uint64_t *starts; /* the shortest document's first */
    size_t n_documents, n_words;
    uint32_t last_break;
} RankedCorpus;

/* Fill a list for each of the distinct `codes`, and one for the whole corpus. */
static inline int list_originals(RankedCorpus corpus, const int64_t *codes, uint32_t n_codes,
                                 Originals by_term, Originals of_corpus, Seed seed, Interrupt *interrupt) {
    OpenTerms terms = {.last_break = corpus.last_break};
    Comparison comparison = {calloc(corpus.n_words, sizeof(uint32_t)),
                             calloc(corpus.n_documents + 1, sizeof(Sketch))};
    int status = NO_MEMORY;
    if (comparison.last_document && comparison.sketches)
        status = set_open_terms(&terms, codes, n_codes, seed);
    for (uint32_t i = 0; status == OK && i < corpus.n_documents && !interrupted(interrupt); i++) {
        prefetch(corpus.words + corpus.starts[Py_MIN(i + 4, corpus.n_documents - 1)]);
        const uint32_t *words = corpus.words + corpus.starts[i];
        status = list_document(&comparison, i + 1, words, &terms, by_term, of_corpus);
    }
    close_table(&terms.lists);
    free(terms.filter);
    free(comparison.last_document);
    free(comparison.sketches);
    release(&comparison.samples);
    release(&comparison.distinct);
    release(&comparison.codes);
    return status;
}

#endif
