/* The routines of dual.h. `lanes` is a constant where they are inlined, so their loops unroll. */
#include "dual.h"

#include <math.h>

#include "vector.h"

enum { CHAINS = 4, ROWS_AHEAD = 4 };

/* A vector of up to FEW_LANES. Left to itself, GCC vectorises across columns, which is far slower. */
#ifdef __GNUC__
typedef float piece __attribute__((vector_size(VECTOR_BYTES < 32 ? VECTOR_BYTES : 32)));
#else
typedef float piece;
#endif

INLINE void add_lanes(int lanes, float *__restrict to, float x, const float *__restrict from) {
    if (lanes == 1) {
        *to += x * *from;
        return;
    }
    UNROLL
    for (int k = 0; k < lanes; k += sizeof(piece) / sizeof(float)) {
        piece sum, term;
        memcpy(&sum, to + k, sizeof sum);
        memcpy(&term, from + k, sizeof term);
        sum += x * term;
        memcpy(to + k, &sum, sizeof sum);
    }
}

INLINE void score_row(int lanes, Design X, ptrdiff_t row, const float *weights, float *scores) {
    float sums[CHAINS][MAX_LANES] = {{0}}; /* several, since one would wait on its own additions */
    const float *dense = X.dense + row * X.n_dense, *dense_weights = weights + X.n_sparse * lanes;
    ptrdiff_t j = X.starts[row], end = X.starts[row + 1];
    for (; j + CHAINS <= end; j += CHAINS)
        for (int c = 0; c < CHAINS; c++)
            add_lanes(lanes, sums[c], X.values[j + c], weights + (ptrdiff_t)X.indices[j + c] * lanes);
    for (; j < end; j++) add_lanes(lanes, sums[0], X.values[j], weights + (ptrdiff_t)X.indices[j] * lanes);
    for (j = 0; j + CHAINS <= X.n_dense; j += CHAINS)
        for (int c = 0; c < CHAINS; c++) add_lanes(lanes, sums[c], dense[j + c], dense_weights + (j + c) * lanes);
    for (; j < X.n_dense; j++) add_lanes(lanes, sums[0], dense[j], dense_weights + j * lanes);
    for (int k = 0; k < lanes; k++)
        scores[k] = sums[0][k] + sums[1][k] + sums[2][k] + sums[3][k] + dense_weights[X.n_dense * lanes + k];
}

INLINE void add_row(int lanes, Design X, ptrdiff_t row, const float *factors, float *weights) {
    float own[MAX_LANES], *dense_weights = weights + X.n_sparse * lanes;
    int any = 0;
    for (int k = 0; k < lanes; k++) any |= (own[k] = factors[k]) != 0;
    if (!any) return; /* most rows are beyond the margin, and stay there */
    for (ptrdiff_t j = X.starts[row], end = X.starts[row + 1]; j < end; j++)
        add_lanes(lanes, weights + (ptrdiff_t)X.indices[j] * lanes, X.values[j], own);
    for (ptrdiff_t j = 0; j < X.n_dense; j++)
        add_lanes(lanes, dense_weights + j * lanes, X.dense[row * X.n_dense + j], own);
    add_lanes(lanes, dense_weights + X.n_dense * lanes, 1, own);
}

/* The rows come in no order, so the processor cannot foresee them. */
INLINE void prefetch_row(Design X, Problems problems, ptrdiff_t row) {
    for (ptrdiff_t j = X.starts[row]; j < X.starts[row + 1]; j += CACHE_LINE) {
        PREFETCH(X.indices + j);
        PREFETCH(X.values + j);
    }
    for (ptrdiff_t j = 0; j < X.n_dense; j += CACHE_LINE) PREFETCH(X.dense + row * X.n_dense + j);
    PREFETCH(X.squared_lengths + row);
    PREFETCH(problems.positive + row * problems.stride);
    PREFETCH(problems.negative + row * problems.stride);
    PREFETCH(problems.duals + row * problems.stride);
}

INLINE Movement sweep_lanes(int lanes, Design X, const int32_t *order, Problems problems) {
    Movement movement = {{0}, {0}};
    for (ptrdiff_t i = 0; i < X.n_rows; i++) {
        if (i + 2 * ROWS_AHEAD < X.n_rows) PREFETCH(X.starts + order[i + 2 * ROWS_AHEAD]);
        if (i + ROWS_AHEAD < X.n_rows) prefetch_row(X, problems, order[i + ROWS_AHEAD]);
        const ptrdiff_t row = order[i], place = row * problems.stride;
        const float length = X.squared_lengths[row];
        float scores[MAX_LANES], steps[MAX_LANES], *duals = problems.duals + place;
        score_row(lanes, X, row, problems.weights, scores);
        for (int k = 0; k < lanes; k++) {
            float p = 2 * problems.positive[place + k], n = 2 * problems.negative[place + k];
            const float rest = scores[k] - duals[k] * length; /* the score without this row's own part */
            /* A hinge is off if the new score would lie beyond it. */
            const int above = rest - 2 * n * length > 1, below = rest + 2 * p * length < -1;
            p = above ? 0 : p;
            n = below ? 0 : n;
            const float dual = (p * (1 - rest) - n * (1 + rest)) / (1 + (p + n) * length);
            steps[k] = dual - duals[k];
            duals[k] = dual;
            movement.moved[k] += (double)steps[k] * steps[k];
            movement.size[k] += (double)dual * dual;
        }
        add_row(lanes, X, row, steps, problems.weights);
    }
    return movement;
}

#define AT_WIDTH(function, ...)                                \
    (lanes == 1           ? function(1, __VA_ARGS__)           \
     : lanes == FEW_LANES ? function(FEW_LANES, __VA_ARGS__)   \
                          : function(MAX_LANES, __VA_ARGS__))

static Movement sweep(int lanes, Design X, const int32_t *order, Problems problems) {
    return AT_WIDTH(sweep_lanes, X, order, problems);
}

static void add_rows(int lanes, Design X, Problems problems) {
    for (ptrdiff_t row = 0; row < X.n_rows; row++)
        AT_WIDTH(add_row, X, row, problems.duals + row * problems.stride, problems.weights);
}

static void score_rows(int lanes, Design X, const float *weights, float *scores) {
    for (ptrdiff_t row = 0; row < X.n_rows; row++) AT_WIDTH(score_row, X, row, weights, scores + row * lanes);
}

static float fill_unit_row(const int32_t *columns, ptrdiff_t n, const float *sizes, float padding,
                           float *__restrict values) {
    float sums[CHAINS] = {0};
    ptrdiff_t j = 0;
    for (ptrdiff_t k = 0; k < n; k++) values[k] = sizes[columns[k]];
    for (; j + CHAINS <= n; j += CHAINS)
        for (int c = 0; c < CHAINS; c++) sums[c] += values[j + c] * values[j + c];
    for (; j < n; j++) sums[0] += values[j] * values[j];
    const float squares = sums[0] + sums[1] + sums[2] + sums[3], scale = 1 / sqrtf(squares + padding);
    for (j = 0; j < n; j++) values[j] *= scale;
    return squares * scale * scale;
}

const Dual TABLE(dual) = {sweep, add_rows, score_rows, fill_unit_row};
