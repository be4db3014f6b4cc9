/* A document's set of columns: each once, in the order in which they first occur or else ascending. */
#ifndef FASTSDA_COLUMNS_H
#define FASTSDA_COLUMNS_H

#include "bits.h"
#include "buffer.h"

/* Columns are added as column + 1, and 0 stands for none, so that adding needs no branch. */
typedef struct {
    uint64_t *members;
    uint64_t *summary; /* a bit for each element of `members` that is not zero, while they are ordered */
    size_t n_summaries;
    Buffer list;
} ColumnSet;

static inline int open_columns(ColumnSet *set, size_t n_columns) {
    set->n_summaries = n_columns / (64 * 64) + 1;
    set->summary = calloc(set->n_summaries * (1 + 64), sizeof(uint64_t));
    if (!set->summary) return NO_MEMORY;
    set->members = set->summary + set->n_summaries;
    return OK;
}

static inline void close_columns(ColumnSet *set) {
    free(set->summary);
    release(&set->list);
}

static inline int add_columns(ColumnSet *set, const uint32_t *entries, size_t n) {
    if (reserve(&set->list, (n + 1) * sizeof(int32_t))) return NO_MEMORY;
    int32_t *first = (int32_t *)(set->list.data + set->list.size), *last = first, *end = first;
    for (size_t i = 0; i < n; i++) { /* half are none, and would all wait for one word of `members` */
        *end = (int32_t)entries[i] - 1;
        end += entries[i] != 0;
    }
    for (const int32_t *at = first; at < end; at++) {
        uint32_t column = *at;
        uint64_t *members = &set->members[column / 64], before = *members;
        *members = before | (uint64_t)1 << column % 64;
        *last = column;
        last += !(before >> column % 64 & 1);
    }
    set->list.size += (last - first) * sizeof(int32_t);
    return OK;
}

/* Empty the set, and leave its columns in `list`, as int32_t. Returns their number. */
static inline ptrdiff_t take_columns(ColumnSet *set) {
    size_t n = set->list.size / sizeof(int32_t);
    for (size_t i = 0; i < n; i++) set->members[((uint32_t *)set->list.data)[i] / 64] = 0;
    set->list.size = 0;
    return n;
}

/* The same in ascending order, which needs no sorting. Or NO_MEMORY. */
static inline ptrdiff_t take_ordered_columns(ColumnSet *set) {
    size_t n = set->list.size / sizeof(int32_t);
    if (reserve(&set->list, (n + 2) * sizeof(int32_t))) return NO_MEMORY;
    int32_t *columns = (int32_t *)set->list.data, *last = columns;
    int32_t *occupied = columns + n + 1, *last_occupied = occupied;
    for (size_t i = 0; i < n; i++) set->summary[columns[i] / (64 * 64)] |= (uint64_t)1 << columns[i] / 64 % 64;
    for (size_t i = 0; i < set->n_summaries; i++) {
        last_occupied = list_bits(set->summary[i], (int32_t)i * 64, 4, last_occupied);
        set->summary[i] = 0;
    }
    for (; occupied < last_occupied; occupied++) {
        last = list_bits(set->members[*occupied], *occupied * 64, 3, last);
        set->members[*occupied] = 0;
    }
    set->list.size = 0;
    return n;
}

#endif
