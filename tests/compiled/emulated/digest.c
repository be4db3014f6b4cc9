/* Runs the routines that must agree on every processor, at awkward sizes, and prints a hash for each size. */
#include <stdio.h>
#include <stdlib.h>

#include "bytes.h"

extern const Bytes bytes_tested_32;
extern const Linear linear_tested_32;

static uint64_t hash;
static uint32_t state = 1;

static void absorb(const void *data, size_t size) {
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001B3u;
}

static float *random_floats(size_t n) {
    float *x = malloc(n * sizeof *x);
    for (size_t i = 0; i < n; i++) x[i] = (float)(int32_t)(state = state * 1664525u + 1013904223u) * 0x1p-31f;
    return x;
}

static void run(ptrdiff_t m, ptrdiff_t k, ptrdiff_t n) {
    const Bytes *bytes = &bytes_tested_32;
    const Upcoming nothing = {{0}};
    const ptrdiff_t stride = (k + 63) & -64;
    float *x = random_floats(m * k), *w = random_floats(k * n), *out = random_floats(m * n), steps[STRIP];
    int32_t offsets[STRIP], *sums = calloc(m * STRIP, sizeof *sums);
    uint8_t *codes = calloc(m, stride), *tall = calloc(k, STRIP), *transposed = calloc(STRIP, stride);
    Quantized b = {packed(calloc(stride, STRIP), k, n), steps, offsets};
    b.packed.runs = calloc(stride, STRIP / LINE_BYTES);

    linear_tested_32.ordered_product((Block){x, k}, m, k, (Block){w, n}, n, (Block){out, n});
    bytes->quantize_columns((Unquantized){{w, n}, k, x, NULL, 1}, 0, n, b);
    for (ptrdiff_t i = 0; i < m; i++) bytes->quantize_row(x + i * k, k, i % 2, codes + i * stride);
    bytes->multiply((Block){codes, stride}, m, b.packed, 0, n, n, (Block){sums, STRIP}, nothing);
    for (ptrdiff_t i = 0; i < m; i++) {
        absorb(sums + i * STRIP, n * sizeof *sums);
        bytes->add_sums(sums + i * STRIP, n, offsets, steps, 0.3f, out + i * n);
        linear_tested_32.finish(out + i * n, n, (Epilogue){w, w, w, w, TANH});
    }
    absorb(out, m * n * sizeof *out);
    bytes->finish_sums(sums, n, (Finish){offsets, steps, 0.3f, w, NULL, w, w, 1}, out);
    absorb(out, n * sizeof *out);

    float inverse_steps[STRIP], origins[STRIP];
    for (ptrdiff_t j = 0; j < n; j++) inverse_steps[j] = 128, origins[j] = -60;
    for (ptrdiff_t i = 0; i < k; i++) bytes->quantize(w + i * n, n, inverse_steps, origins, tall + i * STRIP);
    bytes->transpose_codes((Block){tall, STRIP}, k, 0, n, (Block){transposed, stride});
    bytes->pack_codes((Block){tall, STRIP}, k, tall, 0, n, b.packed);
    m = least(m, n);
    bytes->multiply((Block){transposed, stride}, m, b.packed, 0, n, 1, (Block){sums, STRIP}, nothing);
    for (ptrdiff_t i = 0; i < m; i++) absorb(sums + i * STRIP, (i + 1) * sizeof *sums);
}

int main(void) {
    const int sizes[][3] = {{1, 1, 1}, {5, 7, 17}, {7, 9, 48}, {13, 1030, 49}, {83, 66, 83}, {6, 2051, 256}};
    printf("%d\n", bytes_tested_32.is_fast);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        hash = 1;
        run(sizes[i][0], sizes[i][1], sizes[i][2]);
        printf("%llx\n", (unsigned long long)hash);
    }
    return 0;
}
