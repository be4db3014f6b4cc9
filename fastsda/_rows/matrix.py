"""Rows of a matrix in memory."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from fastsda._input.matrix import SPARSE_DENSITY
from fastsda._rows.base import Rows, rows_in_a_block
from fastsda._utils.types import Block


class MatrixRows(Rows):
    def __init__(self, matrix: Block) -> None:
        self._matrix = matrix
        self.n_features = matrix.shape[1]

    @property
    def n_rows(self) -> int:
        return self._matrix.shape[0]

    def blocks(self, size: int) -> Iterator[Block]:
        matrix = self._matrix
        stays_sparse = sp.issparse(matrix) and matrix.nnz < SPARSE_DENSITY * self.n_rows * self.n_features
        # A sparse entry costs about four times a dense one, once it has been listed by column too.
        fullest = 4 * int(np.diff(matrix.indptr).max()) + 1 if stays_sparse else self.n_features
        size = min(size, rows_in_a_block(fullest))
        for start in range(0, self.n_rows, size):
            block = matrix if size >= self.n_rows else matrix[start : start + size]
            yield block.toarray() if sp.issparse(block) and not stays_sparse else block

    def shuffled(self, size: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, Block]]:
        order = rng.permutation(self.n_rows)
        for start in range(0, self.n_rows, size):
            yield order[start : start + size], self._matrix[order[start : start + size]]
