/* From a text to folded text, in which a byte alone tells what it is part of.

   Folded text is UTF-8 in lower case, and whatever is not ASCII is part of a word. _text/alphabet.py says
   what each character becomes; it is asked about a character when that first appears. */
#ifndef FASTSDA_FOLDING_H
#define FASTSDA_FOLDING_H

#include "buffer.h"
#include "span.h"

enum { N_CODE_POINTS = 0x110000, MAX_FOLD_BYTES = 12 };
enum { MARGIN = 2 * BLOCK }; /* zeros on each side of a folded text, so that readers may overshoot */
enum { UNSEEN, KNOWN, TANGLED };

typedef struct {
    uint8_t bytes[MAX_FOLD_BYTES], length;
    /* Two neighbours fold independently unless the second's `lead` is below the first's `trail`. */
    uint8_t lead, trail;
    volatile uint8_t state; /* written last: other threads read the table while it is being filled */
} Fold;

#ifdef __GNUC__
#define state_of(fold) __atomic_load_n(&(fold)->state, __ATOMIC_ACQUIRE)
#define publish(fold, value) __atomic_store_n(&(fold)->state, value, __ATOMIC_RELEASE)
#else
#define state_of(fold) ((fold)->state)
#define publish(fold, value) ((fold)->state = (value))
#endif

static inline int is_digit(uint8_t c) { return (uint8_t)(c - '0') < 10; }
static inline int is_letter(uint8_t c) { return (uint8_t)(c - 'a') < 26; }
static inline int in_word(uint8_t c) { return is_digit(c) | is_letter(c) | (c >= 0x80); }

static inline uint8_t *start_of(const Buffer *folded) { return folded->data + MARGIN; }
static inline uint8_t *end_of(const Buffer *folded) { return folded->data + folded->size; }

static inline int open_text(Buffer *folded, size_t length) {
    folded->size = 0;
    if (reserve(folded, length + 2 * MARGIN)) return NO_MEMORY;
    memset(folded->data, 0, folded->size = MARGIN);
    return OK;
}

static inline int close_text(Buffer *folded) {
    if (reserve(folded, MARGIN)) return NO_MEMORY;
    memset(end_of(folded), 0, MARGIN);
    return KNOWN;
}

/* Returns whether the text is ASCII. If it is not, what was written is of no use. */
static inline int fold_ascii(const uint8_t *restrict text, size_t length, uint8_t backtick,
                             uint8_t *restrict out) {
    uint8_t bits = 0;
    for (size_t i = 0; i < length; i++) {
        uint8_t c = text[i];
        bits |= c;
        out[i] = c == '`' ? backtick : (uint8_t)(c - 'A') < 26 ? c + ('a' - 'A') : c;
    }
    return bits < 0x80;
}

static inline int fold_unicode(const Fold *folds, int kind, const void *text, size_t length, Buffer *folded) {
    enum { STRETCH = 256 };
    uint8_t trail = 0;
    for (size_t i = 0; i < length;) {
        if (reserve(folded, STRETCH * sizeof(Fold))) return NO_MEMORY;
        uint8_t *out = end_of(folded);
        for (size_t stop = Py_MIN(i + STRETCH, length); i < stop; i++) {
            const Fold *fold = &folds[PyUnicode_READ(kind, text, i)];
            int state = state_of(fold);
            if (state != KNOWN) return state;
            if (fold->lead < trail) return TANGLED;
            if (fold->length) trail = fold->trail;
            size_t n_bytes = fold->length;
            memcpy(out, fold, sizeof *fold);
            out += n_bytes;
        }
        folded->size = out - folded->data;
    }
    return close_text(folded);
}

/* The code point at `*at`, which moves past it, or N_CODE_POINTS if the bytes are not UTF-8. */
static inline uint32_t decode(const uint8_t **at, const uint8_t *end) {
    static const uint32_t least[4] = {0, 0x80, 0x800, 0x10000};
    uint32_t code = *(*at)++;
    if (code < 0x80) return code;
    int n_more = (code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);
    if (!n_more || code > 0xf4 || n_more > end - *at) return N_CODE_POINTS;
    code &= 0x3f >> n_more;
    for (int i = 0; i < n_more; i++) {
        if ((**at & 0xc0) != 0x80) return N_CODE_POINTS;
        code = code << 6 | (*(*at)++ & 0x3f);
    }
    return code < least[n_more] || code >= N_CODE_POINTS || code >> 11 == 0xd800 >> 11 ? N_CODE_POINTS : code;
}

static inline int fold_utf8(const Fold *folds, const uint8_t *at, const uint8_t *end, Buffer *folded) {
    enum { RUN = 16 };
    uint8_t trail = 0, backtick = folds['`'].bytes[0];
    while (at < end) {
        if (reserve(folded, (RUN + 1) * sizeof(Fold))) return NO_MEMORY;
        uint8_t *out = end_of(folded);
        /* ASCII never depends on what stands before it, so the next run needs no trail. */
        if (end - at > RUN && at[RUN] < 0x80 && fold_ascii(at, RUN, backtick, out)) {
            at += RUN, folded->size += RUN, trail = 0;
            continue;
        }
        for (const uint8_t *stop = end - at > RUN ? at + RUN : end; at < stop;) {
            uint32_t code = decode(&at, end);
            if (code == N_CODE_POINTS) return TANGLED;
            const Fold *fold = &folds[code];
            int state = state_of(fold);
            if (state != KNOWN) return state;
            if (fold->lead < trail) return TANGLED;
            if (fold->length) trail = fold->trail;
            size_t n_bytes = fold->length;
            memcpy(out, fold, sizeof *fold);
            out += n_bytes;
        }
        folded->size = out - folded->data;
    }
    return close_text(folded);
}

/* KNOWN if it is done. UNSEEN asks for more of `folds`, and a TANGLED text must be folded by Python. */
static inline int fold_text(const Fold *folds, Span text, Buffer *folded) {
    const uint8_t *data = text.data;
    size_t length = text.length;
    if (open_text(folded, length)) return NO_MEMORY;
    int may_be_ascii = text.kind == ASCII || text.kind == UTF8;
    if (may_be_ascii && fold_ascii(data, length, folds['`'].bytes[0], start_of(folded))) {
        folded->size += length;
        return close_text(folded);
    }
    switch (text.kind) { /* a loop for each width */
        case PyUnicode_1BYTE_KIND: return fold_unicode(folds, PyUnicode_1BYTE_KIND, data, length, folded);
        case PyUnicode_2BYTE_KIND: return fold_unicode(folds, PyUnicode_2BYTE_KIND, data, length, folded);
        case PyUnicode_4BYTE_KIND: return fold_unicode(folds, PyUnicode_4BYTE_KIND, data, length, folded);
        default: return fold_utf8(folds, data, data + length, folded);
    }
}

#endif
