/* One document's scores. _model/scorer.py gives the formula.

   The text fixes the order of its columns, and so of every sum. The scores do not depend on the processor. */
#ifndef FASTSDA_SCORES_H
#define FASTSDA_SCORES_H

#include <math.h>

#include "bits.h"
#include "buffer.h"

enum { LINE = 16 }; /* floats in a cache line */

/* All that a term adds to a single score, in eight bytes. */
typedef struct {
    float square; /* of its size, with the sign bit set if it is a word */
    float first_weight;
} TermEntry;

typedef struct {
    const TermEntry *terms;
    const float *weights;
    const double *intercept, *empty_scores;
    double padding;
    ptrdiff_t n_scores;
} Model;

static inline TermEntry term_entry(float size, int is_word, float first_weight) {
    return (TermEntry){copysignf(size * size, is_word ? -1.0f : 1.0f), first_weight};
}

/* `count` is a constant, so the sums stay in registers. */
static inline void sum_strip(int count, const float *matrix, ptrdiff_t width, const int32_t *rows, int32_t n,
                             double *out) {
    float sums[2 * LINE] = {0};
    for (int32_t i = 0; i < n; i++)
        for (int k = 0; k < count; k++) sums[k] += matrix[rows[i] * width + k];
    for (int k = 0; k < count; k++) out[k] = sums[k];
}

static void sum_rows(const float *matrix, ptrdiff_t width, const int32_t *rows, int32_t n, double *out) {
    for (int32_t i = 0; i < n; i++)
        for (ptrdiff_t j = 0; j < width; j += LINE) prefetch(matrix + rows[i] * width + j);
    ptrdiff_t k = 0;
#define STRIPS(count) \
    for (; k + count <= width; k += count) sum_strip(count, matrix + k, width, rows, n, out + k)
    STRIPS(2 * LINE);
    STRIPS(8);
    STRIPS(4);
    STRIPS(3);
    STRIPS(1);
}

/* Returns whether the document has a word. */
static inline int score_document(const Model *model, const int32_t *columns, int32_t n, double *scores) {
    double squares = model->padding, first_sum = 0;
    int has_word = 0;
    for (int32_t i = 0; i < n; i++) {
        TermEntry term = model->terms[columns[i]];
        squares += fabsf(term.square);
        has_word |= signbit(term.square) != 0;
        first_sum += term.first_weight;
    }
    if (model->n_scores == 1) scores[0] = first_sum;
    else sum_rows(model->weights, model->n_scores, columns, n, scores);
    const double scale = 1 / sqrt(squares);
    for (ptrdiff_t k = 0; k < model->n_scores; k++)
        scores[k] = has_word ? scale * scores[k] + model->intercept[k] : model->empty_scores[k];
    return has_word;
}

#endif
