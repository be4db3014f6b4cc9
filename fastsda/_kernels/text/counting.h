/* Counting the documents that hold each term. A corpus is word numbers, with a 0 after each document. */
#ifndef FASTSDA_COUNTING_H
#define FASTSDA_COUNTING_H

#include "../pool/interrupt.h"
#include "dictionary.h"
#include "negation.h"

/* Add a folded text to a corpus, and its new words to the dictionary. */
static inline int add_document(Dictionary *dictionary, const Buffer *folded, Buffer *corpus,
                               Interrupt *interrupt) {
    Token tokens[MAX_TOKENS];
    uint32_t words[MAX_TOKENS], end = 0;
    for (Scanner scanner = scan(folded); has_more(&scanner) && !interrupted(interrupt);) {
        int n = next_tokens(&scanner, tokens);
        look_up_words(dictionary, tokens, n, words);
        for (int i = 0; i < n; i++)
            if (!words[i] && !(words[i] = add_word(dictionary, tokens[i]))) return NO_MEMORY;
        if (append(corpus, words, n * sizeof *words)) return NO_MEMORY;
    }
    return append(corpus, &end, sizeof end);
}

/* Add a corpus to the end of another, whose dictionary gains the words that it lacks. */
static inline int join_corpus(Buffer *corpus, const Dictionary *from, Buffer *whole, Dictionary *to) {
    uint32_t *numbers = calloc(from->table.count + 1, sizeof *numbers), *words = (uint32_t *)corpus->data;
    int status = numbers ? OK : NO_MEMORY;
    for (uint32_t old = 1; status == OK && old <= from->table.count; old++)
        if (!(numbers[old] = add_word(to, word_of(from, old)))) status = NO_MEMORY;
    for (size_t i = 0; status == OK && i < corpus->size / sizeof *words; i++) words[i] = numbers[words[i]];
    free(numbers);
    return status == OK && corpus->size ? append(whole, corpus->data, corpus->size) : status;
}

/* Terms are counted with no hash table, which would outgrow the cache. Their second words are filed by
   their first, and each file is then counted by itself. */
typedef struct {
    size_t end;
    uint32_t last_document;
} File;

typedef struct {
    uint32_t count, last_document;
} Count;

typedef struct {
    int64_t code, count;
} CountedTerm;

typedef struct {
    const uint32_t *corpus;
    size_t length, n_words, min_count;
    uint32_t last_break;
    File *files;     /* by first word */
    Count *counts;   /* by second word */
    uint32_t *filed; /* the top bit marks a file's first entry from each document */
    Interrupt *interrupt;
} TermCounter;

static inline int stops_at(const TermCounter *counter, size_t i) {
    return i % 4096 == 0 && interrupted(counter->interrupt);
}

static inline void count_once(Count *count, uint32_t document) {
    *count = (Count){count->count + (count->last_document != document), document};
}

static inline void file_word(const TermCounter *counter, uint32_t first, uint32_t second, uint32_t document) {
    File *file = &counter->files[first];
    counter->filed[file->end] = second | (uint32_t)(file->last_document != document) << 31;
    *file = (File){file->end + 1, document};
}

/* Count the unigrams, and the size of each file. Whatever involves word 0 is ignored later. */
static inline void size_files(TermCounter counter) {
    uint32_t previous = 0, reach = 0, document = 1;
    for (size_t i = 0; i < counter.length && !stops_at(&counter, i); previous = counter.corpus[i++]) {
        uint32_t word = counter.corpus[i], negated = is_negated(word, counter.last_break, &reach);
        count_once(&counter.counts[negated ? 0 : word], document);
        counter.files[previous].end++;
        counter.files[NUMBER_OF_NOT].end += negated;
        document += !word;
        reach = word ? reach : 0;
    }
}

static inline void fill_files(TermCounter counter) {
    uint32_t previous = 0, reach = 0, document = 1;
    for (size_t i = 0; i < counter.length && !stops_at(&counter, i); previous = counter.corpus[i++]) {
        uint32_t word = counter.corpus[i];
        file_word(&counter, previous, word, document);
        if (is_negated(word, counter.last_break, &reach)) file_word(&counter, NUMBER_OF_NOT, word, document);
        document += !word;
        reach = word ? reach : 0;
    }
}

/* Keep a term if it is common enough, and clear its count. `found` has room for it. */
static inline void take_count(const TermCounter *counter, uint32_t first, uint32_t second, Buffer *found) {
    CountedTerm term = {code_of(first, second), counter->counts[second].count};
    memcpy(found->data + found->size, &term, sizeof term);
    found->size += sizeof term * ((second != 0) & ((size_t)term.count >= counter->min_count));
    counter->counts[second] = (Count){0};
}

static inline int count_file(TermCounter counter, uint32_t first, Buffer *found) {
    size_t start = counter.files[first - 1].end, end = counter.files[first].end;
    if (reserve(found, (Py_MIN(end - start, counter.n_words) + 1) * sizeof(CountedTerm))) return NO_MEMORY;
    uint32_t document = 0;
    for (size_t i = start; i < end; i++)
        count_once(&counter.counts[counter.filed[i] & INT32_MAX], document += counter.filed[i] >> 31);
    for (size_t i = start; i < end; i++) take_count(&counter, first, counter.filed[i] & INT32_MAX, found);
    return OK;
}

static inline int run_counter(TermCounter *counter, Buffer *found) {
    size_files(*counter);
    if (reserve(found, counter->n_words * sizeof(CountedTerm))) return NO_MEMORY;
    size_t n_filed = 0;
    for (uint32_t word = 0; word < counter->n_words; word++) {
        take_count(counter, 0, word, found);
        size_t size = counter->files[word].end;
        counter->files[word].end = n_filed;
        n_filed += size;
    }
    if (!(counter->filed = calloc(n_filed + 1, sizeof *counter->filed))) return NO_MEMORY;
    fill_files(*counter);
    for (uint32_t first = 1; first < counter->n_words && !interrupted(counter->interrupt); first++)
        if (count_file(*counter, first, found)) return NO_MEMORY;
    return OK;
}

/* Add to `found` a CountedTerm for each term that `min_count` documents hold, which is at least 1. */
static inline int count_terms(const Buffer *corpus, size_t n_words, uint32_t last_break, size_t min_count,
                              Buffer *found, Interrupt *interrupt) {
    TermCounter counter = {(const uint32_t *)corpus->data, corpus->size / sizeof(uint32_t), n_words,
                           min_count, last_break, calloc(n_words, sizeof(File)),
                           calloc(n_words, sizeof(Count)), NULL, interrupt};
    int status = counter.files && counter.counts ? run_counter(&counter, found) : NO_MEMORY;
    free(counter.files);
    free(counter.counts);
    free(counter.filed);
    return status;
}

#endif
