/* A perfect hash of a fitted vocabulary's bigrams, by hashing and displacing.

   Half the pairs in a text are not terms, so look-ups fall all over the table, and it must be small to stay
   in the cache. Each pair has one slot to look in, so no branch depends on the text. */
#ifndef FASTSDA_PAIRS_H
#define FASTSDA_PAIRS_H

#include "table.h"

/* The first word is not kept: codes ascend, so the column tells it. */
typedef struct {
    uint32_t second, entry; /* `entry` is column + 1, or 0 in an empty slot */
} Pair;

/* Pairs fall into small buckets, and each bucket has a pilot that steers its pairs to slots of their own. */
typedef struct {
    Pair *slots;
    uint16_t *pilots;
    uint32_t n_slots, n_buckets;
    uint64_t key;
} Pairs;

/* One to one, so that two codes can always be steered apart. */
static inline uint64_t scramble(const Pairs *pairs, uint64_t code) {
    code *= pairs->key | 1;
    return (code ^ code >> 32) * GOLDEN;
}

static inline uint32_t below(uint32_t limit, uint64_t random) { return (random >> 32) * limit >> 32; }

static inline uint32_t steer(const Pairs *pairs, uint64_t scrambled, uint16_t pilot) {
    return below(pairs->n_slots, (scrambled ^ pilot * GOLDEN) * 0xd6e8feb86659fd93);
}

static inline uint32_t place_of(const Pairs *pairs, uint64_t code) {
    uint64_t scrambled = scramble(pairs, code);
    return steer(pairs, scrambled, pairs->pilots[below(pairs->n_buckets, scrambled)]);
}

/* Find the first pilot that takes all of a bucket to free slots, and take them. Returns whether one does. */
static inline int settle(const Pairs *pairs, const uint64_t *bucket, uint32_t size, uint8_t *taken,
                         uint16_t *pilot) {
    for (*pilot = 0; *pilot < UINT16_MAX; ++*pilot) {
        uint32_t n_clashes = 0;
        for (uint32_t i = 0; i < size; i++) n_clashes += taken[steer(pairs, bucket[i], *pilot)];
        if (n_clashes) continue;
        for (uint32_t i = 0; i < size; i++) n_clashes += taken[steer(pairs, bucket[i], *pilot)]++;
        if (!n_clashes) return 1;
        for (uint32_t i = 0; i < size; i++) taken[steer(pairs, bucket[i], *pilot)] = 0;
    }
    return 0;
}

/* Returns whether every bucket has a pilot, or NO_MEMORY. */
static inline int find_pilots(Pairs *pairs, const int64_t *codes, uint32_t n) {
    uint64_t *members = calloc(n + 1, sizeof *members); /* scrambled codes, bucket by bucket */
    uint32_t *starts = calloc(pairs->n_buckets + 1, sizeof *starts), largest = 0;
    uint8_t *taken = calloc(pairs->n_slots, 1);
    int status = members && starts && taken ? 1 : NO_MEMORY;
    if (status == 1) {
        for (uint32_t i = 0; i < n; i++) starts[below(pairs->n_buckets, scramble(pairs, codes[i]))]++;
        for (uint32_t bucket = 0; bucket < pairs->n_buckets; bucket++)
            largest = starts[bucket] > largest ? starts[bucket] : largest;
        for (uint32_t bucket = 0; bucket < pairs->n_buckets; bucket++) starts[bucket + 1] += starts[bucket];
        for (uint32_t i = 0; i < n; i++) {
            uint64_t scrambled = scramble(pairs, codes[i]);
            members[--starts[below(pairs->n_buckets, scrambled)]] = scrambled;
        }
        status = largest < UINT8_MAX;
    }
    for (uint32_t size = largest; size > 0; size--) /* the largest go first, while there is room */
        for (uint32_t bucket = 0; status == 1 && bucket < pairs->n_buckets; bucket++)
            if (starts[bucket + 1] - starts[bucket] == size)
                status = settle(pairs, members + starts[bucket], size, taken, &pairs->pilots[bucket]);
    free(members);
    free(starts);
    free(taken);
    return status;
}

/* The codes are distinct, and the first is that of `first_column`. */
static inline int open_pairs(Pairs *pairs, Seed seed, const int64_t *codes, uint32_t n,
                             uint32_t first_column) {
    *pairs = (Pairs){.n_slots = n + n / 4 + 16, .n_buckets = n / 3 + 1, .key = seed.a};
    pairs->slots = calloc(pairs->n_slots, sizeof *pairs->slots);
    pairs->pilots = calloc(pairs->n_buckets, sizeof *pairs->pilots);
    int status = pairs->slots && pairs->pilots ? 0 : NO_MEMORY;
    while (status == 0 && (status = find_pilots(pairs, codes, n)) == 0) pairs->key += GOLDEN;
    if (status == NO_MEMORY) return NO_MEMORY;
    for (uint32_t i = 0; i < n; i++)
        pairs->slots[place_of(pairs, codes[i])] = (Pair){(uint32_t)codes[i], first_column + i + 1};
    return OK;
}

static inline void close_pairs(Pairs *pairs) {
    free(pairs->slots);
    free(pairs->pilots);
}

#endif
