"""What the "auto" classifier sees: the input, and beside it what was learned without labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from fastsda._backends import get_backend
from fastsda._input.matrix import as_dense, as_sparse
from fastsda._linear import squared_norms
from fastsda._utils.types import Block, Sparse


@dataclass(frozen=True, eq=False)
class View:
    """A vector for some of the terms. A row's code is linear in them, so its weights fold into theirs."""

    columns: np.ndarray
    vectors: np.ndarray
    mean: np.ndarray
    scale: float

    @classmethod
    def fit(
        cls, terms: Sparse, columns: np.ndarray, vectors: np.ndarray, length: float
    ) -> tuple[Self, np.ndarray]:
        """A projection in which these rows' codes are centred and have about that length, and the codes."""
        sums = _sums(terms, columns, vectors)
        mean = sums.mean(axis=0, dtype=np.float64).astype(np.float32)
        spread = float(np.sqrt(squared_norms(sums - mean).mean()))
        scale = length / spread if spread > 1e-3 * np.abs(mean).max() else 0.0  # else it is rounding
        return cls(columns, vectors, mean, scale), (sums - mean) * np.float32(scale)

    def code(self, terms: Sparse) -> np.ndarray:
        return (_sums(terms, self.columns, self.vectors) - self.mean) * np.float32(self.scale)


def folded(weights: np.ndarray, projections: Sequence[View]) -> np.ndarray:
    """From weights of the terms, other features, the projections' codes and a one, to those of no codes."""
    for projection in reversed(projections):
        rest, own, intercept = np.split(weights, [-1 - len(projection.mean), -1], axis=1)
        weights = np.hstack([rest, intercept - projection.scale * own @ projection.mean[:, None]])
        weights[:, projection.columns] += projection.scale * own.astype(np.float32) @ projection.vectors.T
    return weights


def beside(parts: Sequence[Block], codes: Sequence[np.ndarray]) -> list[Block]:
    """The solver takes the terms and one dense part."""
    return [parts[0], np.hstack([*map(as_dense, parts[1:]), *codes], dtype=np.float32)] if codes else [*parts]


@dataclass(frozen=True, eq=False)
class Features:
    """A bag of words becomes weighted rows of about unit length, and any other input is standardised."""

    term_weights: np.ndarray | None
    input_mean: np.ndarray | None
    input_scale: np.ndarray | None

    #: A representation that is not linear is centred, and each of its rows is given this length.
    code_mean: np.ndarray | None
    code_length: float = 0.6

    #: Is added to a row's squared length, so that a few terms cannot make a sure answer.
    padding: float = 0.0

    #: A representation that is linear. The classifier's weights hold it already.
    projection: View | None = None

    def inputs(self, X: Block) -> Block:
        if self.input_mean is not None:
            return (as_dense(X) - self.input_mean) / self.input_scale
        X = as_sparse(X)
        return unit_rows(X if self.term_weights is None else presence(X, self.term_weights), self.padding)

    def parts(self, X: Block, code: Block | None) -> list[Block]:
        if code is None or self.code_mean is None:
            return [self.inputs(X)]
        centred = np.subtract(as_dense(code), self.code_mean, dtype=np.float32)
        centred *= self.code_length * _inverse_lengths(centred)[:, None]
        return [self.inputs(X), centred]


def is_counts(X: Sparse) -> bool:
    return bool(((X.data > 0) & (X.data == np.rint(X.data))).all())


def presence(X: Sparse, weights: np.ndarray | None = None) -> Sparse:
    """Each non-zero becomes one, or its column's weight."""
    values = np.ones(X.nnz, np.float32) if weights is None else weights[X.indices]
    return sp.csr_array((values, X.indices, X.indptr), X.shape)


def unit_rows(X: Sparse, padding: float = 0.0) -> Sparse:
    values = X.data * np.repeat(_inverse_lengths(X, padding), np.diff(X.indptr))
    return sp.csr_array((values.astype(np.float32, copy=False), X.indices, X.indptr), X.shape)


def _inverse_lengths(X: Block, padding: float = 0.0) -> np.ndarray:
    lengths = np.sqrt(squared_norms(X) + padding)
    return (1 / np.where(lengths > 1e-20, lengths, 1)).astype(np.float32)


def _sums(terms: Sparse, columns: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    backend = get_backend("cpu", 1)
    return backend.product(terms[:, columns], backend.put(vectors, np.float32))
