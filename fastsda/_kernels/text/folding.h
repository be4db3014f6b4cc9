/* From a Python string to folded text, in which a byte alone tells what it is part of.

   Folded text is UTF-8 in lower case, and whatever is not ASCII is part of a word. _text/alphabet.py says
   what each character becomes; it is asked about a character when that first appears. */
#ifndef FASTSDA_FOLDING_H
#define FASTSDA_FOLDING_H

#include <Python.h>

#include "bits.h"
#include "buffer.h"

enum { N_CODE_POINTS = 0x110000, LONGEST_FOLD = 12 };
enum { MARGIN = 2 * BLOCK }; /* zeros on each side of a folded text, so that readers may overshoot */
enum { UNSEEN, KNOWN, TANGLED };

typedef struct {
    uint8_t bytes[LONGEST_FOLD], length;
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

static inline void fold_ascii(const uint8_t *text, size_t length, uint8_t backtick, uint8_t *out) {
    for (size_t i = 0; i < length; i++) {
        uint8_t c = text[i];
        out[i] = c == '`' ? backtick : (uint8_t)(c - 'A') < 26 ? c + ('a' - 'A') : c;
    }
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

/* Strings lie anywhere in memory, so the processor cannot foresee the next. */
static inline void prefetch_text(const PyObject *text) {
    for (int line = 0; line < 8; line++) prefetch((const void *)((uintptr_t)text + 64 * line));
}

/* KNOWN if it is done. UNSEEN asks for more of `folds`, and a TANGLED text must be folded by Python. */
static inline int fold_text(const Fold *folds, PyObject *text, Buffer *folded) {
    size_t length = PyUnicode_GET_LENGTH(text);
    const void *data = PyUnicode_DATA(text);
    if (open_text(folded, length)) return NO_MEMORY;
    if (PyUnicode_IS_ASCII(text)) {
        fold_ascii(data, length, folds['`'].bytes[0], start_of(folded));
        folded->size += length;
        return close_text(folded);
    }
    switch (PyUnicode_KIND(text)) { /* a loop for each width */
        case PyUnicode_1BYTE_KIND: return fold_unicode(folds, PyUnicode_1BYTE_KIND, data, length, folded);
        case PyUnicode_2BYTE_KIND: return fold_unicode(folds, PyUnicode_2BYTE_KIND, data, length, folded);
        default: return fold_unicode(folds, PyUnicode_4BYTE_KIND, data, length, folded);
    }
}

#endif
