/* A text where it lies: in a Python string, or in the buffers of an Arrow column. */
#ifndef FASTSDA_SPAN_H
#define FASTSDA_SPAN_H

#include <Python.h>

#include "bits.h"

/* The other kinds are Python's: 1, 2 or 4 bytes for each character. UTF-8 need not be valid. */
enum { ASCII = 0, UTF8 = 8 };

typedef struct {
    const uint8_t *data;
    uint64_t length : 56, kind : 8; /* the length is in characters, or for UTF-8 in bytes */
} Span;

static inline Span span_of_bytes(const void *data, size_t length) { return (Span){data, length, UTF8}; }

static inline Span span_of_string(PyObject *text) {
    int kind = PyUnicode_IS_ASCII(text) ? ASCII : PyUnicode_KIND(text);
    return (Span){PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text), kind};
}

static inline PyObject *string_of(Span span) {
    if (span.kind == UTF8) return PyUnicode_DecodeUTF8((const char *)span.data, span.length, "replace");
    return PyUnicode_FromKindAndData(span.kind == ASCII ? PyUnicode_1BYTE_KIND : span.kind, span.data,
                                     span.length);
}

/* Strings lie anywhere in memory, so the processor cannot foresee the next. */
static inline void prefetch_text(Span span) {
    for (int line = 0; line < 8; line++) prefetch((const void *)((uintptr_t)span.data + 64 * line));
}

#endif
