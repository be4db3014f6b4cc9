/* Replacing each emoticon in a folded text by a capital letter. _text/emoticons.py has the rules. */
#ifndef FASTSDA_EMOTICONS_H
#define FASTSDA_EMOTICONS_H

#include "folding.h"

enum { FILLER = 'Z' }; /* takes the place of the rest of the emoticon */
enum { ANYTHING, NO_SYMBOL, NO_WORD, SENTENCE_END };

typedef struct {
    uint8_t spelling[8], mask[8];
    uint8_t length, eyes; /* `eyes` is the position of the first byte for which may_be_eyes holds */
    uint8_t before, after, letter;
} Emoticon;

static inline int may_be_eyes(uint8_t c) { return ((uint8_t)(c - ':') < 4) | ((uint8_t)(c - '^') < 2); }

static inline int may_start(int rule, const uint8_t *start) {
    if (rule == NO_WORD) return !in_word(start[-1]);
    return rule == ANYTHING || !(is_digit(start[-1]) || (is_letter(start[-1]) && !in_word(start[-2])));
}

static inline int may_end(int rule, const uint8_t *end, const uint8_t *text_end) {
    if (rule == SENTENCE_END) {
        end += *end == ' ';
        return end == text_end || memchr(".!\r\n", *end, 4);
    }
    int is_decimal = (*end == '.' || *end == ',') && is_digit(end[1]);
    return rule == ANYTHING || !(in_word(*end) || memchr("/$%", *end, 3) || is_decimal);
}

static inline void mark_emoticon(const Emoticon *emoticons, size_t n, uint8_t *eyes,
                                 const uint8_t *text_end) {
    for (const Emoticon *emoticon = emoticons; emoticon < emoticons + n; emoticon++) {
        uint8_t *start = eyes - emoticon->eyes, *end = start + emoticon->length;
        if ((load64(start) & load64(emoticon->mask)) != load64(emoticon->spelling)) continue;
        if (!may_start(emoticon->before, start)) continue;
        while (*end == end[-1] && !memchr("/:^", *end, 3)) end++;
        if (!may_end(emoticon->after, end, text_end)) continue;
        memset(start, FILLER, end - start);
        *start = emoticon->letter;
        return;
    }
}

static inline void mark_emoticons(const Emoticon *emoticons, size_t n, Buffer *folded) {
    for (uint8_t *block = start_of(folded), *end = end_of(folded); n && block < end; block += BLOCK) {
        uint8_t flags[BLOCK];
        for (int i = 0; i < BLOCK; i++) flags[i] = -may_be_eyes(block[i]);
        for (uint64_t eyes = as_bit_set(flags); eyes; eyes &= eyes - 1)
            mark_emoticon(emoticons, n, block + lowest_bit(eyes), end);
    }
}

#endif
