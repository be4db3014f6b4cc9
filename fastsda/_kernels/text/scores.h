/* A folded model's scores for one document. _text/scorer.py gives the formula. */
#ifndef FASTSDA_SCORES_H
#define FASTSDA_SCORES_H

#include <math.h>

#include "../simd/routines.h"
#include "bits.h"
#include "buffer.h"

/* All that a term adds to a single score, in one place. */
typedef struct {
    float weight, first_coef;
    int32_t vector_row;
} TermEntry;

typedef struct {
    const TermEntry *terms;
    const float *coef, *vectors, *code_mean, *code_coef, *intercept, *empty_scores;
    ptrdiff_t n_scores, rank;
} Model;

/* sum = the given rows of a matrix, each times its factor */
static inline void sum_rows(const Linear *routines, const float *matrix, ptrdiff_t width, const int32_t *rows,
                            const float *factors, int32_t n, float *sum) {
    int32_t starts[] = {0, n};
    memset(sum, 0, width * sizeof *sum);
    routines->sparse_product((Sparse){factors, rows, starts}, 1, (Block){(void *)matrix, width, NULL}, width,
                             NULL, IDENTITY, (Block){sum, width, NULL});
}

static inline double inverse_root(double square) { return square > 0 ? 1 / sqrt(square) : 0; }

/* The columns ascend, which fixes the order of every sum. */
static inline int score_document(const Model *model, const Linear *routines, const int32_t *columns, int32_t n,
                                 Buffer *scratch, double *scores) {
    const ptrdiff_t n_scores = model->n_scores, rank = model->rank, longest = n > rank ? n : rank;
    for (ptrdiff_t k = 0; k < n_scores; k++) scores[k] = n ? model->intercept[k] : model->empty_scores[k];
    if (!n) return OK;
    if (reserve(scratch, (2 * longest + rank + n_scores) * sizeof(float))) return NO_MEMORY;
    int32_t *rows = (int32_t *)scratch->data, n_rows = 0;
    float *factors = (float *)(rows + longest), *code = factors + longest, *sum = code + rank;

    double squares = 0, first_sum = 0;
    for (int32_t i = 0; i < n; i++) {
        TermEntry term = model->terms[columns[i]];
        squares += (double)term.weight * term.weight;
        first_sum += (double)term.weight * term.first_coef;
        factors[i] = term.weight;
        rows[n_rows] = term.vector_row;
        n_rows += term.vector_row >= 0;
    }
    double scale = inverse_root(squares);
    if (n_scores == 1) {
        scores[0] += scale * first_sum;
    } else {
        sum_rows(routines, model->coef, n_scores, columns, factors, n, sum);
        for (ptrdiff_t k = 0; k < n_scores; k++) scores[k] += scale * sum[k];
    }
    if (!n_rows || !rank) return OK;

    for (int32_t i = 0; i < n_rows; i++) factors[i] = 1;
    sum_rows(routines, model->vectors, rank, rows, factors, n_rows, code);
    scale = inverse_root(n_rows);
    squares = first_sum = 0;
    for (int32_t j = 0; j < rank; j++) {
        double centred = scale * code[j] - model->code_mean[j];
        squares += centred * centred;
        first_sum += centred * model->code_coef[j * n_scores];
        factors[j] = (float)centred;
        rows[j] = j;
    }
    scale = inverse_root(squares);
    if (n_scores == 1) {
        scores[0] += scale * first_sum;
    } else {
        sum_rows(routines, model->code_coef, n_scores, rows, factors, (int32_t)rank, sum);
        for (ptrdiff_t k = 0; k < n_scores; k++) scores[k] += scale * sum[k];
    }
    return OK;
}

#endif
