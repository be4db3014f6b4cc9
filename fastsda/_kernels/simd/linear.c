/* Sparse products, scatter rows and activations. Compiled for each instruction set and precision. */
#include "vector.h"

enum { MAX_SUMS = 8 }; /* vectors held in registers: enough to hide the latency of an addition */

INLINE vec activate(vec x, int activation) {
    return activation == TANH ? vec_tanh(x) : activation == RECTIFIER ? at_least(x, 0) : x;
}

/* `count` vectors of one output row stay in registers while the sparse row's entries go by. */
INLINE void product_strip(int count, ptrdiff_t lanes, Sparse a, ptrdiff_t row, const real *b,
                          ptrdiff_t stride, const real *start, int activation, real *out) {
    const real *values = a.values;
    vec sums[MAX_SUMS];
    UNROLL for (int v = 0; v < count; v++) sums[v] = load(start + v * LANES, lanes);
    for (ptrdiff_t entry = a.starts[row]; entry < a.starts[row + 1]; entry++) {
        const real *weights = b + a.indices[entry] * stride;
        UNROLL for (int v = 0; v < count; v++) sums[v] += values[entry] * load(weights + v * LANES, lanes);
    }
    UNROLL for (int v = 0; v < count; v++) store(out + v * LANES, activate(sums[v], activation), lanes);
}

static void sparse_product(Sparse a, ptrdiff_t n_rows, Block b, ptrdiff_t width, const void *bias,
                           int activation, Block out) {
    enum { ROWS_AHEAD = 2, LINES_AHEAD = 16 };
    for (ptrdiff_t i = 0; i < n_rows; i++) {
        /* Output rows lie too far apart for the processor to foresee them. */
        if (i + ROWS_AHEAD < n_rows)
            for (ptrdiff_t j = 0; j < width && j < LINES_AHEAD * CACHE_LINE; j += CACHE_LINE)
                PREFETCH(row_of(out, i + ROWS_AHEAD) + j);

        real *y = row_of(out, i);
        const real *start = bias ? bias : y, *weights = b.data;
        ptrdiff_t j = 0;
#define STRIP(count, lanes) \
    product_strip(count, lanes, a, i, weights + j, b.stride, start + j, activation, y + j)
        for (; j + MAX_SUMS * LANES <= width; j += MAX_SUMS * LANES) STRIP(MAX_SUMS, LANES);
        for (; j + 4 * LANES <= width; j += 4 * LANES) STRIP(4, LANES);
        for (; j + LANES <= width; j += LANES) STRIP(1, LANES);
        if (j < width) STRIP(1, width - j);
    }
}

INLINE void ordered_tile(int rows, int vectors, ptrdiff_t lanes, const real *a, ptrdiff_t a_stride,
                         ptrdiff_t depth, const real *b, ptrdiff_t b_stride, real *out, ptrdiff_t stride) {
    vec sums[TILE_ROWS][TILE_VECTORS];
    UNROLL for (int r = 0; r < rows; r++)
        UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = load(out + r * stride + v * LANES, lanes);
    for (ptrdiff_t k = 0; k < depth; k++)
        UNROLL for (int r = 0; r < rows; r++)
            UNROLL for (int v = 0; v < vectors; v++)
                sums[r][v] += a[r * a_stride + k] * load(b + k * b_stride + v * LANES, lanes);
    UNROLL for (int r = 0; r < rows; r++)
        UNROLL for (int v = 0; v < vectors; v++) store(out + r * stride + v * LANES, sums[r][v], lanes);
}

static void ordered_product(Block a, ptrdiff_t n_rows, ptrdiff_t depth, Block b, ptrdiff_t width, Block out) {
    enum { TILE_WIDTH = TILE_VECTORS * LANES };
#define TILE(rows, vectors, lanes) \
    ordered_tile(rows, vectors, lanes, row_of(a, i), a.stride, depth, row_of(b, 0) + j, b.stride, \
                 row_of(out, i) + j, out.stride)
#define BAND(rows)                                                         \
    for (; i + rows <= n_rows; i += rows) {                                \
        ptrdiff_t j = 0;                                                   \
        for (; j + TILE_WIDTH <= width; j += TILE_WIDTH) TILE(rows, TILE_VECTORS, LANES); \
        for (; j + LANES <= width; j += LANES) TILE(rows, 1, LANES);       \
        if (j < width) TILE(rows, 1, width - j);                           \
    }
    ptrdiff_t i = 0;
    BAND(TILE_ROWS)
    BAND(1)
}

static void scatter_row(Sparse a, ptrdiff_t row, Sparse b, ptrdiff_t width, RankOne first, RankOne second,
                        double *restrict sums, void *out) {
    const real *a_values = a.values, *b_values = b.values;
    const ptrdiff_t last = a.starts[row + 1];
    for (ptrdiff_t entry = a.starts[row]; entry < last; entry++) {
        if (entry + 4 < last) {
            PREFETCH(b.indices + b.starts[a.indices[entry + 4]]);
            PREFETCH(b_values + b.starts[a.indices[entry + 4]]);
        }
        const double value = a_values[entry];
        const ptrdiff_t sample = a.indices[entry], end = b.starts[sample + 1];
        for (ptrdiff_t k = b.starts[sample]; k < end && b.indices[k] < width; k++)
            sums[b.indices[k]] += value * b_values[k];
    }
    real *restrict y = out;
    for (ptrdiff_t j = 0; j < width; j++) {
        y[j] += (real)(sums[j] + first.factor * first.vector[j] + second.factor * second.vector[j]);
        sums[j] = 0;
    }
}

INLINE void finish_vector(real *y, ptrdiff_t j, ptrdiff_t lanes, Epilogue e) {
    vec sum = load(y + j, lanes);
    if (e.scale) sum *= load((const real *)e.scale + j, lanes);
    if (e.x) sum += load((const real *)e.x + j, lanes) * load((const real *)e.gain + j, lanes);
    if (e.bias) sum += load((const real *)e.bias + j, lanes);
    store(y + j, activate(sum, e.activation), lanes);
}

static void finish(void *y, ptrdiff_t width, Epilogue epilogue) {
    ptrdiff_t j = 0;
    for (; j + LANES <= width; j += LANES) finish_vector(y, j, LANES, epilogue);
    if (j < width) finish_vector(y, j, width - j, epilogue);
}

static void column_sums(Block a, ptrdiff_t n_rows, ptrdiff_t width, double *restrict sums,
                        double *restrict squares) {
    for (ptrdiff_t i = 0; i < n_rows; i++) {
        const real *x = row_of(a, i);
        for (ptrdiff_t j = 0; j < width; j++) {
            sums[j] += x[j];
            squares[j] += (double)x[j] * x[j];
        }
    }
}

const Linear TABLE(linear) = {sparse_product, ordered_product, scatter_row, finish, column_sums};
