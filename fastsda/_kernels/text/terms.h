/* From a folded text to the columns of its terms, in a fitted vocabulary. */
#ifndef FASTSDA_TERMS_H
#define FASTSDA_TERMS_H

#include "columns.h"
#include "dictionary.h"
#include "negation.h"

/* Both kinds of term lead to column + 1, or to 0. */
typedef struct {
    Dictionary words;
    uint32_t *unigrams; /* two for each word: as it is, and negated */
    Table bigrams;
    uint32_t last_break;
} Terms;

/* What one window of a text hands to the next. */
typedef struct {
    uint32_t previous, reach;
} Context;

/* The codes are distinct, and their halves are numbers of `terms->words`. */
static inline int set_terms(Terms *terms, const int64_t *codes, size_t n) {
    Table *bigrams = &terms->bigrams;
    terms->unigrams = calloc(terms->words.table.count + 1, 2 * sizeof(uint32_t));
    if (!terms->unigrams || open_table(bigrams, terms->words.table.seed, 5 * n / 2)) return NO_MEMORY;
    for (uint32_t column = 0; column < n; column++) {
        uint64_t code = codes[column], first = code >> 32, second = code & UINT32_MAX;
        if (first <= NUMBER_OF_NOT) terms->unigrams[2 * second + first] = column + 1;
        if (first) *probe_head(bigrams, home(bigrams, hash(bigrams->seed, code, 0)), code) = (Slot){code, 0, column + 1};
    }
    return OK;
}

static inline void close_terms(Terms *terms) {
    close_dictionary(&terms->words);
    free(terms->unigrams);
    close_table(&terms->bigrams);
}

/* For each word, its own term and the bigram that it ends. */
static inline void look_up_terms(const Terms *terms, const uint32_t *words, int n, Context *context,
                                 uint32_t *unigrams, uint32_t *bigrams) {
    const Table table = terms->bigrams;
    size_t homes[MOST_TOKENS];
    uint32_t previous = context->previous, reach = context->reach, last_break = terms->last_break;
    for (int i = 0; i < n; previous = words[i++]) {
        homes[i] = home(&table, hash(table.seed, code_of(previous, words[i]), 0));
        prefetch(&table.slots[homes[i]]);
        unigrams[i] = terms->unigrams[2 * (size_t)words[i] + is_negated(words[i], last_break, &reach)];
    }
    previous = context->previous;
    for (int i = 0; i < n; previous = words[i++])
        bigrams[i] = probe_head(&table, homes[i], code_of(previous, words[i]))->value;
    *context = (Context){previous, reach};
}

static inline void find_terms(const Terms *terms, const Buffer *folded, ColumnSet *found) {
    Token tokens[MOST_TOKENS];
    uint32_t words[MOST_TOKENS], entries[2 * MOST_TOKENS];
    Context context = {0};
    for (Scanner scanner = scan(folded); has_more(&scanner);) {
        int n = next_tokens(&scanner, tokens);
        look_up_words(&terms->words, tokens, n, words);
        look_up_terms(terms, words, n, &context, entries, entries + n);
        add_columns(found, entries, 2 * n);
    }
}

#endif
