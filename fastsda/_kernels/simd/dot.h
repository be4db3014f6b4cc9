/* Each processor's way to multiply unsigned by signed bytes and add the products, four to a 32-bit lane.

   `dot` takes GROUPS groups of four at once. A tile of ROWS by PANELS panels fills the registers. */
#ifndef FASTSDA_DOT_H
#define FASTSDA_DOT_H

#include "vector.h"

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__ARM_FEATURE_DOTPROD)
#include <arm_neon.h>
#endif

#if defined(__AVX512VNNI__)
typedef __m512i words;
enum { GROUPS = 1, ROWS = 6, PANELS = 4 };
#define repeat _mm512_set1_epi32
INLINE words dot(words sums, const words *a, const words *b) { return _mm512_dpbusd_epi32(sums, *a, *b); }

#elif defined(__AVXVNNI__)
typedef __m256i words;
enum { GROUPS = 1, ROWS = 6, PANELS = 1 };
#define repeat _mm256_set1_epi32
INLINE words dot(words sums, const words *a, const words *b) { return _mm256_dpbusd_avx_epi32(sums, *a, *b); }

#elif defined(__AVX2__)
typedef __m256i words;
enum { GROUPS = 2, ROWS = 4, PANELS = 1 };
#define repeat _mm256_set1_epi32
/* Four products of seven-bit operands fit 16 bits, so two groups share the widening. */
INLINE words dot(words sums, const words *a, const words *b) {
    words narrow = _mm256_add_epi16(_mm256_maddubs_epi16(a[0], b[0]), _mm256_maddubs_epi16(a[1], b[1]));
    return _mm256_add_epi32(sums, _mm256_madd_epi16(narrow, _mm256_set1_epi16(1)));
}

#elif defined(__ARM_FEATURE_DOTPROD)
typedef int32x4_t words;
enum { GROUPS = 1, ROWS = 6, PANELS = 1 };
#define repeat vdupq_n_s32
/* Both operands are signed here, which to a cell below 128 makes no difference. */
INLINE words dot(words sums, const words *a, const words *b) {
    return vdotq_s32(sums, vreinterpretq_s8_s32(*a), vreinterpretq_s8_s32(*b));
}

#else
#define PORTABLE_DOT
#endif

#endif
