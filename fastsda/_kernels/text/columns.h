/* A document's set of columns. Listing it gives each column once and in order, with no sorting. */
#ifndef FASTSDA_COLUMNS_H
#define FASTSDA_COLUMNS_H

#include "bits.h"
#include "buffer.h"

/* Columns are added as column + 1, and 0 stands for none, so that adding needs no branch. */
typedef struct {
    uint64_t *members;
    uint64_t *summary; /* a bit for each element of `members` that is not zero */
    size_t n_summaries, n_added;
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

static inline void add_columns(ColumnSet *set, const uint32_t *entries, size_t n) {
    uint64_t *members = set->members, *summary = set->summary;
    for (size_t i = 0; i < n; i++) {
        uint32_t entry = entries[i];
        members[entry / 64] |= (uint64_t)1 << entry % 64;
        summary[entry / (64 * 64)] |= (uint64_t)1 << entry / 64 % 64;
    }
    set->n_added += n;
}

/* Move the columns to `list`, as int32_t. Returns their number, or NO_MEMORY. */
static inline ptrdiff_t list_columns(ColumnSet *set) {
    size_t n_bits = set->n_summaries * 64 * 64, room = (set->n_added < n_bits ? set->n_added : n_bits) + 1;
    if (reserve(&set->list, 2 * room * sizeof(int32_t))) return NO_MEMORY;
    int32_t *columns = (int32_t *)set->list.data, *last = columns;
    int32_t *occupied = columns + room, *last_occupied = occupied;
    for (size_t i = 0; i < set->n_summaries; i++) {
        last_occupied = list_bits(set->summary[i], (int32_t)i * 64, 4, last_occupied);
        set->summary[i] = 0;
    }
    set->members[0] &= ~(uint64_t)1;
    for (; occupied < last_occupied; occupied++) {
        last = list_bits(set->members[*occupied], *occupied * 64 - 1, 3, last);
        set->members[*occupied] = 0;
    }
    set->n_added = 0;
    return last - columns;
}

#endif
