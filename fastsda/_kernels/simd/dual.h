/* Dual coordinate descent for the squared hinge (Hsieh et al. 2008), with soft labels.

   A problem minimises w'w / 2 + sum_i p_i max(0, 1 - x_i w)^2 + n_i max(0, 1 + x_i w)^2, where a row x_i is
   some sparse columns, some dense ones and a one. At the minimum w = sum_i a_i x_i, with

       a_i = 2 p_i max(0, 1 - x_i w) - 2 n_i max(0, 1 + x_i w),

   and a step solves that for one a_i. `lanes` problems on the same rows go side by side, so that they share
   each trip to memory. Every instruction set gives the same result. */
#ifndef FASTSDA_DUAL_H
#define FASTSDA_DUAL_H

#include "routines.h"

enum { FEW_LANES = 8, MAX_LANES = 16 }; /* `lanes` is one of these, or 1 */

typedef struct {
    const float *values;
    const int32_t *indices, *starts;
    const float *dense, *squared_lengths;
    ptrdiff_t n_rows, n_sparse, n_dense;
} Design;

/* `weights` holds `lanes` numbers for each column. The others hold them for each row, `stride` apart. */
typedef struct {
    const float *positive, *negative;
    float *duals, *weights;
    ptrdiff_t stride;
} Problems;

/* For each problem, the sums of the squares of the steps and of the duals. */
typedef struct {
    double moved[MAX_LANES], size[MAX_LANES];
} Movement;

struct Dual {
    /* A step for each row, in the given order. */
    Movement (*sweep)(int lanes, Design X, const int32_t *order, Problems problems);
    /* weights += X' duals */
    void (*add_rows)(int lanes, Design X, Problems problems);
    void (*score_rows)(int lanes, Design X, const float *weights, float *scores);
    /* Each column's size, over the root of `padding` plus their squares. Returns the squared length. */
    float (*fill_unit_row)(const int32_t *columns, ptrdiff_t n, const float *sizes, float padding,
                           float *values);
};

/* Whether every problem's duals moved by less than `tolerance` of their size. */
static inline int is_settled(Movement movement, float tolerance) {
    int settled = 1;
    for (int k = 0; k < MAX_LANES; k++)
        settled &= movement.moved[k] <= tolerance * tolerance * movement.size[k];
    return settled;
}

#endif
