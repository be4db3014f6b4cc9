"""From documents to scores: through each fitted step in turn, or in one pass where the steps allow it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import scipy.sparse as sp

from fastsda._classifier.calibration import Calibration
from fastsda._classifier.features import Features
from fastsda._classifier.heads import Head, LinearHead
from fastsda._classifier.recipe import plain_settings
from fastsda._classifier.representation import FoldedMSDA
from fastsda._classifier.users_head import UsersHead
from fastsda._classifier.views import Views, as_code, has_terms, thawed, vectorise
from fastsda._input.documents import count_documents
from fastsda._input.matrix import as_dense, as_sparse
from fastsda._input.table import Table
from fastsda._linear import LinearClassifier
from fastsda._text import FoldedScorer, ReviewVectorizer
from fastsda._utils.types import Block, is_sparse

_ROWS_AT_ONCE = 2000
_CELLS_AT_ONCE = 2**21


class Scored(NamedTuple):
    #: One column for two classes, else one for each. The calibration's offsets are in them.
    scores: np.ndarray

    #: False for a document without a known term.
    known: np.ndarray

    #: The positions of the classes that the user's classifier chose, if it has the last word.
    decisions: np.ndarray | None = None

    #: How many documents the teacher answered.
    n_deferred: int = 0


class Omissions(NamedTuple):
    """One document's columns. The first row of `scores` is its own, and then come those without each."""

    columns: np.ndarray
    scores: np.ndarray


class Scoring(Protocol):
    #: How many documents' omissions take about a second.
    n_quick: int

    def score(self, documents: Any, n_threads: int | None) -> Scored: ...

    def omissions(self, documents: Any) -> Iterator[Omissions]: ...


@dataclass(frozen=True, eq=False)
class Steps:
    vectorizer: Any
    representation: Any
    features: Features | None
    head: Head
    calibration: Calibration

    #: What a document without a known term gets, or None if it is scored like any other.
    empty_scores: np.ndarray | None

    n_quick = 200

    def score(self, documents: Any, n_threads: int | None) -> Scored:
        with plain_settings(keep_frames=isinstance(documents, Table)):
            batches = [self._score_rows(matrix, decide=True) for matrix in self._matrices(documents)]
        scores, known, decisions, _ = zip(*batches, strict=True)
        decided = None if decisions[0] is None else np.concatenate(decisions)
        return Scored(np.concatenate(scores), np.concatenate(known), decided)

    def omissions(self, documents: Any) -> Iterator[Omissions]:
        with plain_settings(keep_frames=isinstance(documents, Table)):
            return iter(
                [
                    self._omissions(matrix[row : row + 1])
                    for matrix in self._matrices(documents)
                    for row in range(matrix.shape[0])
                ]
            )

    def parts(self, documents: Any) -> list[Block]:
        """What the head sees of them."""
        with plain_settings(keep_frames=isinstance(documents, Table)):
            return self._parts(vectorise(self.vectorizer, documents))

    def with_classifier(self, classifier: LinearClassifier) -> Self:
        return replace(self, head=LinearHead(classifier))

    def _parts(self, matrix: Block) -> list[Block]:
        views = Views(
            matrix, None if self.representation is None else as_code(self.representation.transform(matrix))
        )
        return [views.last] if self.features is None else self.features.parts(views)

    def _matrices(self, documents: Any) -> Iterator[Block]:
        n_rows = count_documents(documents)
        for start in range(0, n_rows, _ROWS_AT_ONCE):
            batch = documents if n_rows <= _ROWS_AT_ONCE else documents[start : start + _ROWS_AT_ONCE]
            yield vectorise(self.vectorizer, batch)

    def _score_rows(self, matrix: Block, *, decide: bool = False) -> Scored:
        parts = self._parts(matrix)
        scores, known = self.head.scores(parts) + self.calibration.offsets, np.ones(matrix.shape[0], bool)
        if self.vectorizer is not None or self.empty_scores is not None:
            known = has_terms(matrix)
        if self.empty_scores is not None:
            scores[~known] = self.empty_scores
        if decide and isinstance(self.head, UsersHead) and self.head.conventions.decides:
            return Scored(scores, known, self.head.decide(parts))
        return Scored(scores, known)

    def _omissions(self, one: Block) -> Omissions:
        row, scores = as_sparse(one), [self._score_rows(one).scores]
        n = row.nnz
        step = max(1, _CELLS_AT_ONCE // max(n if is_sparse(one) else one.size, 1))
        for start in range(0, n, step):
            left_out = np.arange(start, min(n, start + step))
            kept = np.nonzero(left_out[:, None] != np.arange(n))[1]
            starts = np.arange(len(left_out) + 1, dtype=np.int32) * (n - 1)
            variants = sp.csr_array(
                (row.data[kept], row.indices[kept], starts), (len(left_out), row.shape[1])
            )
            scores.append(self._score_rows(variants if is_sparse(one) else as_dense(variants)).scores)
        return Omissions(row.indices, np.concatenate(scores))


class OnePass:
    """The default steps on texts, fused into a kernel that tokenises and scores as it goes."""

    n_quick = 5000

    @classmethod
    def of(cls, steps: Steps) -> "OnePass | None":
        representation, features = thawed(steps.representation), steps.features
        is_fusable = (
            type(thawed(steps.vectorizer)) is ReviewVectorizer
            and (representation is None or (type(representation) is FoldedMSDA and representation.binary_))
            and isinstance(steps.head, LinearHead)
        )
        if not is_fusable or features is None or features.term_weights is None or steps.empty_scores is None:
            return None
        return cls(steps, features.term_weights, features.code_length, steps.empty_scores)

    def __init__(
        self, steps: Steps, term_weights: np.ndarray, code_length: float, empty_scores: np.ndarray
    ) -> None:
        self.steps, self._vectorizer = steps, thawed(steps.vectorizer)
        model, folded, n_terms = steps.head.estimator, thawed(steps.representation), len(term_weights)
        vector_rows, vectors, mean = np.full(n_terms, -1, np.int32), np.empty((0, 0)), np.empty(0)
        if folded is not None:
            vector_rows[folded.columns_] = np.arange(len(folded.columns_))
            vectors, mean = folded.vectors_, folded.mean_
        self._scorer = FoldedScorer(
            term_weights=_single(term_weights),
            coef=_single(model.coef_[:, :n_terms].T),
            vector_rows=vector_rows,
            vectors=_single(vectors),
            code_mean=_single(mean),
            code_coef=_single(code_length * model.coef_[:, n_terms:].T),
            intercept=_single(model.intercept_ + steps.calibration.offsets),
            empty_scores=_single(empty_scores),
        )

    def score(self, documents: list[str], n_threads: int | None) -> Scored:
        return Scored(*self._scorer.score_texts(self._vectorizer, documents, n_threads))

    def omissions(self, documents: list[str]) -> Iterator[Omissions]:
        for start in range(0, len(documents), _ROWS_AT_ONCE):
            rows = self._vectorizer.transform(documents[start : start + _ROWS_AT_ONCE])
            for columns, whole in zip(
                np.split(rows.indices, rows.indptr[1:-1]), self._scorer.score_rows(rows)[0], strict=True
            ):
                yield Omissions(columns, np.vstack([whole, whole - self._scorer.effects(columns)]))


def _single(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, np.float32)
