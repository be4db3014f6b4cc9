/* Products of bytes: their operands, and a table of routines for each instruction set.

   The left operand is rows of codes, from 0 to MAX_CODE. The right one is packed, and lies within
   PEAK of zero. That is seven bits each, with which AVX2's 16-bit sums cannot saturate. If it has room for
   runs, it may lie within MAX_CODE. */
#ifndef FASTSDA_BYTES_H
#define FASTSDA_BYTES_H

#include "routines.h"

enum {
    MAX_CODE = 127,
    ZERO_CODE = 64,
    PEAK = 63,
    MAX_DEPTH = 1 << 17, /* products that a 32-bit sum can hold */
    GROUP = 4,         /* products that one lane adds at once */
    PANEL = 16,        /* columns whose groups share a cache line */
    SLAB = 1024,       /* rows that are packed together */
    STRIP = 256,       /* the most columns that a routine rounds or packs in one call */
    LINE_BYTES = 64
};

/* Slabs of panels of groups. The depth is padded to two groups and the width to a panel. */
typedef struct {
    int8_t *data;
    ptrdiff_t depth, width;
    uint8_t *runs; /* null, or a byte for each line of the data, which is zero until runs.h fills it */
} Packed;

static inline ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

static inline Packed packed(void *data, ptrdiff_t depth, ptrdiff_t width) {
    return (Packed){data, (depth + 2 * GROUP - 1) & -2 * GROUP, (width + PANEL - 1) & -PANEL, NULL};
}

static inline ptrdiff_t slab_depth(Packed b, ptrdiff_t k) { return least(SLAB, b.depth - (k & -SLAB)); }

/* For the first row of a group, and the first column of a panel. */
static inline int8_t *group_at(Packed b, ptrdiff_t k, ptrdiff_t j) {
    return b.data + (k & -SLAB) * b.width + j * slab_depth(b, k) + k % SLAB * PANEL;
}

static inline uint8_t *runs_at(Packed b, ptrdiff_t k, ptrdiff_t j) {
    return b.runs ? b.runs + (group_at(b, k, j) - b.data) / LINE_BYTES : NULL;
}

/* Float weights. With `row_scales` their rows are scaled, and their diagonal can be left out.
   `centres` has the code that stands for zero in each input, and is null if that is ZERO_CODE. */
typedef struct {
    Block block;
    ptrdiff_t depth;
    const float *row_scales;
    const uint8_t *centres;
    int skips_diagonal;
} Unquantized;

/* Weights in bytes. Column j of a product is (its sum - offsets[j]) * steps[j]. */
typedef struct {
    Packed packed;
    float *steps;
    int32_t *offsets;
} Quantized;

/* From a row of sums to (sums - offsets) * steps * row_step + x * gain + bias, and perhaps its tanh.
   x is floats, or codes that count as their number plus a half, or neither. */
typedef struct {
    const int32_t *offsets;
    const float *steps;
    float row_step;
    const float *x;
    const uint8_t *x_codes;
    const float *gain, *bias;
    int squashes;
} Finish;

/* A column's `first` is always the first of a panel. Rows of codes reach to a whole number of lines. */
struct Bytes {
    /* Whether `multiply` beats float32. */
    int is_fast;
    /* sums = a b[:, first : first + width], where row i needs only its first reach + i columns. */
    void (*multiply)(Block a, ptrdiff_t n_rows, Packed b, ptrdiff_t first, ptrdiff_t width, ptrdiff_t reach,
                     Block sums, Upcoming upcoming);

    void (*widen_ranges)(const float *x, ptrdiff_t n, float *lows, float *highs);
    /* floor(x * inverse_steps) - origins, or the nearest code that there is. */
    void (*quantize)(const float *x, ptrdiff_t n, const float *inverse_steps, const float *origins,
                    uint8_t *out);
    /* The middle of each code's range. */
    void (*dequantize)(const uint8_t *codes, ptrdiff_t n, const float *steps, const float *origins,
                      float *out);
    void (*add_code_sums)(const uint8_t *codes, ptrdiff_t n, int32_t *sums, int32_t *squares);

    /* Codes about ZERO_CODE, whose step is returned. Dithered, they are right on average. */
    float (*quantize_row)(const float *x, ptrdiff_t n, int dithers, uint8_t *out);
    /* Each column gets its own step. */
    void (*quantize_columns)(Unquantized w, ptrdiff_t first, ptrdiff_t width, Quantized out);
    /* Some columns of codes less their centres, as a right operand with runs, or transposed as a left one. */
    void (*pack_codes)(Block codes, ptrdiff_t n_rows, const uint8_t *centres, ptrdiff_t first,
                       ptrdiff_t width, Packed out);
    void (*transpose_codes)(Block codes, ptrdiff_t n_rows, ptrdiff_t first, ptrdiff_t width, Block out);

    /* out += (sums - offsets) * steps * row_step */
    void (*add_sums)(const int32_t *sums, ptrdiff_t n, const int32_t *offsets, const float *steps,
                     float row_step, float *out);
    void (*finish_sums)(const int32_t *sums, ptrdiff_t n, Finish finish, float *out);
    /* out += sums * scale + first + second, in float64. */
    void (*add_scatter_row)(const int32_t *sums, ptrdiff_t n, RankOne scale, RankOne first, RankOne second,
                            float *out);
};

#endif
