/* The inner loops, as tables of functions: one set of tables for each instruction set. */
#ifndef FASTSDA_ROUTINES_H
#define FASTSDA_ROUTINES_H

#include <stddef.h>
#include <stdint.h>

enum { IDENTITY, TANH, RECTIFIER };

/* Dense rows, `stride` elements apart. With `rows`, row i of the block is row rows[i] of the data. */
typedef struct {
    void *data;
    ptrdiff_t stride;
    const int32_t *rows;
} Block;

/* Compressed sparse rows, or columns. */
typedef struct {
    const void *values;
    const int32_t *indices;
    const int32_t *starts;
} Sparse;

/* What follows a product: y = activation(y * scale + x * gain + bias). A null part is left out. */
typedef struct {
    const void *scale, *x, *gain, *bias;
    int activation;
} Epilogue;

/* The outer product of a number and a vector, for one row of a rank-one update. */
typedef struct {
    double factor;
    const double *vector;
} RankOne;

/* Memory that the next call will want: `width` elements of each of `n_rows` rows. */
typedef struct {
    Block block;
    ptrdiff_t n_rows, width;
} Upcoming;

/* For either precision. */
typedef struct {
    /* out = activation(a b + bias), or out += a b where bias is null. */
    void (*sparse_product)(Sparse a, ptrdiff_t n_rows, Block b, ptrdiff_t width, const void *bias,
                           int activation, Block out);
    /* out += a b for a dense a, term by term in the order of `sparse_product`. */
    void (*ordered_product)(Block a, ptrdiff_t n_rows, ptrdiff_t depth, Block b, ptrdiff_t width, Block out);
    /* out += the first `width` entries of row `row` of a b, plus both terms, summed in float64.
       `sums` is scratch space, zero before and after. */
    void (*scatter_row)(Sparse a, ptrdiff_t row, Sparse b, ptrdiff_t width, RankOne first,
                        RankOne second, double *sums, void *out);
    void (*finish)(void *y, ptrdiff_t width, Epilogue epilogue);
    /* Add each column's sum and sum of squares. */
    void (*column_sums)(Block a, ptrdiff_t n_rows, ptrdiff_t width, double *sums, double *squares);
} Linear;

/* For float32 alone. Each loss replaces z by step * dloss/dz and returns the summed loss. */
typedef struct {
    /* c += a b, where c is m by n and the k entries in a row of a are `a_step` apart. */
    void (*product)(ptrdiff_t m, ptrdiff_t n, ptrdiff_t k, Block a, ptrdiff_t a_step, Block b, Block c,
                    Upcoming upcoming);
    /* softplus(z): the part of the cross-entropy that does not depend on the target. */
    float (*softplus_loss)(float *z, ptrdiff_t n, float step);
    /* (softplus(z) - target)^2 */
    float (*squared_loss)(float *z, const float *target, ptrdiff_t n, float step);
} Descent;

typedef struct Bytes Bytes; /* in bytes.h */
typedef struct Dual Dual;   /* in dual.h */

typedef struct {
    const char *name;
    const Linear *linear32, *linear64;
    const Linear *unfused; /* float32 without fused multiply-adds, which every processor rounds alike */
    const Descent *descent;
    const Dual *dual;
    const Bytes *bytes;
} InstructionSet;

/* The sets that this processor runs, slowest first; null past the last. */
const InstructionSet *supported_instruction_set(int position);

#endif
