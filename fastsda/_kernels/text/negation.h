/* Which words a negation reaches. The first word numbers are the negations, and the next end a clause. */
#ifndef FASTSDA_NEGATION_H
#define FASTSDA_NEGATION_H

#include <stdint.h>

enum { NUMBER_OF_NOT = 1, LAST_NEGATION = 6, NEGATION_REACH = 5 };
enum { LAST_PUNCTUATION = 11 };

static inline uint32_t is_punctuation(uint32_t word) {
    return (word > LAST_NEGATION) & (word <= LAST_PUNCTUATION);
}

/* Whether this word is negated. `reach` has a bit for each word that is still to be; it starts at 0. */
static inline uint32_t is_negated(uint32_t word, uint32_t last_break, uint32_t *reach) {
    /* An unknown word, number 0, wraps round and is ordinary. */
    uint32_t left = *reach & -(uint32_t)(word - 1 >= last_break);
    *reach = left >> 1 | (-(uint32_t)(word - 1 < LAST_NEGATION) & ((1 << NEGATION_REACH) - 1));
    return left & 1;
}

/* A term's code: a word's number in the low half and, for a bigram, the word before it in the high. */
static inline uint64_t code_of(uint32_t first, uint32_t second) { return (uint64_t)first << 32 | second; }

#endif
