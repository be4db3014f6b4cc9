"""Scoring through each fitted step in turn, for every model that is not a `TermTable`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeAlias, cast

import numpy as np
import scipy.sparse as sp

from fastsda._classifier.own_head import UsersHead
from fastsda._classifier.steps import Steps, plain_settings
from fastsda._input.matrix import as_dense, as_sparse
from fastsda._linear import LinearClassifier
from fastsda._model import Model, Scored, TermTable
from fastsda._utils.types import Block, is_sparse

Head: TypeAlias = LinearClassifier | UsersHead

_CELLS_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class HeadScorer:
    head: Head
    offsets: np.ndarray

    #: What a document without a known word gets, or None if it is scored like any other.
    empty_scores: np.ndarray | None

    n_quick: ClassVar = 200

    def score(self, steps: Steps, documents: Any, n_threads: int | None) -> Scored:
        with plain_settings(documents):
            batches = [self._score(steps, matrix, decide=True) for matrix in steps.matrices(documents)]
        if not batches:
            return Scored(np.empty((0, len(self.offsets))), np.empty(0, bool))
        scores, known, decisions, _ = zip(*batches, strict=True)
        decided = None if decisions[0] is None else np.concatenate(decisions)
        return Scored(np.concatenate(scores), np.concatenate(known), decided)

    def effects(self, steps: Steps, documents: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """What the scores lose when each column is left out."""
        with plain_settings(documents):
            rows = (X[row : row + 1] for X in steps.matrices(documents) for row in range(X.shape[0]))
            return iter([self._omissions(steps, row) for row in rows])

    def moved(self, mixing: np.ndarray, change: np.ndarray, classes: np.ndarray) -> Self:
        head = cast(LinearClassifier, self.head)
        head = head.with_weights(mixing.T @ head.weights + change)
        head.classes_ = classes
        empty_scores = None if self.empty_scores is None else self.empty_scores @ mixing
        return replace(self, head=head, offsets=self.offsets @ mixing, empty_scores=empty_scores)

    def _score(self, steps: Steps, matrix: Block, *, decide: bool = False) -> Scored:
        parts = steps.parts(matrix)
        scores, known = self.head.scores(parts) + self.offsets, np.ones(matrix.shape[0], bool)
        if steps.vectorizer is not None or self.empty_scores is not None:
            known = steps.has_words(matrix)
        if self.empty_scores is not None:
            scores[~known] = self.empty_scores
        if decide and isinstance(self.head, UsersHead) and self.head.decides:
            return Scored(scores, known, self.head.decide(parts))
        return Scored(scores, known)

    def _omissions(self, steps: Steps, one: Block) -> tuple[np.ndarray, np.ndarray]:
        row, whole = as_sparse(one), self._score(steps, one).scores
        n, without = row.nnz, [whole[:0]]
        step = max(1, _CELLS_AT_ONCE // max(n if is_sparse(one) else one.size, 1))
        for left_out in np.split(np.arange(n), range(step, n, step)) if n else ():
            kept = np.nonzero(left_out[:, None] != np.arange(n))[1]
            starts = np.arange(len(left_out) + 1, dtype=np.int32) * (n - 1)
            rest = sp.csr_array((row.data[kept], row.indices[kept], starts), (len(left_out), row.shape[1]))
            without.append(self._score(steps, rest if is_sparse(one) else as_dense(rest)).scores)
        return row.indices, whole - np.concatenate(without)


def last_estimator(model: Model, n_threads: int | None) -> Any:
    """The scorer as a scikit-learn estimator. That of a table shares its weights, which are read-only."""
    if isinstance(table := model.scorer, TermTable):
        view = LinearClassifier(cautious=True, n_threads=n_threads)
        view.coef_, view.intercept_ = table.weights.T, table.intercept
        view.is_multilabel = model.is_multilabel
        view.classes_, view.C_ = model.classes, cast(float, model.record.C)
        return view
    head = cast(HeadScorer, model.scorer).head
    return head.estimator if isinstance(head, UsersHead) else head
