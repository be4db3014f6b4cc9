/* Without VNNI, a third of the multiplications only widen 16-bit sums to 32 bits. Most entries of a right
   operand are small, so many groups can be summed in 16 bits first. `plan_runs` finds how many are safe
   for any codes, so the sums stay exact. */
#ifndef FASTSDA_RUNS_H
#define FASTSDA_RUNS_H

#include "bytes.h"
#include "dot.h"

#if defined(__AVX2__) && !defined(__AVXVNNI__) && !defined(__AVX512VNNI__)
#define HAS_RUNS

typedef int16_t halves __attribute__((vector_size(32)));

INLINE __m256i load_bytes(const void *from) { return _mm256_loadu_si256((const __m256i *)from); }

/* In a run, neither a lane's positive entries nor its negative ones exceed INT16_MAX / MAX_CODE in all. */
static void plan_panel(const int8_t *b, ptrdiff_t n_groups, uint8_t *runs) {
    const __m256i ones = _mm256_set1_epi8(1), zeros = _mm256_setzero_si256();
    halves totals[4] = {{0}}, sizes[4];
    *runs = 0;
    for (ptrdiff_t g = 0; g < n_groups; g++, b += LINE_BYTES) {
        halves is_over = {0};
        UNROLL for (int v = 0; v < 4; v++) {
            const __m256i x = load_bytes(b + v / 2 * sizeof x), side = v % 2 ? _mm256_sub_epi8(zeros, x) : x;
            sizes[v] = (halves)_mm256_maddubs_epi16(_mm256_max_epi8(side, zeros), ones);
            totals[v] += sizes[v];
            is_over |= totals[v] > INT16_MAX / MAX_CODE;
        }
        if (_mm256_movemask_epi8((__m256i)is_over) || *runs == UINT8_MAX) {
            *++runs = 0;
            UNROLL for (int v = 0; v < 4; v++) totals[v] = sizes[v];
        }
        ++*runs;
    }
}

static void plan_runs(Packed b, ptrdiff_t first, ptrdiff_t width) {
    for (ptrdiff_t k = 0; b.runs && k < b.depth; k += SLAB)
        for (ptrdiff_t j = first; j < first + width; j += PANEL)
            plan_panel(group_at(b, k, j), slab_depth(b, k) / GROUP, runs_at(b, k, j));
}

INLINE void add_group(int rows, halves (*sums)[2], const uint8_t *codes, ptrdiff_t stride, const int8_t *b) {
    const __m256i right[2] = {load_bytes(b), load_bytes(b + sizeof(__m256i))};
    UNROLL for (int r = 0; r < rows; r++) {
        int32_t group;
        memcpy(&group, codes + r * stride, sizeof group);
        UNROLL for (int v = 0; v < 2; v++)
            sums[r][v] += (halves)_mm256_maddubs_epi16(_mm256_set1_epi32(group), right[v]);
        __asm__("" : "+x"(sums[r][0]), "+x"(sums[r][1])); /* or GCC defers the additions, and spills */
    }
}

/* As `tile`, for one panel. The 16-bit sums stay in registers, and c in the first-level cache. */
INLINE void tile_in_runs(int rows, Block a, ptrdiff_t depth, const int8_t *b, const uint8_t *runs, Block c,
                         int is_first) {
    const uint8_t *codes = a.data, *end = codes + depth;
    UNROLL for (int r = 0; r < rows; r++)
        if (is_first) memset((int32_t *)c.data + r * c.stride, 0, PANEL * sizeof(int32_t));
    while (codes < end) {
        halves sums[ROWS][2];
        UNROLL for (int r = 0; r < rows; r++) sums[r][0] = sums[r][1] = (halves){0};
        const int n_groups = *runs++;
        for (int pairs = n_groups / 2; pairs; pairs--, codes += 2 * GROUP, b += 2 * LINE_BYTES) {
            add_group(rows, sums, codes, a.stride, b);
            add_group(rows, sums, codes + GROUP, a.stride, b + LINE_BYTES);
        }
        if (n_groups % 2) {
            add_group(rows, sums, codes, a.stride, b);
            codes += GROUP, b += LINE_BYTES;
        }
        UNROLL for (int r = 0; r < rows; r++)
            UNROLL for (int v = 0; v < 2; v++) {
                __m256i *total = (__m256i *)((int32_t *)c.data + r * c.stride) + v;
                const __m256i wide = _mm256_madd_epi16((__m256i)sums[r][v], _mm256_set1_epi16(1));
                _mm256_storeu_si256(total, _mm256_add_epi32(wide, load_bytes(total)));
            }
    }
}

/* Out of line, so that the loop has every register. */
static __attribute__((noinline)) void whole_tile_in_runs(Block a, ptrdiff_t depth, const int8_t *b,
                                                         const uint8_t *runs, Block c, int is_first) {
    tile_in_runs(ROWS, a, depth, b, runs, c, is_first);
}

#else
static void plan_runs(Packed b, ptrdiff_t first, ptrdiff_t width) {}
#endif

#endif
