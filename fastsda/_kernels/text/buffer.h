/* Memory that grows. All zeros is an empty buffer. */
#ifndef FASTSDA_BUFFER_H
#define FASTSDA_BUFFER_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { OK = 0, NO_MEMORY = -1 };

typedef struct {
    uint8_t *data;
    size_t size, capacity;
} Buffer;

/* Make room for `extra` bytes after the first `size`. */
static inline int reserve(Buffer *buffer, size_t extra) {
    if (buffer->data && extra <= buffer->capacity - buffer->size) return OK;
    size_t capacity = buffer->size + buffer->size / 2 + extra + 64;
    uint8_t *data = realloc(buffer->data, capacity);
    if (!data) return NO_MEMORY;
    buffer->data = data;
    buffer->capacity = capacity;
    return OK;
}

static inline int append(Buffer *buffer, const void *bytes, size_t size) {
    if (reserve(buffer, size)) return NO_MEMORY;
    memcpy(buffer->data + buffer->size, bytes, size);
    buffer->size += size;
    return OK;
}

static inline void release(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}

#endif
