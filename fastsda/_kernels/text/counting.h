/* Counting the documents that hold each term. A corpus is word numbers, with a 0 after each document. */
#ifndef FASTSDA_COUNTING_H
#define FASTSDA_COUNTING_H

#include "dictionary.h"
#include "negation.h"

/* Add a folded text to a corpus, and its new words to the dictionary. */
static inline int add_document(Dictionary *dictionary, const Buffer *folded, Buffer *corpus) {
    Token tokens[MOST_TOKENS];
    uint32_t words[MOST_TOKENS], end = 0;
    for (Scanner scanner = scan(folded); has_more(&scanner);) {
        int n = next_tokens(&scanner, tokens);
        look_up_words(dictionary, tokens, n, words);
        for (int i = 0; i < n; i++)
            if (!words[i] && !(words[i] = add_word(dictionary, tokens[i]))) return NO_MEMORY;
        if (append(corpus, words, n * sizeof *words)) return NO_MEMORY;
    }
    return append(corpus, &end, sizeof end);
}

/* Give a corpus the word numbers of another dictionary, which gains the words that it lacks. */
static inline int renumber(Buffer *corpus, const Dictionary *from, Dictionary *to) {
    uint32_t *numbers = calloc(from->table.count + 1, sizeof *numbers), *words = (uint32_t *)corpus->data;
    int status = numbers ? OK : NO_MEMORY;
    for (uint32_t old = 1; status == OK && old <= from->table.count; old++)
        if (!(numbers[old] = add_word(to, word_of(from, old)))) status = NO_MEMORY;
    for (size_t i = 0; status == OK && i < corpus->size / sizeof *words; i++) words[i] = numbers[words[i]];
    free(numbers);
    return status;
}

/* The counts of the terms whose last word falls in one shard. Each shard reads the whole corpus, so no two
   threads share a term, and nothing needs merging. */
typedef struct {
    Table table; /* of codes; a slot's value is the count, and its tail the last document counted */
    uint32_t shard, n_shards, last_break;
    uint32_t document, previous, reach;
} Tally;

enum { TALLY_STEP = 512 };

/* Count the next `n` numbers of the corpus, at most TALLY_STEP. */
static inline int count_terms(Tally *tally, const uint32_t *words, size_t n) {
    if (enlarge(&tally->table, (tally->table.count + 2 * n) * 3 / 2, 0)) return NO_MEMORY;
    Tally t = *tally;
    uint64_t codes[2 * TALLY_STEP + 1];
    uint32_t documents[2 * TALLY_STEP + 1];
    size_t homes[2 * TALLY_STEP], n_codes = 0;
    for (size_t i = 0; i < n; t.previous = words[i++]) {
        uint32_t word = words[i], scattered = word * 0x9e3779b9u;
        int is_mine = (word != 0) & ((uint64_t)scattered * t.n_shards >> 32 == t.shard);
        codes[n_codes] = code_of(is_negated(word, t.last_break, &t.reach), word);
        codes[n_codes + 1] = code_of(t.previous, word);
        documents[n_codes] = documents[n_codes + 1] = t.document;
        n_codes += is_mine + (is_mine & (t.previous != 0));
        t.document += !word;
        t.reach &= -(uint32_t)(word != 0);
    }
    for (size_t i = 0; i < n_codes; i++) {
        homes[i] = home(&t.table, hash(t.table.seed, codes[i], 0));
        prefetch(&t.table.slots[homes[i]]);
    }
    for (size_t i = 0; i < n_codes; i++) {
        Slot *slot = probe_head(&t.table, homes[i], codes[i]);
        t.table.count += !slot->value;
        *slot = (Slot){codes[i], documents[i], slot->value + (!slot->value | (slot->tail != documents[i]))};
    }
    *tally = t;
    return OK;
}

#endif
