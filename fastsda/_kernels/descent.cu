/* What lies between the matrix products of a gradient step, in float32. sgd.pyx has the objective.

   Dense matrices are contiguous, and sparse rows are as in linear.cu. Gradients are stored times `step`,
   which is -rate / batch, so every update is an addition. Each thread adds its share of the loss to a
   cell of `losses`, which is summed after the last step. No two threads add to one number, so a seed
   repeats its result. */
#include "counter_random.h"
#include "grid.cuh"

/* The entry from `begin` up to `end` that is in this column, or -1. */
__device__ inline int find(const int *columns, int begin, int end, int column) {
    while (begin < end) {
        const int middle = begin + (end - begin) / 2;
        if (columns[middle] == column) return middle;
        if (columns[middle] < column) begin = middle + 1;
        else end = middle;
    }
    return -1;
}

/* log(1 + exp(z)) and its slope, the sigmoid, from one exponential. */
__device__ inline float softplus(float z, float *sigmoid) {
    const float small = expf(-fabsf(z));
    *sigmoid = (z < 0 ? small : 1) / (1 + small);
    return fmaxf(z, 0) + log1pf(small);
}

/* ---- Once for all the batches of a chunk ---- */

/* Move the entries that survive masking to the front of their rows, and set `ends`. */
KERNEL keep_survivors(float *values, int *columns, const int *starts, int *ends, Index n_rows,
                      const Index *row_ids, Key epoch_key, float noise) {
    BY_THREAD(i, n_rows) {
        const Key key = subkey(epoch_key, row_ids[i]);
        int end = starts[i];
        for (int entry = starts[i]; entry < starts[i + 1]; entry++)
            if (uniform(subkey(key, columns[entry])) >= noise)
                values[end] = values[entry], columns[end++] = columns[entry];
        ends[i] = end;
    }
}

/* The same for the targets whose columns their batch does not decode. */
KERNEL keep_undecoded(float *values, int *columns, const int *starts, int *ends, Index n_rows,
                      const Index *row_ids, Key epoch_key, const float *inclusion, Index batch_size) {
    BY_THREAD(i, n_rows) {
        const Key key = sample_key(epoch_key, row_ids[i - i % batch_size]);
        int end = starts[i];
        for (int entry = starts[i]; entry < starts[i + 1]; entry++)
            if (uniform(subkey(key, columns[entry])) >= inclusion[columns[entry]])
                values[end] = values[entry], columns[end++] = columns[entry];
        ends[i] = end;
    }
}

/* Chain together the entries of a batch that share a column, from the top down. Each gets its row within
   the batch, the next entry or -1, and whether it leads its chain. `leads` starts all false. */
KERNEL chain_by_column(const int *columns, const int *starts, const int *ends, Index n_rows, Index batch_size,
                       int *rows, int *next, bool *leads) {
    BY_BLOCK(i, n_rows) BY_THREAD(place, ends[i] - starts[i]) {
        const Index entry = starts[i] + place, top = i - i % batch_size;
        int above = -1, below = -1;
        for (Index row = i - 1; above < 0 && row >= top; row--)
            above = find(columns, starts[row], ends[row], columns[entry]);
        for (Index row = i + 1; below < 0 && row < top + batch_size && row < n_rows; row++)
            below = find(columns, starts[row], ends[row], columns[entry]);
        rows[entry] = i - top;
        next[entry] = below;
        leads[entry] = above < 0;
    }
}

/* ---- In each step ---- */

/* An upper layer's input: Gaussian noise before the rectifier of the layer below. */
KERNEL corrupt(const float *below, const Index *row_ids, Key epoch_key, float std,
               float *noisy, Index n_rows, Index width) {
    BY_BLOCK(i, n_rows) BY_THREAD(j, width) {
        const float noise = std * normal(subkey(subkey(epoch_key, row_ids[i]), j));
        noisy[i * width + j] = fmaxf(below[i * width + j] + noise, 0);
    }
}

KERNEL take_rows(const float *matrix, const int *chosen, float *taken, Index n_chosen, Index width) {
    BY_BLOCK(i, n_chosen) BY_THREAD(j, width) taken[i * width + j] = matrix[chosen[i] * width + j];
}

KERNEL put_rows(float *matrix, const int *chosen, const float *taken, Index n_chosen, Index width) {
    BY_BLOCK(i, n_chosen) BY_THREAD(j, width) matrix[chosen[i] * width + j] = taken[i * width + j];
}

