"""Rows of a matrix in memory."""

from collections.abc import Iterator

import numpy as np

from fastsda._input.matrix import SPARSE_DENSITY, as_dense
from fastsda._rows.base import Rows, rows_in_a_block
from fastsda._utils.types import Block, is_sparse


class MatrixRows(Rows):
    def __init__(self, matrix: Block) -> None:
        self._matrix = matrix
        self.n_features = matrix.shape[1]

    @property
    def n_rows(self) -> int:
        return self._matrix.shape[0]

    def blocks(self, size: int) -> Iterator[Block]:
        matrix = self._matrix
        stays_sparse, fullest = False, self.n_features
        if is_sparse(matrix) and matrix.nnz < SPARSE_DENSITY * self.n_rows * self.n_features:
            # A sparse entry costs about four times a dense one, once it has been listed by column too.
            stays_sparse, fullest = True, 4 * int(np.diff(matrix.indptr).max()) + 1
        size = min(size, rows_in_a_block(fullest))
        for start in range(0, self.n_rows, size):
            block = matrix if size >= self.n_rows else matrix[start : start + size]
            yield block if stays_sparse else as_dense(block)

    def shuffled(self, size: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, Block]]:
        order = rng.permutation(self.n_rows)
        for start in range(0, self.n_rows, size):
            yield order[start : start + size], self._matrix[order[start : start + size]]
