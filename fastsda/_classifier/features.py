"""What the "auto" classifier sees: the input and its representation, side by side and on one scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from fastsda._classifier.views import Views
from fastsda._input.matrix import as_dense, as_sparse
from fastsda._linear import squared_norms
from fastsda._utils.types import Block, is_sparse

_BAG_DENSITY = 0.25

# Against the input's length of 1. A code has few strong directions, which need little weight to be used.
_CODE_LENGTH = 0.6
_FOLDED_CODE_LENGTH = 0.35


@dataclass(frozen=True, eq=False)
class Features:
    """A bag of words becomes tf-idf rows of unit length; any other input is standardised. The
    representation is centred and its rows are scaled to one length.

    Every mean is pooled over source and target. Centring each on its own would assume that their class
    shares are equal, and fails badly where they are not.
    """

    term_weights: np.ndarray | None
    input_mean: np.ndarray | None
    input_scale: np.ndarray | None
    code_mean: np.ndarray | None
    code_length: float = _CODE_LENGTH

    @classmethod
    def fit(cls, views: Views, n_source: int, *, is_bag: bool, is_folded: bool) -> Self:
        X, code = views.matrix, views.code
        term_weights = mean = scale = code_mean = None
        if not is_bag:
            X = as_dense(X)
            mean, spread = X.mean(axis=0, dtype=np.float64), X.std(axis=0, dtype=np.float64)
            scale = np.where(spread > 1e-7 * np.abs(mean), spread, np.inf) * np.sqrt(X.shape[1])
        elif is_counts(X := as_sparse(X)):
            term_weights = _term_weights(X, n_source)
        if code is not None and is_folded:  # it comes centred, and zero for a row without common terms
            return cls(term_weights, mean, scale, np.zeros(code.shape[1], np.float32), _FOLDED_CODE_LENGTH)
        if code is not None:
            code_mean = as_dense(code).mean(axis=0, dtype=np.float64).astype(np.float32)
        return cls(term_weights, mean, scale, code_mean)

    @property
    def has_wide_code(self) -> bool:
        return self.code_mean is not None and self.code_length != _FOLDED_CODE_LENGTH

    def parts(self, views: Views) -> list[Block]:
        X, code = views.matrix, views.code
        inputs: Block
        if self.input_mean is not None:
            inputs = (as_dense(X) - self.input_mean) / self.input_scale
        else:
            X = as_sparse(X)
            inputs = unit_rows(X if self.term_weights is None else presence(X, self.term_weights))
        if code is None or self.code_mean is None:
            return [inputs]
        centred = np.subtract(as_dense(code), self.code_mean, dtype=np.float32)
        centred *= self.code_length * _inverse_lengths(centred)[:, None]
        return [inputs, centred]

    def unadapted(self, source: sp.csr_array, target: sp.csr_array) -> tuple[sp.csr_array, np.ndarray]:
        """From rows of the first part, the source's as a fit without a target would weigh them.

        Also returns factors by which a model of those rows scores the target's about as that fit would.
        """
        if self.term_weights is None:
            return source, np.ones(source.shape[1])
        is_repeated = np.bincount(source.indices, minlength=source.shape[1]) > 1
        weights = is_repeated * _term_weights(source, source.shape[0])
        factors = weights / self.term_weights
        return unit_rows(presence(source, weights)), factors / (
            np.sqrt(target.power(2) @ factors**2).mean() or 1
        )


def _term_weights(X: sp.csr_array, n_source: int) -> np.ndarray:
    """The inverse document frequency, lowered for terms that the target uses less than the source does."""
    n_rows, n_terms = X.shape
    holders = np.bincount(X.indices, minlength=n_terms)
    weights = 1 + np.log((1 + n_rows) / (1 + holders))
    if n_rows > n_source:
        in_source = np.bincount(X.indices[: X.indptr[n_source]], minlength=n_terms)
        # One imagined use in all the rows, or in a small target's, keeps chance absences from counting.
        imagined = 1 / min(n_rows, 2 * (n_rows - n_source))
        source_rate, target_rate = in_source / n_source, (holders - in_source) / (n_rows - n_source)
        weights *= np.sqrt(np.minimum(1, (target_rate + imagined) / (source_rate + imagined)))
    return weights.astype(np.float32)


def looks_like_bag(X: Block, vectorised: bool) -> bool:
    values = X.data if is_sparse(X) else X
    is_mostly_zero = np.count_nonzero(values) < _BAG_DENSITY * X.shape[0] * X.shape[1]
    return is_mostly_zero or (vectorised and values.min(initial=0) >= 0)


def is_counts(X: sp.csr_array) -> bool:
    return bool(((X.data > 0) & (X.data == np.rint(X.data))).all())


def presence(X: sp.csr_array, weights: np.ndarray | None = None) -> sp.csr_array:
    """Each non-zero becomes one, or its column's weight."""
    values = np.ones(X.nnz, np.float32) if weights is None else weights[X.indices]
    return sp.csr_array((values, X.indices, X.indptr), X.shape)


def unit_rows(X: sp.csr_array) -> sp.csr_array:
    values = X.data * np.repeat(_inverse_lengths(X), np.diff(X.indptr))
    return sp.csr_array((values.astype(np.float32, copy=False), X.indices, X.indptr), X.shape)


def _inverse_lengths(X: Block) -> np.ndarray:
    lengths = np.sqrt(squared_norms(X))
    return (1 / np.where(lengths > 1e-20, lengths, 1)).astype(np.float32)
