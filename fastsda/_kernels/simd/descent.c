/* The products and losses of a gradient step. Compiled for each instruction set, in float32.

   BLAS copies both operands into its own layout, which for a batch of a few dozen rows costs as much as
   the arithmetic. This product reads and updates the weights where they lie, chosen rows included. */
#include "prefetch.h"
#include "vector.h"

typedef struct {
    ptrdiff_t m, k, a_step;
    Block a, b, c;
    Prefetcher prefetcher;
} Product;

/* Add to the tile of c at (i, j), which stays in registers for the whole inner dimension. */
INLINE void tile(int rows, int vectors, ptrdiff_t lanes, Product *p, ptrdiff_t i, ptrdiff_t j) {
    const float *a[TILE_ROWS];
    vec sums[TILE_ROWS][TILE_VECTORS] = {0};
    prefetch_some(&p->prefetcher);
    UNROLL for (int r = 0; r < rows; r++) a[r] = row_of(p->a, i + r);
    for (ptrdiff_t k = 0, at = 0; k < p->k; k++, at += p->a_step) {
        const float *b_row = row_of(p->b, k) + j;
        vec b[TILE_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++) b[v] = load(b_row + v * LANES, lanes);
        UNROLL for (int r = 0; r < rows; r++)
            UNROLL for (int v = 0; v < vectors; v++) sums[r][v] += a[r][at] * b[v];
    }
    UNROLL for (int r = 0; r < rows; r++) {
        float *c = row_of(p->c, i + r) + j;
        UNROLL for (int v = 0; v < vectors; v++)
            store(c + v * LANES, load(c + v * LANES, lanes) + sums[r][v], lanes);
    }
}

INLINE void strip(int vectors, ptrdiff_t lanes, Product *p, ptrdiff_t j) {
    ptrdiff_t i = 0;
    /* Two rows alone cannot keep the adders busy, so eight go as four and four. */
    for (; i + TILE_ROWS <= p->m && p->m - i != 8; i += TILE_ROWS) tile(TILE_ROWS, vectors, lanes, p, i, j);
    for (; i + 4 <= p->m; i += 4) tile(4, vectors, lanes, p, i, j);
    for (; i < p->m; i++) tile(1, vectors, lanes, p, i, j);
}

static void product(ptrdiff_t m, ptrdiff_t n, ptrdiff_t k, Block a, ptrdiff_t a_step, Block b, Block c,
                    Upcoming upcoming) {
    const ptrdiff_t tiles = (m / TILE_ROWS) * (n / (TILE_VECTORS * LANES));
    Product p = {m, k, a_step, a, b, c, start_prefetching(upcoming, tiles)};
    ptrdiff_t j = 0;
    for (; j + TILE_VECTORS * LANES <= n; j += TILE_VECTORS * LANES) strip(TILE_VECTORS, LANES, &p, j);
    for (; j + 2 * LANES <= n; j += 2 * LANES) strip(2, LANES, &p, j);
    for (; j + LANES <= n; j += LANES) strip(1, LANES, &p, j);
    if (j < n) strip(1, n - j, &p, j);
}

/* log(1 + exp(z)) and its slope, the sigmoid, from one exponential. */
INLINE vec softplus(vec z, vec *sigmoid) {
    vec power, fraction = split_exp(minus_abs(z), &power), small = power * fraction + power;
    *sigmoid = choose(MASK(z < 0), small, splat(1)) / (1 + small);

    /* log(1 + x) = 2 atanh(x / (2 + x)), whose series is short for x <= 1. The clamp spares us denormals. */
    vec ratio = small / (2 + small), square = at_least(ratio * ratio, 1e-10f), series = {0};
    UNROLL for (int k = 13; k > 0; k -= 2) series = series * square + 2.0f / k;
    return at_least(z, 0) + series * ratio;
}

INLINE vec loss_vector(float *z, const float *target, ptrdiff_t j, ptrdiff_t lanes, float step) {
    vec slope, loss = softplus(load(z + j, lanes), &slope);
    if (target) {
        vec error = loss - load(target + j, lanes);
        slope *= 2 * error;
        loss = error * error;
    }
    /* A gradient this small moves no weight, but its products would be denormal. */
    store(z + j, choose(MASK(minus_abs(slope) > -1e-15f), splat(0), step * slope), lanes);
    return load((const float *)&loss, lanes);
}

INLINE float summed_loss(float *z, const float *target, ptrdiff_t n, float step) {
    vec sums = {0};
    ptrdiff_t j = 0;
    for (; j + LANES <= n; j += LANES) sums += loss_vector(z, target, j, LANES, step);
    if (j < n) sums += loss_vector(z, target, j, n - j, step);
    float lanes[LANES], total = 0;
    store(lanes, sums, LANES);
    for (int lane = 0; lane < LANES; lane++) total += lanes[lane];
    return total;
}

static float softplus_loss(float *z, ptrdiff_t n, float step) { return summed_loss(z, NULL, n, step); }

static float squared_loss(float *z, const float *target, ptrdiff_t n, float step) {
    return summed_loss(z, target, n, step);
}

const Descent TABLE(descent) = {product, softplus_loss, squared_loss};
