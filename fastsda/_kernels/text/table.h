/* A hash table with linear probing.

   The hash is keyed with random numbers, so no text can be written to collide. Nothing that the kernels
   return depends on where a key lands. */
#ifndef FASTSDA_TABLE_H
#define FASTSDA_TABLE_H

#include "bits.h"
#include "buffer.h"

#define GOLDEN UINT64_C(0x9e3779b97f4a7c15) /* multiplying by it scatters the bits */

typedef struct {
    uint64_t a, b, c;
} Seed;

typedef struct {
    uint64_t head;
    uint32_t tail;
    uint32_t value; /* 0 in an empty slot */
} Slot;

typedef struct {
    Slot *slots;
    size_t mask, count;
    int shift;
    Seed seed;
} Table;

/* Pair-multiply-shift, which is universal, and then a mix, so that regular keys do not form runs. */
static inline uint64_t hash(Seed seed, uint64_t head, uint32_t tail) {
    uint64_t sum = (seed.a + (uint32_t)head) * (seed.b + (head >> 32)) + seed.c * tail;
    return (sum ^ sum >> 32) * GOLDEN;
}

static inline size_t home(const Table *table, uint64_t key_hash) { return key_hash >> table->shift; }

static inline int open_table(Table *table, Seed seed, size_t n_slots) {
    int bits = 4;
    while ((size_t)1 << bits < n_slots) bits++;
    *table = (Table){calloc((size_t)1 << bits, sizeof(Slot)), ((size_t)1 << bits) - 1, 0, 64 - bits, seed};
    return table->slots ? OK : NO_MEMORY;
}

static inline void close_table(Table *table) {
    free(table->slots);
    *table = (Table){0};
}

/* From slot `at` on, the first that holds this key or is empty. */
static inline Slot *probe(const Table *table, size_t at, uint64_t head, uint32_t tail) {
    for (;; at++) {
        Slot *slot = &table->slots[at & table->mask];
        if (!(((slot->head ^ head) | (slot->tail ^ tail)) && slot->value)) return slot;
    }
}

/* Grow until there are `n_slots`. */
static inline int enlarge(Table *table, size_t n_slots) {
    if (n_slots <= table->mask + 1) return OK;
    Table larger;
    if (open_table(&larger, table->seed, n_slots)) return NO_MEMORY;
    for (const Slot *slot = table->slots; slot <= table->slots + table->mask; slot++) {
        if (!slot->value) continue;
        size_t at = home(&larger, hash(table->seed, slot->head, slot->tail));
        while (larger.slots[at & larger.mask].value) at++;
        larger.slots[at & larger.mask] = *slot;
    }
    larger.count = table->count;
    free(table->slots);
    *table = larger;
    return OK;
}

#endif
