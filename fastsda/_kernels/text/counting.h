/* Counting the documents that hold each term. A corpus is word numbers, with a 0 after each document. */
#ifndef FASTSDA_COUNTING_H
#define FASTSDA_COUNTING_H

#include "../threads.h"
#include "dictionary.h"
#include "negation.h"

/* Add a folded text to a corpus, and its new words to the dictionary. */
static inline int add_document(Dictionary *dictionary, const Buffer *folded, Buffer *corpus, Watch *watch) {
    Token tokens[MOST_TOKENS];
    uint32_t words[MOST_TOKENS], end = 0;
    for (Scanner scanner = scan(folded); has_more(&scanner) && !interrupted(watch);) {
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
    Watch *watch;
} Tally;

static inline int stops_at(const Tally *tally, size_t i) {
    return i % 4096 == 0 && interrupted(tally->watch);
}

static inline void count_once(Count *count, uint32_t document) {
    *count = (Count){count->count + (count->last_document != document), document};
}

static inline void file_word(const Tally *tally, uint32_t first, uint32_t second, uint32_t document) {
    File *file = &tally->files[first];
    tally->filed[file->end] = second | (uint32_t)(file->last_document != document) << 31;
    *file = (File){file->end + 1, document};
}

/* Count the unigrams, and the size of each file. Whatever involves word 0 is ignored later. */
static inline void size_files(Tally tally) {
    uint32_t previous = 0, reach = 0, document = 1;
    for (size_t i = 0; i < tally.length && !stops_at(&tally, i); previous = tally.corpus[i++]) {
        uint32_t word = tally.corpus[i], negated = is_negated(word, tally.last_break, &reach);
        count_once(&tally.counts[negated ? 0 : word], document);
        tally.files[previous].end++;
        tally.files[NUMBER_OF_NOT].end += negated;
        document += !word;
        reach = word ? reach : 0;
    }
}

static inline void fill_files(Tally tally) {
    uint32_t previous = 0, reach = 0, document = 1;
    for (size_t i = 0; i < tally.length && !stops_at(&tally, i); previous = tally.corpus[i++]) {
        uint32_t word = tally.corpus[i];
        file_word(&tally, previous, word, document);
        if (is_negated(word, tally.last_break, &reach)) file_word(&tally, NUMBER_OF_NOT, word, document);
        document += !word;
        reach = word ? reach : 0;
    }
}

/* Keep a term if it is common enough, and clear its count. `found` has room for it. */
static inline void take_count(const Tally *tally, uint32_t first, uint32_t second, Buffer *found) {
    CountedTerm term = {code_of(first, second), tally->counts[second].count};
    memcpy(found->data + found->size, &term, sizeof term);
    found->size += sizeof term * ((second != 0) & ((size_t)term.count >= tally->min_count));
    tally->counts[second] = (Count){0};
}

static inline int count_file(Tally tally, uint32_t first, Buffer *found) {
    size_t start = tally.files[first - 1].end, end = tally.files[first].end;
    if (reserve(found, (Py_MIN(end - start, tally.n_words) + 1) * sizeof(CountedTerm))) return NO_MEMORY;
    uint32_t document = 0;
    for (size_t i = start; i < end; i++)
        count_once(&tally.counts[tally.filed[i] & INT32_MAX], document += tally.filed[i] >> 31);
    for (size_t i = start; i < end; i++) take_count(&tally, first, tally.filed[i] & INT32_MAX, found);
    return OK;
}

static inline int run_tally(Tally *tally, Buffer *found) {
    size_files(*tally);
    if (reserve(found, tally->n_words * sizeof(CountedTerm))) return NO_MEMORY;
    size_t n_filed = 0;
    for (uint32_t word = 0; word < tally->n_words; word++) {
        take_count(tally, 0, word, found);
        size_t size = tally->files[word].end;
        tally->files[word].end = n_filed;
        n_filed += size;
    }
    if (!(tally->filed = calloc(n_filed + 1, sizeof *tally->filed))) return NO_MEMORY;
    fill_files(*tally);
    for (uint32_t first = 1; first < tally->n_words && !interrupted(tally->watch); first++)
        if (count_file(*tally, first, found)) return NO_MEMORY;
    return OK;
}

/* Add to `found` a CountedTerm for each term that `min_count` documents hold, which is at least 1. */
static inline int count_terms(const Buffer *corpus, size_t n_words, uint32_t last_break, size_t min_count,
                              Buffer *found, Watch *watch) {
    Tally tally = {(const uint32_t *)corpus->data, corpus->size / sizeof(uint32_t), n_words, min_count,
                   last_break, calloc(n_words, sizeof(File)), calloc(n_words, sizeof(Count)), NULL, watch};
    int status = tally.files && tally.counts ? run_tally(&tally, found) : NO_MEMORY;
    free(tally.files);
    free(tally.counts);
    free(tally.filed);
    return status;
}

#endif
