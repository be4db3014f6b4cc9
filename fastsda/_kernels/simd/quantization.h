/* From floats to the operands of the integer product, and from its sums back to floats.

   These are plain loops, which the compiler vectorises. Nothing in them is fused or reordered, so every
   processor rounds alike. */
#include "bytes.h"
#include "runs.h"
#include "vector.h"

INLINE uint32_t pattern_of(float x) {
    uint32_t pattern;
    memcpy(&pattern, &x, sizeof x);
    return pattern;
}

/* Sizes are compared as integers, among which NaN is the largest. It then reaches the scale, and shows. */
INLINE int32_t larger_size(int32_t size, float x) {
    const int32_t other = (int32_t)(pattern_of(x) & INT32_MAX);
    return other > size ? other : size;
}

INLINE float step_for(int32_t size) {
    float peak;
    memcpy(&peak, &size, sizeof peak);
    return (peak < 1e-30f ? 1e-30f : peak) / PEAK;
}

/* The low byte of the nearest integer. */
INLINE uint32_t nearest(float x) { return pattern_of(x + 12582912.0f) & 0xFF; }

static void widen_ranges(const float *restrict x, ptrdiff_t n, float *restrict lows, float *restrict highs) {
    for (ptrdiff_t j = 0; j < n; j++) {
        lows[j] = x[j] < lows[j] ? x[j] : lows[j];
        highs[j] = x[j] > highs[j] ? x[j] : highs[j];
    }
}

static void quantize(const float *restrict x, ptrdiff_t n, const float *restrict inverse_steps,
                    const float *restrict origins, uint8_t *restrict out) {
    for (ptrdiff_t j = 0; j < n; j++) {
        const float place = x[j] * inverse_steps[j], whole = place + 12582912.0f - 12582912.0f;
        float code = whole - origins[j] - (float)(whole > place);
        code = code > 0 ? code : 0;
        out[j] = (uint8_t)nearest(code < MAX_CODE ? code : MAX_CODE);
    }
}

static void dequantize(const uint8_t *restrict codes, ptrdiff_t n, const float *restrict steps,
                      const float *restrict origins, float *restrict out) {
    for (ptrdiff_t j = 0; j < n; j++) out[j] = (codes[j] + origins[j] + 0.5f) * steps[j];
}

static void add_code_sums(const uint8_t *restrict codes, ptrdiff_t n, int32_t *restrict sums,
                          int32_t *restrict squares) {
    for (ptrdiff_t j = 0; j < n; j++) {
        sums[j] += codes[j];
        squares[j] += (uint16_t)(codes[j] * codes[j]);
    }
}

static float quantize_row(const float *restrict x, ptrdiff_t n, int dithers, uint8_t *restrict out) {
    int32_t size = 0;
    for (ptrdiff_t j = 0; j < n; j++) size = larger_size(size, x[j]);
    const float step = step_for(size), inverse = 1 / step;
    if (!dithers) {
        for (ptrdiff_t j = 0; j < n; j++) out[j] = (uint8_t)(nearest(x[j] * inverse) + ZERO_CODE);
        return step;
    }
    /* Multiples of the golden ratio, from a start that the row's own last bits choose. The noise stays just
       short of half a step, so that the peak is never rounded beyond itself. */
    uint32_t phase = (uint32_t)size * 0x85EBCA6Bu;
    for (ptrdiff_t j = 0; j < n; j++, phase += 0x9E3779B9u)
        out[j] = (uint8_t)(nearest(x[j] * inverse + (float)(int32_t)phase * 0x0.fffp-32f) + ZERO_CODE);
    return step;
}

/* A word holds one column's group. All the supported processors put its low byte first. */
INLINE uint32_t word_of(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return a | b << 8 | c << 16 | d << 24;
}

/* The words past `width` are zero, as far as the end of their panel. */
INLINE void store_groups(const uint32_t *groups, ptrdiff_t width, Packed out, ptrdiff_t k, ptrdiff_t first) {
    int8_t *to = group_at(out, k, first);
    const ptrdiff_t depth = slab_depth(out, k);
    for (ptrdiff_t j = 0; j < width; j += PANEL) memcpy(to + j * depth, groups + j, PANEL * GROUP);
}

/* A strip of row k, as zeros if there is no such row, and in `spare` if it must be changed. */
INLINE const float *strip_of(Unquantized w, ptrdiff_t k, ptrdiff_t first, ptrdiff_t width, float *spare) {
    static const float zeros[STRIP];
    if (k >= w.depth) return zeros;
    const float *row = row_of(w.block, k) + first;
    if (!w.row_scales) return row;
    for (ptrdiff_t j = 0; j < width; j++) spare[j] = row[j] * w.row_scales[k];
    if (w.skips_diagonal && k >= first && k < first + width) spare[k - first] = 0;
    return spare;
}

