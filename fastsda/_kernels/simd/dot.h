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

/* Sums have a vector type of their own. In the intrinsics' type GCC would copy them at every step. */
#if defined(__AVX512VNNI__)
typedef int32_t words __attribute__((vector_size(64)));
enum { GROUPS = 1, ROWS = 6, PANELS = 4 };
INLINE words dot(words sums, const words *a, const words *b) {
    return (words)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)*a, (__m512i)*b);
}

#elif defined(__AVXVNNI__)
typedef int32_t words __attribute__((vector_size(32)));
enum { GROUPS = 1, ROWS = 6, PANELS = 1 };
INLINE words dot(words sums, const words *a, const words *b) {
    return (words)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)*a, (__m256i)*b);
}

#elif defined(__AVX2__)
typedef int32_t words __attribute__((vector_size(32)));
enum { GROUPS = 2, ROWS = 4, PANELS = 1 };
/* Four products of seven-bit operands fit 16 bits, so two groups share the widening. */
INLINE words dot(words sums, const words *a, const words *b) {
    const __m256i first = _mm256_maddubs_epi16((__m256i)a[0], (__m256i)b[0]);
    const __m256i second = _mm256_maddubs_epi16((__m256i)a[1], (__m256i)b[1]);
    return sums + (words)_mm256_madd_epi16(_mm256_add_epi16(first, second), _mm256_set1_epi16(1));
}

#elif defined(__ARM_FEATURE_DOTPROD)
typedef int32x4_t words;
enum { GROUPS = 1, ROWS = 5, PANELS = 1 };
/* Both operands are signed here, which to a code below 128 makes no difference. */
INLINE words dot(words sums, const words *a, const words *b) {
    return vdotq_s32(sums, vreinterpretq_s8_s32(*a), vreinterpretq_s8_s32(*b));
}

#else
#define PORTABLE_DOT
#endif

#endif
