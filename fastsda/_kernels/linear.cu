/* Products with sparse rows, and the element-wise end of a layer. Compiled for REAL = float and double.

   Sparse row i is the entries from starts[i] up to ends[i], its columns ascending. A vector that may be
   left out is then null. */
#include "grid.cuh"

enum Activation { IDENTITY, TANH, RECTIFIER };

__device__ inline REAL activate(REAL z, Index activation) {
    if (activation == TANH) return tanh(z);
    return activation == RECTIFIER && z < 0 ? 0 : z;
}

/* out = activation(a b + bias), with out's own values added in first if `adds`. */
KERNEL sparse_product(const REAL *values, const int *columns, const int *starts, const int *ends,
                      const REAL *b, const REAL *bias, Index activation, Index adds,
                      REAL *out, Index n_rows, Index width, Index out_stride) {
    BY_BLOCK(i, n_rows) BY_THREAD(j, width) {
        REAL sum = bias ? bias[j] : 0, *cell = out + i * out_stride + j;
        for (int entry = starts[i], end = ends[i]; entry < end; entry++)
            sum += values[entry] * b[columns[entry] * width + j];
        *cell = activate(adds ? *cell + sum : sum, activation);
    }
}

/* out = activation(out * scale + x * gain + bias) */
KERNEL finish(const REAL *scale, const REAL *x, const REAL *gain, const REAL *bias, Index activation,
              REAL *out, Index n_rows, Index width, Index out_stride) {
    BY_BLOCK(i, n_rows) BY_THREAD(j, width) {
        REAL z = out[i * out_stride + j];
        if (scale) z *= scale[j];
        if (x) z += x[i * width + j] * gain[j];
        if (bias) z += bias[j];
        out[i * out_stride + j] = activate(z, activation);
    }
}

/* Each column's sum and sum of squares over every n_bands-th row, for each first row. */
KERNEL band_sums(const REAL *a, Index n_rows, Index width, Index stride,
                 Index n_bands, double *sums, double *squares) {
    BY_BLOCK(band, n_bands) BY_THREAD(j, width) {
        double sum = 0, square = 0;
        for (Index i = band; i < n_rows; i += n_bands) {
            const double value = a[i * stride + j];
            sum += value;
            square += value * value;
        }
        sums[band * width + j] = sum;
        squares[band * width + j] = square;
    }
}

/* sums += rows `top` to `top + height` of a' b; with `lower`, only as far as the diagonal.

   These are the only atomic additions. Their order moves at most the last bits of a double, and none
   when the values are counts. */
KERNEL add_pairs(const REAL *a_values, const int *a_columns, const int *a_starts,
                 const REAL *b_values, const int *b_columns, const int *b_starts, Index n_rows, Index lower,
                 double *sums, Index top, Index height, Index width) {
    BY_BLOCK(i, n_rows) BY_THREAD(place, b_starts[i + 1] - b_starts[i]) {
        const Index k = b_columns[b_starts[i] + place];
        const double value = b_values[b_starts[i] + place];
        for (int entry = a_starts[i]; entry < a_starts[i + 1]; entry++) {
            const Index j = a_columns[entry];
            if (j >= top + height) break;
            if (j < top || (lower && k > j)) continue;
            atomicAdd(&sums[(j - top) * width + k], a_values[entry] * value);
        }
    }
}

/* out += sums + left' right, rounded once, after the two rank-one terms have taken the means away.
   `left` has a pair for each row of out, and `right` a pair for each column. */
KERNEL round_scatter(const double *sums, const double *left, const double *right,
                     REAL *out, Index height, Index width, Index out_stride) {
    BY_BLOCK(j, height) BY_THREAD(k, width) {
        const double rank_two = left[2 * j] * right[2 * k] + left[2 * j + 1] * right[2 * k + 1];
        out[j * out_stride + k] = (REAL)(sums[j * width + k] + rank_two + out[j * out_stride + k]);
    }
}
