/* Taking HTML's entities and tags out of a folded text, as `untagged` in _text/markup.py does. */
#ifndef FASTSDA_MARKUP_H
#define FASTSDA_MARKUP_H

#include "dictionary.h"
#include "folding.h"

typedef struct {
    Dictionary names;          /* such as "&amp" and "<br" */
    const uint32_t *values;  /* by the name's number: an entity's code point */
} Markup;

/* The number of the name that starts with the sign at `sign`, or 0. It sets `end`. */
static inline uint32_t name_at(const Markup *markup, uint8_t sign, const uint8_t *start, const uint8_t **end) {
    uint8_t name[32] = {sign};
    size_t length = 1;
    for (*end = start; length < SHORT_WORD && (is_letter(**end) || is_digit(**end)); ++*end)
        name[length++] = **end;
    Token word = {name, length};
    return slot_of(&markup->names, word, key_of(&markup->names.table, word))->value;
}

/* The code point of what follows an ampersand, or 0 if that is no entity. It sets `end`. */
static inline uint32_t entity_at(const Markup *markup, const uint8_t *at, const uint8_t **end) {
    uint32_t code = 0;
    if (*at != '#') code = markup->values[name_at(markup, '&', at, &at)];
    else {
        int is_hex = at[1] == 'x';
        at += 1 + is_hex;
        for (int n = 0; n < 7 && (is_digit(*at) || (is_hex && (uint8_t)(*at - 'a') < 6)); n++, at++)
            code = code * (is_hex ? 16 : 10) + (is_digit(*at) ? *at - '0' : *at - 'a' + 10);
    }
    *end = at + 1;
    return *at == ';' && code < N_CODE_POINTS && code >> 11 != 0xd800 >> 11 ? code : 0;
}

/* Where the tag ends that opens before `at`, or NULL. */
static inline const uint8_t *tag_end(const Markup *markup, const uint8_t *at, const uint8_t *end) {
    if (!name_at(markup, '<', at + (*at == '/'), &at)) return NULL;
    const uint8_t *bare = at + (*at == ' ');
    bare += *bare == '/';
    if (*bare == '>') return bare + 1;
    if (*at != ' ') return NULL;
    int has_value = 0;
    for (; at < end && *at != '<' && *at != '>'; at++) has_value |= *at == '=';
    return has_value && *at == '>' ? at + 1 : NULL;
}

/* KNOWN if it is done. Otherwise the text is spoilt, and Python must fold it. */
static inline int replace_entities(const Markup *markup, const Fold *folds, Buffer *folded) {
    const uint8_t *end = end_of(folded), *at = memchr(start_of(folded), '&', end - start_of(folded));
    if (!at) return KNOWN;
    uint8_t *out = (uint8_t *)at;
    while (at < end) {
        const uint8_t *after = at + 1, *entity_end;
        uint32_t code = 0;
        for (uint32_t next = '&'; next == '&' && (next = entity_at(markup, after, &entity_end));)
            code = next, after = entity_end; /* "&amp;lt;" was escaped twice */
        if (!code) *out++ = '&';
        else {
            const Fold *fold = &folds[code];
            if (state_of(fold) != KNOWN || fold->length > after - out) return TANGLED;
            out = (uint8_t *)memcpy(out, fold->bytes, fold->length) + fold->length;
        }
        if (!(at = memchr(after, '&', end - after))) at = end;
        out = (uint8_t *)memmove(out, after, at - after) + (at - after);
    }
    folded->size = out - folded->data;
    return close_text(folded);
}

static inline int replace_tags(const Markup *markup, Buffer *folded) {
    const uint8_t *end = end_of(folded), *at = memchr(start_of(folded), '<', end - start_of(folded));
    if (!at) return KNOWN;
    uint8_t *out = (uint8_t *)at;
    while (at < end) {
        const uint8_t *after = tag_end(markup, at + 1, end);
        *out++ = after ? ' ' : '<';
        if (!after) after = at + 1;
        if (!(at = memchr(after, '<', end - after))) at = end;
        out = (uint8_t *)memmove(out, after, at - after) + (at - after);
    }
    folded->size = out - folded->data;
    return close_text(folded);
}

static inline int untag(const Markup *markup, const Fold *folds, Buffer *folded) {
    int state = replace_entities(markup, folds, folded);
    return state == KNOWN ? replace_tags(markup, folded) : state;
}

#endif
