/* A folded model's scores for one document. _text/scorer.py gives the formula.

   Every product is rounded before it is added, and the columns ascend, which fixes the order of every sum.
   So the scores do not depend on the instruction set. */
#ifndef FASTSDA_SCORES_H
#define FASTSDA_SCORES_H

#include <math.h>

#include "../simd/routines.h"
#include "bits.h"
#include "buffer.h"

enum { LINE = 16 }; /* floats in a cache line */

/* All that a term adds to a single score, in one place. */
typedef struct {
    float weight, first_coef;
    int32_t vector_row;
} TermEntry;

typedef struct {
    const TermEntry *terms;
    const float *coef, *vectors, *code_mean, *code_coef, *intercept, *empty_scores;
    ptrdiff_t n_scores, rank, padded_rank; /* a vector is padded to whole cache lines */
} Model;

/* Some rows of a matrix, and a factor for each. */
typedef struct {
    int32_t *rows;
    float *factors;
    int32_t count;
} Mixture;

static inline double inverse_root(double square) { return square > 0 ? 1 / sqrt(square) : 0; }

static inline void prefetch_row(const float *row, ptrdiff_t width) {
    for (ptrdiff_t j = 0; j < width; j += LINE) prefetch(row + j);
}

/* `count` is a constant, so the sums stay in registers. */
static inline void add_strip(int count, const float *matrix, ptrdiff_t width, Mixture mixture, double scale,
                             double *scores) {
    float sums[2 * LINE] = {0};
    for (int32_t i = 0; i < mixture.count; i++) {
        const float *row = matrix + mixture.rows[i] * width;
        for (int k = 0; k < count; k++) sums[k] += mixture.factors[i] * row[k];
    }
    for (int k = 0; k < count; k++) scores[k] += scale * sums[k];
}

static void add_mixture(const float *matrix, ptrdiff_t width, Mixture mixture, double scale, double *scores) {
    ptrdiff_t k = 0;
#define STRIPS(count) \
    for (; k + count <= width; k += count) add_strip(count, matrix + k, width, mixture, scale, scores + k)
    STRIPS(2 * LINE);
    STRIPS(8);
    STRIPS(4);
    STRIPS(3);
    STRIPS(1);
}

/* Add the terms' own part, and list the rows of their vectors. Returns the number of those. */
static inline int32_t add_input(const Model *model, Mixture terms, int32_t *restrict vector_rows,
                                double *scores) {
    const ptrdiff_t n_scores = model->n_scores;
    for (int32_t i = 0; i < terms.count; i++) prefetch(&model->terms[terms.rows[i]]);
    for (int32_t i = 0; n_scores > 1 && i < terms.count; i++)
        prefetch_row(model->coef + terms.rows[i] * n_scores, n_scores);
    double squares = 0, first_sum = 0;
    for (int32_t i = 0; i < terms.count; i++) {
        TermEntry term = model->terms[terms.rows[i]];
        squares += (double)term.weight * term.weight;
        first_sum += (double)term.weight * term.first_coef;
        terms.factors[i] = term.weight;
        vector_rows[i] = term.vector_row;
    }
    if (n_scores == 1) scores[0] += inverse_root(squares) * first_sum;
    else add_mixture(model->coef, n_scores, terms, inverse_root(squares), scores);
    int32_t n_vectors = 0;
    for (int32_t i = 0; i < terms.count; i++) {
        int32_t row = vector_rows[n_vectors] = vector_rows[i];
        n_vectors += row >= 0;
    }
    return n_vectors;
}

/* The arrays of `vectors` are overwritten, and have room for `rank` entries. */
static inline void add_code(const Model *model, const Linear *routines, Mixture vectors, float *code,
                            double *scores) {
    const ptrdiff_t n_scores = model->n_scores, width = model->padded_rank;
    int32_t starts[] = {0, vectors.count};
    for (int32_t i = 0; i < vectors.count; i++) {
        prefetch(model->vectors + vectors.rows[i] * width);
        vectors.factors[i] = 1; /* so fusing changes nothing */
    }
    memset(code, 0, width * sizeof *code);
    routines->sparse_product((Sparse){vectors.factors, vectors.rows, starts}, 1,
                             (Block){(void *)model->vectors, width, NULL}, width, NULL, IDENTITY,
                             (Block){code, width, NULL});

    Mixture directions = {vectors.rows, vectors.factors, (int32_t)model->rank};
    double scale = inverse_root(vectors.count), squares = 0, first_sum = 0;
    for (int32_t j = 0; j < directions.count; j++) {
        double centred = scale * code[j] - model->code_mean[j];
        squares += centred * centred;
        first_sum += centred * model->code_coef[j * n_scores];
        directions.factors[j] = (float)centred;
        directions.rows[j] = j;
    }
    if (n_scores == 1) scores[0] += inverse_root(squares) * first_sum;
    else add_mixture(model->code_coef, n_scores, directions, inverse_root(squares), scores);
}

static inline int score_document(const Model *model, const Linear *routines, int32_t *columns, int32_t n,
                                 Buffer *scratch, double *scores) {
    for (ptrdiff_t k = 0; k < model->n_scores; k++)
        scores[k] = n ? model->intercept[k] : model->empty_scores[k];
    if (!n) return OK;
    const size_t longest = n > model->rank ? n : model->rank;
    if (reserve(scratch, (2 * longest + model->padded_rank) * sizeof(float))) return NO_MEMORY;
    int32_t *rows = (int32_t *)scratch->data;
    float *factors = (float *)(rows + longest), *code = factors + longest;
    int32_t n_vectors = add_input(model, (Mixture){columns, factors, n}, rows, scores);
    if (n_vectors && model->rank)
        add_code(model, routines, (Mixture){rows, factors, n_vectors}, code, scores);
    return OK;
}

#endif
