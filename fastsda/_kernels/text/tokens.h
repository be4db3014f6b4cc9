/* Cutting a folded text into tokens, as `tokenize` in _text/rules.py does.

   The text is read a window at a time, so the later stages work in the first-level cache on any text. */
#ifndef FASTSDA_TOKENS_H
#define FASTSDA_TOKENS_H

#include "emoticons.h"

enum { WINDOW = 16 * BLOCK, MAX_TOKENS = WINDOW + 4 };

typedef struct {
    const uint8_t *start; /* at least 16 bytes can be read from here */
    size_t length;
} Token;

typedef struct {
    uint8_t *next, *end;
    const uint8_t *unfinished; /* the start of a token that the last window did not end */
    uint64_t after_word, after_single;
} Scanner;

static const uint8_t NOT[16] = "not";

static inline Scanner scan(const Buffer *folded) {
    return (Scanner){.next = start_of(folded), .end = end_of(folded)};
}

/* One of ",.;?!", or an emoticon. GCC makes five plain comparisons a bit test, and then cannot vectorise. */
static inline int stands_alone(uint8_t c) {
    return ((c | 2) == '.') | ((c | 4) == '?') | (c == '!') | ((uint8_t)(c - 'A') < FILLER - 'A');
}

/* Blank each <br>, and turn each "n't" into "not". Returns where those "not"s start. */
static inline uint64_t rewrite(uint8_t *block) {
    uint8_t flags[BLOCK];
    for (int i = 0; i < BLOCK; i++)
        flags[i] = -((block[i] == '<') | ((block[i] == 'n') & (block[i + 1] == '\'')));
    uint64_t nots = 0;
    for (uint64_t found = as_bit_set(flags); found; found &= found - 1) {
        uint8_t *at = block + lowest_bit(found);
        if (!memcmp(at, "n't", 3)) {
            at[1] = 'o';
            nots |= (uint64_t)1 << lowest_bit(found);
        } else if (!memcmp(at, "<br", 3)) {
            int length = 3 + (at[3] == ' ');
            length += at[length] == '/';
            if (at[length] == '>') memset(at, ' ', length);
        }
    }
    return nots;
}

/* The length of the stem of a word such as "dont", or else 0. */
static inline size_t negated_stem(Token word) {
    static const char stems[][7] = {"do",   "does", "did", "is",    "was",   "are",    "were", "has",
                                    "have", "had",  "ca",  "would", "could", "should", "wo"};
    const uint8_t *end = word.start + word.length;
    if (!memcmp(end - 4, "nnot", 4)) return word.length == 6 && !memcmp(word.start, "ca", 2) ? 2 : 0;
    if (memcmp(end - 2, "nt", 2) || word.length < 4 || word.length > 8) return 0;
    char stem[sizeof *stems] = {0};
    memcpy(stem, word.start, word.length - 2);
    for (size_t i = 0; i < sizeof stems / sizeof *stems; i++)
        if (!memcmp(stem, stems[i], sizeof stem)) return word.length - 2;
    return 0;
}

static inline int has_more(const Scanner *scanner) { return scanner->next <= scanner->end; }

/* The tokens that end in the next window. Returns their number, which may be 0 before the text's end. */
static inline int next_tokens(Scanner *scanner, Token tokens[MAX_TOKENS]) {
    uint16_t starts[WINDOW + 8], ends[WINDOW + 8];
    uint16_t *last_start = starts + (scanner->unfinished != NULL), *last_end = ends;
    const uint8_t *window = scanner->next;
    starts[0] = 0;
    for (int base = 0; base < WINDOW && has_more(scanner); base += BLOCK, scanner->next += BLOCK) {
        uint8_t *block = scanner->next;
        uint64_t nots = rewrite(block);
        uint8_t word_flags[BLOCK], single_flags[BLOCK];
        for (int i = 0; i < BLOCK; i++) {
            word_flags[i] = -in_word(block[i]);
            single_flags[i] = -stands_alone(block[i]);
        }
        uint64_t word = as_bit_set(word_flags), single = as_bit_set(single_flags);
        uint64_t after_word = word << 1 | scanner->after_word;
        uint64_t after_single = single << 1 | scanner->after_single;
        uint64_t continues = word & after_word & ~nots;
        last_start = list_many_bits((word | single) & ~continues, base, last_start);
        last_end = list_many_bits((after_word | after_single) & ~continues, base, last_end);
        scanner->after_word = word >> 63;
        scanner->after_single = single >> 63;
    }

    int n_ended = (int)(last_end - ends), n = 0;
    const uint8_t *start = scanner->unfinished ? scanner->unfinished : window + starts[0];
    for (int i = 0; i < n_ended; start = window + starts[++i]) {
        Token token = {start, window + ends[i] - start};
        size_t stem = negated_stem(token);
        if (stem) {
            tokens[n++] = (Token){start, stem};
            token = (Token){NOT, 3};
        }
        tokens[n++] = token;
    }
    scanner->unfinished = last_start - starts > n_ended ? start : NULL;
    return n;
}

#endif
