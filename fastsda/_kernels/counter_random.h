/* Random numbers as pure functions of (seed, epoch, row, column), so that they depend neither on the
   order of the work nor on the device. The mixer is the output function of SplitMix64. */
#ifndef FASTSDA_COUNTER_RANDOM_H
#define FASTSDA_COUNTER_RANDOM_H

#ifdef __CUDACC__
#define COUNTER_FUNCTION __device__ inline
#else
#include <math.h>
#define COUNTER_FUNCTION static inline
#endif

typedef unsigned long long Key;

COUNTER_FUNCTION Key subkey(Key key, Key counter) {
    Key x = key + (counter + 1) * 0x9E3779B97F4A7C15ull;
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ull;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBull;
    return x ^ (x >> 31);
}

/* In [0, 1), from the top 24 bits, so exact in float32. */
COUNTER_FUNCTION float uniform(Key key) { return (float)(int)(key >> 40) * (1.0f / 16777216); }

/* Standard normal, by Box and Muller's transform. */
COUNTER_FUNCTION float normal(Key key) {
    return sqrtf(-2 * logf(1 - uniform(key))) * cosf(6.2831853f * uniform(key << 24));
}

/* The columns sampled for a batch are keyed by its first row, apart from that row's own mask. */
COUNTER_FUNCTION Key sample_key(Key epoch_key, Key first_row) { return subkey(~epoch_key, first_row); }

#endif
