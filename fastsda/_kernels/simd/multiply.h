/* The integer product. Its sums are exact, so every version gives the same result. */
#include "bytes.h"
#include "dot.h"
#include "prefetch.h"
#include "runs.h"

#ifdef PORTABLE_DOT
enum { IS_FAST = 0, ROWS = 1, PANELS = 1 };

INLINE void tile(int rows, int panels, Block a, ptrdiff_t depth, const int8_t *b, Block c, int is_first) {
    const uint8_t *codes = a.data;
    int32_t sums[PANEL * GROUP] = {0}, *out = c.data;
    for (ptrdiff_t k = 0; k < depth; k += GROUP, b += PANEL * GROUP)
        for (int j = 0; j < PANEL; j++)
            for (int g = 0; g < GROUP; g++) sums[j * GROUP + g] += codes[k + g] * b[j * GROUP + g];
    for (int j = 0; j < PANEL; j++) {
        if (is_first) out[j] = 0;
        for (int g = 0; g < GROUP; g++) out[j] += sums[j * GROUP + g];
    }
}

#else
enum { IS_FAST = 1, WORDS = sizeof(words) / sizeof(int32_t), VECTORS = PANEL / WORDS };

INLINE words load_words(const void *from) {
    words x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE words repeat_group(const uint8_t *codes) {
    int32_t group;
    memcpy(&group, codes, sizeof group);
    return group + (words){0};
}

/* A tile of c stays in registers while one slab of some panels goes by. */
INLINE void tile(int rows, int panels, Block a, ptrdiff_t depth, const int8_t *b, Block c, int is_first) {
    const uint8_t *codes = a.data;
    const int vectors = panels * VECTORS;
    words sums[ROWS][PANELS * VECTORS];
    UNROLL for (int r = 0; r < rows; r++)
        UNROLL for (int v = 0; v < vectors; v++)
            sums[r][v] = is_first ? (words){0} : load_words((int32_t *)c.data + r * c.stride + v * WORDS);
    for (ptrdiff_t k = 0; k < depth; k += GROUPS * GROUP) {
        words right[PANELS * VECTORS][GROUPS], left[GROUPS];
        UNROLL for (int v = 0; v < vectors; v++)
            UNROLL for (int g = 0; g < GROUPS; g++) {
                const int8_t *group = b + (v / VECTORS * depth + k + g * GROUP) * PANEL;
                right[v][g] = load_words(group + v % VECTORS * sizeof(words));
            }
        UNROLL for (int r = 0; r < rows; r++) {
            UNROLL for (int g = 0; g < GROUPS; g++)
                left[g] = repeat_group(codes + r * a.stride + k + g * GROUP);
            UNROLL for (int v = 0; v < vectors; v++) sums[r][v] = dot(sums[r][v], left, right[v]);
        }
    }
    UNROLL for (int r = 0; r < rows; r++)
        UNROLL for (int v = 0; v < vectors; v++) {
            const words sum = sums[r][v];
            memcpy((int32_t *)c.data + r * c.stride + v * WORDS, &sum, sizeof sum);
        }
}
#endif

INLINE void band(int rows, Block a, ptrdiff_t depth, const int8_t *b, const uint8_t *runs, ptrdiff_t width,
                 Block c, int is_first, Prefetcher *prefetcher) {
    for (ptrdiff_t j = 0; j < width;) {
        const Block part = {(int32_t *)c.data + j, c.stride, NULL};
        prefetch_some(prefetcher);
#ifdef HAS_RUNS
        if (runs && *runs) {
            const uint8_t *own = runs + j * depth / LINE_BYTES;
            if (rows == ROWS)
                whole_tile_in_runs(a, depth, b + j * depth, own, part, is_first);
            else
                tile_in_runs(1, a, depth, b + j * depth, own, part, is_first);
            j += PANEL;
            continue;
        }
#endif
        if (width - j > (PANELS - 1) * PANEL) {
            tile(rows, PANELS, a, depth, b + j * depth, part, is_first);
            j += PANELS * PANEL;
        } else {
            tile(rows, 1, a, depth, b + j * depth, part, is_first);
            j += PANEL;
        }
    }
}

/* A few rows of a stay in the first-level cache, and a slab of b's columns in the second. */
static void multiply(Block a, ptrdiff_t n_rows, Packed b, ptrdiff_t first, ptrdiff_t width, ptrdiff_t reach,
                     Block sums, Upcoming upcoming) {
    Prefetcher prefetcher = start_prefetching(upcoming, n_rows / ROWS * (width / (PANELS * PANEL)));
    for (ptrdiff_t k = 0; k < b.depth; k += SLAB) {
        const ptrdiff_t depth = slab_depth(b, k);
        const uint8_t *runs = runs_at(b, k, first);
        for (ptrdiff_t i = 0, rows; i < n_rows; i += rows) {
            const Block left = {(uint8_t *)a.data + i * a.stride + k, a.stride, NULL};
            const Block out = {(int32_t *)sums.data + i * sums.stride, sums.stride, NULL};
            rows = n_rows - i >= ROWS ? ROWS : 1;
            const ptrdiff_t wanted = least(width, reach + i + rows - 1);
            if (rows == ROWS)
                band(ROWS, left, depth, group_at(b, k, first), runs, wanted, out, k == 0, &prefetcher);
            else
                band(1, left, depth, group_at(b, k, first), runs, wanted, out, k == 0, &prefetcher);
        }
    }
}
