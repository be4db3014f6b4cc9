"""Two coordinate systems for a linear model's weights: by feature, or as a mixture of the rows.

Features come as parts, each dense or sparse, which stand side by side. Arrays of weights and of scores have
one row for each problem.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import scipy.sparse as sp

from fastsda._backends import Backend
from fastsda._utils.types import Block, Operand, is_sparse

_MAX_GRAM_ROWS = 8000  # half a gigabyte


class Space(Protocol):
    size: int

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """X w"""

    def pull(self, row_values: np.ndarray) -> np.ndarray:
        """X' r"""

    def inner(self, u: np.ndarray, v: np.ndarray, v_scores: np.ndarray) -> np.ndarray:
        """u' v"""

    def by_feature(self, weights: np.ndarray) -> np.ndarray:
        """The weight of each feature, and last the intercept."""


class FeatureSpace:
    def __init__(self, backend: Backend, parts: Sequence[Block]) -> None:
        self._backend = backend
        self._parts = [backend.put(part, np.result_type(part.dtype, np.float32)) for part in parts]
        self._ends = np.cumsum([part.shape[1] for part in parts])
        self.size = int(self._ends[-1]) + 1

    def scores(self, weights: np.ndarray) -> np.ndarray:
        *pieces, intercept = np.split(weights, self._ends, axis=1)
        return sum((self._times(w, part.T) for w, part in zip(pieces, self._parts, strict=True)), intercept)

    def pull(self, row_values: np.ndarray) -> np.ndarray:
        pieces = [self._times(row_values, part) for part in self._parts]
        return np.hstack([*pieces, row_values.sum(axis=1, keepdims=True)])

    def inner(self, u: np.ndarray, v: np.ndarray, v_scores: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", u, v)

    def by_feature(self, weights: np.ndarray) -> np.ndarray:
        return weights

    def _times(self, left: np.ndarray, matrix: Operand) -> np.ndarray:
        if is_sparse(matrix):
            return left @ matrix
        return self._backend.product(self._backend.put(left, matrix.dtype), matrix)

    def gram(self) -> np.ndarray:
        """X X', in float64."""
        n_rows = self._parts[0].shape[0]
        total = np.ones((n_rows, n_rows))
        for part in self._parts:
            lower = np.zeros((n_rows, n_rows), part.dtype)
            if is_sparse(part):
                nothing = np.zeros((2, n_rows))
                self._backend.add_scatter(lower, part.T.tocsr(), None, nothing, nothing)
            else:
                self._backend.add_gram(lower, part.T)
            total += lower
        for row in range(n_rows):
            total[row, row:] = total[row:, row]
        # Rounding may leave an eigenvalue just below zero, where the objective would have no minimum.
        total.flat[:: n_rows + 1] *= 1 + 8 * max(np.finfo(part.dtype).eps for part in self._parts)
        return total


class RowSpace:
    """w = X' a. After one product for X X', no step depends on the number of features."""

    def __init__(self, backend: Backend, features: FeatureSpace) -> None:
        self._backend, self._features, self._gram = backend, features, features.gram()
        self.size = len(self._gram)

    def scores(self, weights: np.ndarray) -> np.ndarray:
        return self._backend.product(self._backend.put(weights, np.float64), self._gram)

    def pull(self, row_values: np.ndarray) -> np.ndarray:
        return row_values

    def inner(self, u: np.ndarray, v: np.ndarray, v_scores: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", u, v_scores)

    def by_feature(self, weights: np.ndarray) -> np.ndarray:
        return self._features.pull(weights)


def cheaper_space(backend: Backend, parts: Sequence[Block], n_problems: int) -> Space:
    features, n_rows = FeatureSpace(backend, parts), parts[0].shape[0]
    # A sparse entry costs about ten dense ones. The Gram matrix pays only if enough steps will use it.
    work = sum(10 * part.nnz if is_sparse(part) else part.size for part in parts) + 20 * features.size
    if n_rows <= min(_MAX_GRAM_ROWS, 2000 * n_problems) and n_rows**2 < work:
        return RowSpace(backend, features)
    return features


def squared_norms(part: Block) -> np.ndarray:
    if is_sparse(part):
        squares = sp.csr_array(
            (np.square(part.data, dtype=np.float64), part.indices, part.indptr), part.shape
        )
        return squares.sum(axis=1)
    return np.einsum("ij,ij->i", part, part, dtype=np.result_type(part.dtype, np.float32)).astype(np.float64)