static void quantize_columns(Unquantized w, ptrdiff_t first, ptrdiff_t width, Quantized out) {
    int32_t sizes[STRIP] = {0}, offsets[STRIP] = {0};
    uint32_t groups[STRIP] = {0};
    float spare[GROUP][STRIP], inverses[STRIP];
    const float *x[GROUP];
    for (ptrdiff_t k = 0; k < w.depth; k += GROUP) {
        for (int g = 0; g < GROUP; g++) x[g] = strip_of(w, k + g, first, width, spare[g]);
        for (ptrdiff_t j = 0; j < width; j++)
            UNROLL for (int g = 0; g < GROUP; g++) sizes[j] = larger_size(sizes[j], x[g][j]);
    }
    for (ptrdiff_t j = 0; j < width; j++) inverses[j] = 1 / (out.steps[first + j] = step_for(sizes[j]));

    for (ptrdiff_t k = 0; k < out.packed.depth; k += GROUP) {
        int32_t centres[GROUP];
        for (int g = 0; g < GROUP; g++) {
            x[g] = strip_of(w, k + g, first, width, spare[g]);
            centres[g] = w.centres && k + g < w.depth ? w.centres[k + g] : ZERO_CODE;
        }
        for (ptrdiff_t j = 0; j < width; j++) {
            uint32_t bytes[GROUP];
            UNROLL for (int g = 0; g < GROUP; g++) bytes[g] = nearest(x[g][j] * inverses[j]);
            groups[j] = word_of(bytes[0], bytes[1], bytes[2], bytes[3]);
            UNROLL for (int g = 0; g < GROUP; g++)
                offsets[j] += centres[g] * ((int32_t)(bytes[g] << 24) >> 24);
        }
        store_groups(groups, width, out.packed, k, first);
    }
    memcpy(out.offsets + first, offsets, width * sizeof(int32_t));
    plan_runs(out.packed, first, width);
}

/* The groups that start at row k. Rows past the last are zero. */
INLINE void group_codes(Block codes, ptrdiff_t n_rows, ptrdiff_t k, ptrdiff_t first, ptrdiff_t width,
                        uint32_t *restrict groups) {
    static const uint8_t zeros[STRIP];
    const uint8_t *x[GROUP];
    for (int g = 0; g < GROUP; g++)
        x[g] = k + g < n_rows ? (uint8_t *)codes.data + (k + g) * codes.stride + first : zeros;
    for (ptrdiff_t j = 0; j < width; j++) groups[j] = word_of(x[0][j], x[1][j], x[2][j], x[3][j]);
}

static void pack_codes(Block codes, ptrdiff_t n_rows, const uint8_t *centres, ptrdiff_t first,
                       ptrdiff_t width, Packed out) {
    uint32_t groups[STRIP] = {0};
    for (ptrdiff_t k = 0; k < out.depth; k += GROUP) {
        group_codes(codes, n_rows, k, first, width, groups);
        /* Take the centre from each byte. The top bit is lent first, so that none borrows from the next. */
        for (ptrdiff_t j = 0; j < width; j++)
            groups[j] = ((groups[j] | 0x80808080u) - centres[first + j] * 0x01010101u) ^ 0x80808080u;
        store_groups(groups, width, out, k, first);
    }
    plan_runs(out, first, width);
}

static void transpose_codes(Block codes, ptrdiff_t n_rows, ptrdiff_t first, ptrdiff_t width, Block out) {
    enum { LINE_GROUPS = LINE_BYTES / GROUP };
    uint32_t groups[LINE_GROUPS][STRIP], line[LINE_GROUPS];
    for (ptrdiff_t k = 0; k < n_rows; k += LINE_BYTES) {
        for (int g = 0; g < LINE_GROUPS; g++)
            group_codes(codes, n_rows, k + g * GROUP, first, width, groups[g]);
        for (ptrdiff_t j = 0; j < width; j++) {
            UNROLL for (int g = 0; g < LINE_GROUPS; g++) line[g] = groups[g][j];
            memcpy((uint8_t *)out.data + (first + j) * out.stride + k, line, sizeof line);
        }
    }
}

static void add_sums(const int32_t *restrict sums, ptrdiff_t n, const int32_t *restrict offsets,
                     const float *restrict steps, float row_step, float *restrict out) {
    for (ptrdiff_t j = 0; j < n; j++) out[j] += (float)(sums[j] - offsets[j]) * steps[j] * row_step;
}

/* Lambert's continued fraction, cut after seven terms. It is within 1e-4 of tanh, and never beyond 1. */
INLINE float rough_tanh(float x) {
    x = x < -4.97f ? -4.97f : x;
    x = x > 4.97f ? 4.97f : x;
    const float x2 = x * x, x4 = x2 * x2;
    return x * (135135 + 17325 * x2 + (378 + x2) * x4) / (135135 + 62370 * x2 + (3150 + 28 * x2) * x4);
}

static void finish_sums(const int32_t *restrict sums, ptrdiff_t n, Finish f, float *restrict out) {
#define FINISH(diagonal)                                                                              \
    for (ptrdiff_t j = 0; j < n; j++)                                                                 \
    out[j] = (float)(sums[j] - f.offsets[j]) * f.steps[j] * f.row_step + (diagonal + f.bias[j])
    if (f.x_codes)
        FINISH((f.x_codes[j] + 0.5f) * f.gain[j]);
    else if (f.x)
        FINISH(f.x[j] * f.gain[j]);
    else
        FINISH(0);
    if (f.squashes)
        for (ptrdiff_t j = 0; j < n; j++) out[j] = rough_tanh(out[j]);
}

static void add_scatter_row(const int32_t *restrict sums, ptrdiff_t n, RankOne scale, RankOne first,
                            RankOne second, float *restrict out) {
    for (ptrdiff_t j = 0; j < n; j++)
        out[j] += (float)(sums[j] * scale.factor * scale.vector[j] + first.factor * first.vector[j] +
                          second.factor * second.vector[j]);
}
