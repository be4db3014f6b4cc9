/* The widest vector of `real` that the compiler's flags allow, and the functions we need of it.

   GCC and Clang map the type to SSE2, AVX2, AVX-512 or NEON. Other compilers get one lane. */
#ifndef FASTSDA_VECTOR_H
#define FASTSDA_VECTOR_H

#include <string.h>

#include "routines.h"

#define PASTE(kind, isa, bits) kind##_##isa##_##bits
#define EXPAND(kind, isa, bits) PASTE(kind, isa, bits)
#define TABLE(kind) EXPAND(kind, ISA, BITS)

#if BITS == 32
typedef float real;
typedef int32_t integer;
enum { MANTISSA_BITS = 23, EXPONENT_BIAS = 127, EXP_TERMS = 7 };
#else
typedef double real;
typedef int64_t integer;
enum { MANTISSA_BITS = 52, EXPONENT_BIAS = 1023, EXP_TERMS = 13 };
#endif

#if defined(VECTOR_BYTES) /* set by hand, to test a width that the processor lacks */
#elif defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#ifdef __GNUC__
typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
typedef integer bits __attribute__((vector_size(VECTOR_BYTES)));
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#define PREFETCH(address) __builtin_prefetch(address, 0, 2)
#define MASK(comparison) ((bits)(comparison))
#else
typedef real vec;
typedef integer bits;
#define INLINE static inline
#define UNROLL
#define PREFETCH(address) ((void)0)
#define MASK(comparison) (-(bits)(comparison))
#endif

enum { LANES = sizeof(vec) / sizeof(real), CACHE_LINE = 64 / sizeof(real) };

#if VECTOR_BYTES == 64 || defined(__aarch64__)
enum { TILE_ROWS = 6, TILE_VECTORS = 4 }; /* the part of a product that 32 registers hold */
#else
enum { TILE_ROWS = 6, TILE_VECTORS = 2 }; /* and 16 */
#endif

INLINE real *row_of(Block block, ptrdiff_t i) {
    return (real *)block.data + (block.rows ? block.rows[i] : i) * block.stride;
}

INLINE vec splat(real x) { return x - (vec){0}; }

/* The first n lanes; the others are zero. */
INLINE vec load(const real *from, ptrdiff_t n) {
    vec x = {0};
    memcpy(&x, from, n * sizeof(real));
    return x;
}

INLINE void store(real *to, vec x, ptrdiff_t n) { memcpy(to, &x, n * sizeof(real)); }

INLINE bits as_bits(vec x) {
    bits pattern;
    memcpy(&pattern, &x, sizeof x);
    return pattern;
}

INLINE vec from_bits(bits pattern) {
    vec x;
    memcpy(&x, &pattern, sizeof x);
    return x;
}

INLINE vec choose(bits mask, vec yes, vec no) {
    return from_bits((mask & as_bits(yes)) | (~mask & as_bits(no)));
}

/* max(x, low), except that NaN stays NaN, so that divergence shows. */
INLINE vec at_least(vec x, real low) { return choose(MASK(x < low), splat(low), x); }

INLINE bits sign_of(vec x) { return as_bits(x) & as_bits(splat(-0.0)); }

INLINE vec minus_abs(vec x) { return from_bits(as_bits(x) | as_bits(splat(-0.0))); }

/* For x <= 0, exp(x) = power * (1 + the result), where power is a power of two.
   Stopping at -40 keeps denormal numbers, which are slow, out of everything downstream. */
INLINE vec split_exp(vec x, vec *power) {
    const real rounder = (real)((integer)3 << (MANTISSA_BITS - 1));
    x = at_least(x, -40);
    vec shifted = x * (real)1.4426950408889634 + rounder, n = shifted - rounder;
    vec rest = x - n * (real)0.693359375 + n * (real)2.1219444005469058e-4; /* ln 2, in two parts */
    *power = from_bits((as_bits(shifted) - as_bits(splat(rounder)) + EXPONENT_BIAS) << MANTISSA_BITS);

    real factorial = 1;
    UNROLL for (int k = 2; k <= EXP_TERMS; k++) factorial *= k;
    vec series = splat(1 / factorial);
    UNROLL for (int k = EXP_TERMS; k > 1; k--) {
        factorial /= k;
        series = series * rest + 1 / factorial;
    }
    return series * rest;
}

/* Through exp(x) - 1, which keeps the relative error small near zero. */
INLINE vec vec_tanh(vec x) {
    vec power, fraction = split_exp(2 * minus_abs(x), &power);
    vec expm1 = power * fraction + (power - 1);
    return from_bits(as_bits((0 - expm1) / (expm1 + 2)) | sign_of(x));
}

#endif