/* Replace the decoder's products by the gradient of softplus(z) - x z, for sparse targets x. If only the
   columns `decoded` are rebuilt, each softplus term is divided by its probability of inclusion. */
KERNEL cross_entropy(const float *values, const int *columns, const int *starts, const int *decoded,
                     const float *inclusion, const float *bias, float step, double *losses,
                     float *outputs, Index n_rows, Index width) {
    BY_BLOCK(i, n_rows) BY_THREAD(place, width) {
        const int j = decoded ? decoded[place] : place, entry = find(columns, starts[i], starts[i + 1], j);
        const float x = entry < 0 ? 0 : values[entry], weight = decoded ? 1 / inclusion[j] : 1;
        const float z = outputs[i * width + place] + bias[j];
        float sigmoid;
        losses[i * width + place] += weight * softplus(z, &sigmoid) - x * z;
        outputs[i * width + place] = step * (weight * sigmoid - x);
    }
}

/* The same for (softplus(z) - x)^2, where x is the code of the layer below. */
KERNEL squared_error(const float *below, const float *bias, float step, double *losses,
                     float *outputs, Index n_rows, Index width) {
    BY_BLOCK(i, n_rows) BY_THREAD(j, width) {
        const Index cell = i * width + j;
        float sigmoid;
        const float error = softplus(outputs[cell] + bias[j], &sigmoid) - fmaxf(below[cell], 0);
        losses[cell] += error * error;
        outputs[cell] = step * 2 * error * sigmoid;
    }
}

/* Add the terms of the loss that are linear in the code, and silence the inactive units. They are the
   penalty and, with sampling, -x z outside the decoded columns: `undecoded` is those x times the decoder. */
KERNEL pass_rectifier(const float *code, const float *undecoded, float l1, float step, double *losses,
                      float *gradient, Index n_cells) {
    BY_THREAD(cell, n_cells) {
        const float slope = undecoded ? l1 - undecoded[cell] : l1;
        losses[cell] += slope * code[cell];
        gradient[cell] = code[cell] > 0 ? gradient[cell] + step * slope : 0;
    }
}

__device__ inline float column_sum(const float *column, Index n_rows, Index width) {
    float sum = 0;
    for (Index i = 0; i < n_rows; i++) sum += column[i * width];
    return sum;
}

KERNEL update_biases(Index n_rows, const float *code_gradient, Index n_hidden, float *hidden_bias,
                     const float *output_gradient, Index n_decoded, const int *decoded, float *output_bias) {
    BY_THREAD(j, n_hidden + n_decoded) {
        const Index place = j - n_hidden;
        if (place < 0) {
            hidden_bias[j] += column_sum(code_gradient + j, n_rows, n_hidden);
        } else {
            const Index column = decoded ? decoded[place] : place;
            output_bias[column] += column_sum(output_gradient + place, n_rows, n_decoded);
        }
    }
}

/* weights += factor x' dense, for the batch x whose entries start at `first`. The leader of each chain
   updates that row of the weights, and the other rows are not touched. */
KERNEL add_by_column(const float *values, const int *columns, const int *rows, const int *next,
                     const bool *leads, Index first, Index n_entries,
                     float factor, const float *dense, float *weights, Index width) {
    BY_BLOCK(place, n_entries) {
        const Index leader = first + place;
        if (!leads[leader]) continue;
        BY_THREAD(j, width) {
            float sum = 0;
            for (Index entry = leader; entry >= 0; entry = next[entry])
                sum += values[entry] * dense[rows[entry] * width + j];
            weights[columns[leader] * width + j] += factor * sum;
        }
    }
}

/* The output bias's part of -x z outside the decoded columns: its loss, and its update. */
KERNEL update_undecoded_bias(const float *values, const int *columns, const int *next, const bool *leads,
                             Index first, Index n_entries, float step, double *losses, float *bias) {
    BY_THREAD(place, n_entries) {
        const Index leader = first + place;
        if (!leads[leader]) continue;
        float sum = 0;
        for (Index entry = leader; entry >= 0; entry = next[entry]) sum += values[entry];
        losses[columns[leader]] -= sum * bias[columns[leader]];
        bias[columns[leader]] -= step * sum;
    }
}
