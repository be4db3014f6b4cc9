/* Products of bytes. Compiled for each instruction set, without fused multiply-adds. */
#include "bytes.h"

#include "multiply.h"
#include "quantization.h"

const Bytes TABLE(bytes) = {
    IS_FAST, multiply, widen_ranges, quantize, dequantize, add_code_sums, quantize_row, quantize_columns,
    pack_codes, transpose_codes, add_sums, finish_sums, add_scatter_row,
};
