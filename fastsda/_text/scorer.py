"""A folded model, which scores a document in one pass over its terms."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from fastsda._kernels.reading import Texts
from fastsda._kernels.scoring import Scorer
from fastsda._text.threads import threads_for
from fastsda._text.vectorizer import ReviewVectorizer

_LARGEST = 1e14  # a sum of 2**31 products of two such numbers is still a float32


class FoldedScorer:
    """For the set T of a document's known terms, and the subset V of those whose vector row is not -1:

        input  = sum over T of term_weights[t] coef[t] / sqrt(sum over T of term_weights[t]^2)
        code   = sum over V of vectors[vector_rows[t]] / sqrt(|V|) - code_mean, or 0 if V is empty
        scores = input + code / |code| @ code_coef + intercept, or empty_scores if T is empty

    A part of length zero adds nothing. A document's scores are the same, to the bit, from its text and
    from its row, in any batch, on any processor and on any number of threads. Threads may share a scorer.
    """

    def __init__(
        self,
        term_weights: np.ndarray,
        coef: np.ndarray,
        vector_rows: np.ndarray,
        vectors: np.ndarray,
        code_mean: np.ndarray,
        code_coef: np.ndarray,
        intercept: np.ndarray,
        empty_scores: np.ndarray,
    ) -> None:
        if np.ndim(coef) != 2 or np.size(coef) == 0 or np.ndim(vectors) != 2:
            raise _damaged("coef and vectors must be matrices, and coef must not be empty")
        (n_terms, n_scores), (n_vectors, rank) = np.shape(coef), np.shape(vectors)
        self._arrays = (
            _checked("term_weights", term_weights, (n_terms,)),
            _checked("coef", coef, (n_terms, n_scores)),
            _checked("vector_rows", vector_rows, (n_terms,), np.int32),
            _checked("vectors", vectors, (n_vectors, rank)),
            _checked("code_mean", code_mean, (rank,)),
            _checked("code_coef", code_coef, (rank, n_scores)),
            _checked("intercept", intercept, (n_scores,)),
            _checked("empty_scores", empty_scores, (n_scores,)),
        )
        if vector_rows.max() >= n_vectors:
            raise _damaged(f"vector_rows names row {vector_rows.max()} of {n_vectors} vectors")
        self._n_terms, self._kernel = n_terms, Scorer(*self._arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arrays

    def score_texts(
        self, vectorizer: ReviewVectorizer, texts: Iterable[str], n_threads: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The scores, and whether each text has a known term. Raises TypeError if an item is not a str."""
        held = Texts(texts)
        return self._kernel.score_texts(
            vectorizer.compiled(), held, threads_for(held.n_characters, n_threads)
        )

    def score_rows(self, rows: sp.csr_array, n_threads: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The same for a presence matrix. Any entry but zero counts as present."""
        if not sp.issparse(rows) or rows.format != "csr" or rows.shape[1:] != (self._n_terms,):
            raise ValueError(f"Expected a CSR matrix of {self._n_terms} columns; got {rows!r:.100}.")
        indices, starts = rows.indices, np.ascontiguousarray(rows.indptr, np.int64)
        if not rows.data.all():
            indices, starts = indices[rows.data != 0], np.searchsorted(np.flatnonzero(rows.data), starts)
        if indices.dtype != np.int32:
            indices = indices.clip(-1, self._n_terms)  # what is out of range stays so
        indices = np.ascontiguousarray(indices, np.int32)
        return self._kernel.score_rows(indices, starts, threads_for(2 * len(indices), n_threads))

    def effects(self, columns: ArrayLike) -> np.ndarray:
        """For a document of these distinct columns, its scores less its scores without each of them."""
        term_weights, coef, vector_rows, vectors, code_mean, code_coef, intercept, empty_scores = self._arrays
        terms = np.asarray(columns, np.intp)
        if terms.ndim != 1 or len(np.unique(terms[(terms >= 0) & (terms < self._n_terms)])) != len(terms):
            raise ValueError(f"columns must be distinct numbers from 0 to {self._n_terms - 1}.")
        weights, rows = term_weights[terms].astype(np.float64)[:, None], vector_rows[terms]
        own_vectors = np.zeros((len(terms), len(code_mean)))
        own_vectors[rows >= 0] = vectors[rows[rows >= 0]]

        n_vectors = _sums((rows >= 0)[:, None])
        codes = _over_root(_sums(own_vectors), n_vectors) - code_mean * (n_vectors > 0)
        scores = _over_root(_sums(weights * coef[terms]), _sums(weights**2)) + intercept
        scores += _over_root(codes @ code_coef, np.square(codes).sum(axis=1, keepdims=True))
        return scores[:1] - (empty_scores if len(terms) == 1 else scores[1:])


def _sums(rows: np.ndarray) -> np.ndarray:
    """The sum of all the rows, and then the sum without each. Nothing is subtracted, so nothing cancels."""
    sums = np.zeros((len(rows) + 1, rows.shape[1]))
    sums[0] = rows.sum(axis=0)
    sums[2:] = rows[:-1].cumsum(axis=0)
    sums[1:-1] += rows[:0:-1].cumsum(axis=0)[::-1]
    return sums


def _over_root(values: np.ndarray, squares: np.ndarray) -> np.ndarray:
    return values / np.sqrt(np.where(squares > 0, squares, np.inf))


def _checked(name: str, array: Any, shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
    if not (isinstance(array, np.ndarray) and array.dtype == dtype and array.shape == shape):
        found = (
            f"{array.dtype} of shape {array.shape}" if isinstance(array, np.ndarray) else type(array).__name__
        )
        raise _damaged(f"{name} must be {np.dtype(dtype)} of shape {shape}, not {found}")
    if array.size and not -_LARGEST < array.min() <= array.max() < _LARGEST:
        raise _damaged(f"{name} holds NaN, or a number so large that scores could overflow")
    return np.require(np.asarray(array), requirements=["C", "A"])


def _damaged(reason: str) -> ValueError:
    return ValueError(f"The model is damaged: {reason}. Load another copy, or fit it again.")
