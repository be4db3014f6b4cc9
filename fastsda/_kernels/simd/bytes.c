/* Products of bytes. Compiled for each instruction set, without fused multiply-adds. */
#include "bytes.h"

#include "multiply.h"
#include "rounding.h"

const Bytes TABLE(bytes) = {
    IS_FAST, multiply, widen_ranges, to_grid, from_grid, add_cell_sums, round_row, round_columns, pack_cells,
    transpose_cells, add_sums, finish_sums, add_scatter_row,
};
