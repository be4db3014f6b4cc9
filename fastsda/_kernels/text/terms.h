/* From a folded text to the columns of its terms, in a fitted vocabulary. */
#ifndef FASTSDA_TERMS_H
#define FASTSDA_TERMS_H

#include "../pool/interrupt.h"
#include "columns.h"
#include "dictionary.h"
#include "negation.h"
#include "pairs.h"

/* An entry is column + 1, or 0 for a term that the vocabulary lacks. */
typedef struct {
    uint32_t unigrams[2];            /* the entries of the word as it is, and negated */
    uint32_t first_entry, n_bigrams; /* of the bigrams that it begins */
} WordTerms;

typedef struct {
    Dictionary words;
    WordTerms *by_word;
    Pairs bigrams;
    uint32_t last_break;
} Terms;

/* What one window of a text hands to the next. */
typedef struct {
    uint32_t previous, reach;
} Context;

/* The codes ascend, and their halves are numbers of `terms->words`. */
static inline int set_terms(Terms *terms, const int64_t *codes, uint32_t n) {
    WordTerms *by_word = terms->by_word = calloc(terms->words.table.count + 1, sizeof *by_word);
    if (!by_word) return NO_MEMORY;
    uint32_t n_unigrams = 0;
    for (uint32_t column = 0; column < n; column++) {
        uint32_t first = codes[column] >> 32, second = (uint32_t)codes[column];
        if (first <= NUMBER_OF_NOT) by_word[second].unigrams[first] = column + 1;
        if (!first) n_unigrams++;
        else if (!by_word[first].n_bigrams++) by_word[first].first_entry = column + 1;
    }
    Seed seed = terms->words.table.seed;
    return open_pairs(&terms->bigrams, seed, codes + n_unigrams, n - n_unigrams, n_unigrams);
}

static inline void close_terms(Terms *terms) {
    close_dictionary(&terms->words);
    free(terms->by_word);
    close_pairs(&terms->bigrams);
}

/* For each word, the entries of its own term and of the bigram that it ends. */
static inline void look_up_terms(const Terms *terms, const uint32_t *words, int n, Context *context,
                                 uint32_t *restrict unigrams, uint32_t *restrict bigrams) {
    const Pairs pairs = terms->bigrams;
    const WordTerms *by_word = terms->by_word;
    uint32_t previous = context->previous, reach = context->reach, last_break = terms->last_break;
    for (int i = 0; i < n; previous = words[i++]) {
        bigrams[i] = place_of(&pairs, code_of(previous, words[i]));
        prefetch(&pairs.slots[bigrams[i]]);
        prefetch(&by_word[words[i]]);
    }
    previous = context->previous;
    for (int i = 0; i < n; previous = words[i++]) {
        Pair pair = pairs.slots[bigrams[i]];
        uint32_t is_first = pair.entry - by_word[previous].first_entry < by_word[previous].n_bigrams;
        bigrams[i] = pair.entry & -(is_first & (pair.second == words[i]));
        unigrams[i] = by_word[words[i]].unigrams[is_negated(words[i], last_break, &reach)];
    }
    *context = (Context){previous, reach};
}

static inline int find_terms(const Terms *terms, const Buffer *folded, ColumnSet *found,
                             Interrupt *interrupt) {
    Token tokens[MAX_TOKENS];
    uint32_t words[MAX_TOKENS], entries[2 * MAX_TOKENS];
    Context context = {0};
    Scanner scanner = scan(folded);
    do {
        int n = next_tokens(&scanner, tokens);
        look_up_words(&terms->words, tokens, n, words);
        look_up_terms(terms, words, n, &context, entries, entries + n);
        if (add_columns(found, entries, 2 * n)) return NO_MEMORY;
    } while (has_more(&scanner) && !interrupted(interrupt));
    return OK;
}

#endif
