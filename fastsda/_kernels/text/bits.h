/* Bit sets, which let the text kernel list what it finds without a branch for each find. */
#ifndef FASTSDA_BITS_H
#define FASTSDA_BITS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>
#define HAS_SSE2
#endif

#ifdef __GNUC__
#define prefetch(address) __builtin_prefetch(address)
#define lowest_bit(bits) __builtin_ctzll(bits)
#else
#include <intrin.h>
#define prefetch(address) ((void)0)
static inline int lowest_bit(uint64_t bits) {
    unsigned long position;
    _BitScanForward64(&position, bits);
    return (int)position;
}
#endif

enum { BLOCK = 64 };

static inline uint64_t load64(const void *from) {
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

/* A bit for each flag, which is 0 or 255. Compilers vectorise the loops that make such flags. */
static inline uint64_t as_bit_set(const uint8_t flags[BLOCK]) {
    uint64_t bits = 0;
#ifdef HAS_SSE2
    for (int i = 0; i < BLOCK; i += 16)
        bits |= (uint64_t)_mm_movemask_epi8(_mm_loadu_si128((const __m128i *)(flags + i))) << i;
#else
    static const uint8_t places[8] = {1, 2, 4, 8, 16, 32, 64, 128};
    for (int i = 0; i < BLOCK; i += 8)
        bits |= ((load64(flags + i) & load64(places)) * 0x0101010101010101 >> 56) << i;
#endif
    return bits;
}

/* Write base + the position of each bit, `stride` at a time, and return the end of the list.
   The entry at the end is overwritten too. */
static inline int32_t *list_bits(uint64_t bits, int32_t base, int stride, int32_t *list) {
    do {
        for (int i = 0; i < stride; i++) {
            *list = base + lowest_bit(bits | (uint64_t)1 << 63);
            list += bits != 0;
            bits &= bits - 1;
        }
    } while (bits);
    return list;
}

/* The same for a set that is not sparse, four bits at a time. Four entries at the end are overwritten. */
static inline uint16_t *list_many_bits(uint64_t bits, uint16_t base, uint16_t *list) {
    static const uint8_t counts[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    static const uint16_t positions[16][4] = {
        {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
        {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3},
    };
    const uint64_t in_each = 0x0001000100010001;
    uint64_t bases = base * in_each;
    for (int i = 0; i < BLOCK; i += 4, bits >>= 4, bases += 4 * in_each) {
        uint64_t four = bases + load64(positions[bits & 15]);
        memcpy(list, &four, sizeof four);
        list += counts[bits & 15];
    }
    return list;
}

#endif
