"""The default models for texts of formats 1 and 2, in NumPy alone.

They give each text's code a length of its own, so no table can hold them. The estimator scores them through
their parts, and this is the same arithmetic.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, ClassVar, NoReturn

import numpy as np

from fastsda._kernels.texts import Texts
from fastsda._model import Scored, Steps
from fastsda._persistence.plain import kind_of, thawed

_CELLS_AT_ONCE = 2**21


class CodedScorer:
    n_quick: ClassVar = 200

    @staticmethod
    def suits(steps: Any, scorer: Any) -> bool:
        representation = thawed(steps.representation)
        if kind_of(representation) == "CommonTermsMSDA":
            msda = representation.msda_
            if msda.blocks_ is not None or msda._roundings or msda.output_layers != [-1]:
                return False
        elif kind_of(representation) not in ("FoldedMSDA", "NoneType"):
            return False
        features = steps.features
        is_weighted = features is not None and features.term_weights is not None and features.view is None
        return is_weighted and kind_of(scorer.head) == "LinearClassifier"

    def __init__(self, steps: Any, scorer: Any) -> None:
        self._features, self._representation = steps.features, thawed(steps.representation)
        self._is_word, self._empty_scores = steps.is_word, scorer.empty_scores
        sizes = self._features.term_weights
        by_term, self._by_code = np.split(scorer.head.coef_.T, [len(sizes)])
        self._table = np.column_stack([sizes**2, by_term * sizes[:, None]])
        self._intercept = scorer.head.intercept_ + scorer.offsets
        self._places, self._width = np.full(len(sizes), -1), 1
        if self._representation is not None:
            self._places[self._representation.columns_] = np.arange(len(self._representation.columns_))
            self._width = len(self._representation.columns_)

    def score(self, steps: Steps, documents: Texts, n_threads: int | None) -> Scored:
        step = max(1, _CELLS_AT_ONCE // self._width)
        batches = (documents[start : start + step] for start in range(0, max(len(documents), 1), step))
        scores, known = zip(*(self._score(*steps.terms.rows(batch, 1)) for batch in batches), strict=True)
        return Scored(np.concatenate(scores), np.concatenate(known))

    def effects(self, steps: Steps, documents: Texts) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """What the scores lose when each column is left out."""
        indices, starts = steps.terms.rows(documents, 1)
        for start, end in pairwise(starts):
            columns, n = indices[start:end], end - start
            whole, without = self._score(columns, np.array([0, n]))[0], []
            for left_out in np.array_split(np.arange(n), 1 + n * max(64 * n, self._width) // _CELLS_AT_ONCE):
                kept = np.nonzero(left_out[:, None] != np.arange(n))[1]
                without.append(self._score(columns[kept], np.arange(len(left_out) + 1) * (n - 1))[0])
            yield columns, whole - np.concatenate(without)

    def moved(self, mixing: np.ndarray, change: np.ndarray, classes: np.ndarray) -> NoReturn:
        raise TypeError("Only the estimator can be calibrated. Use fastsda.load.")

    def _score(self, indices: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums = _sums(self._table[indices], starts)
        scores = sums[:, 1:] / _lengths(sums[:, :1] + self._features.padding) + self._intercept
        if self._representation is not None:
            code = self._code(self._places[indices], starts) - self._features.code_mean
            code *= self._features.code_length / _lengths(np.square(code).sum(axis=1, keepdims=True))
            scores += np.einsum("nc,ck->nk", code, self._by_code)
        known = np.diff(starts) > 0 if self._is_word is None else _sums(self._is_word[indices], starts) > 0
        if self._empty_scores is not None:
            scores[~known] = self._empty_scores
        return scores, known

    def _code(self, places: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Of the commonest terms, as a row of unit length."""
        places, starts = places[places >= 0], np.r_[0, np.cumsum(places >= 0)][starts]
        counts, fitted = np.diff(starts), self._representation
        lengths = _lengths(counts[:, None])
        if kind_of(fitted) == "FoldedMSDA":
            return (_sums(fitted.vectors_[places], starts) / lengths - fitted.mean_) * (counts[:, None] > 0)
        rows = np.zeros((len(counts), self._width), np.float32)
        rows[np.repeat(np.arange(len(counts)), counts), places] = 1
        rows /= lengths
        for weights, bias in zip(fitted.msda_.coefs_, fitted.msda_.intercepts_, strict=True):
            rows = np.tanh(_product(rows, weights) + bias)
        return rows


def _product(rows: np.ndarray, weights: Any) -> np.ndarray:
    if isinstance(weights, np.ndarray):
        return rows @ weights
    product = (
        rows @ weights.left @ (weights.left if weights.right is None else weights.right).T * weights.scale
    )
    if weights.diagonal is None:
        return product
    return product + weights.diagonal * (rows if weights.columns is None else rows[:, weights.columns])


def _sums(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    sums, is_filled = np.zeros((len(starts) - 1, *values.shape[1:])), np.diff(starts) > 0
    if is_filled.any():
        sums[is_filled] = np.add.reduceat(values, starts[:-1][is_filled])
    return sums


def _lengths(squares: np.ndarray) -> np.ndarray:
    return np.where(squares > 1e-40, np.sqrt(squares), 1)
