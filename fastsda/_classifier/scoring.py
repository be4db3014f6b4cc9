"""Scoring through each fitted step in turn, for every model that is not a `TermTable`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeAlias, cast

import numpy as np
import scipy.sparse as sp

from fastsda._classifier.features import Features, presence
from fastsda._classifier.own_head import UsersHead
from fastsda._classifier.steps import Steps, plain_settings
from fastsda._input.matrix import as_dense, as_sparse, canonical
from fastsda._linear import LinearClassifier
from fastsda._model import Effects, Model, Scored, TermTable
from fastsda._utils.types import Block, MatrixLike, is_sparse

Head: TypeAlias = LinearClassifier | UsersHead

_CELLS_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class PipelineScorer:
    steps: Steps
    head: Head
    offsets: np.ndarray

    #: What a document without a known word gets, or None if it is scored like any other.
    empty_scores: np.ndarray | None

    n_quick: ClassVar = 200
    is_additive: ClassVar = False

    def score(self, documents: Any, n_threads: int | None) -> Scored:
        with plain_settings(documents):
            batches = [self.score_matrix(matrix, decide=True) for matrix in self.steps.matrices(documents)]
        if not batches:
            return Scored(np.empty((0, len(self.offsets))), np.empty(0, bool))
        scores, known, decisions, _ = zip(*batches, strict=True)
        decided = None if decisions[0] is None else np.concatenate(decisions)
        return Scored(np.concatenate(scores), np.concatenate(known), decided)

    def effects(self, documents: Any, on_margins: Callable[[np.ndarray], np.ndarray]) -> Iterator[Effects]:
        """What the margins lose when each column is left out."""
        with plain_settings(documents):
            rows = (X[row : row + 1] for X in self.steps.matrices(documents) for row in range(X.shape[0]))
            omissions = list(map(self._omissions, rows))
        for row, (columns, losses) in enumerate(omissions):
            names = self._names(documents, row, columns)
            yield Effects(1, np.zeros(len(columns), int), names, columns, on_margins(losses))

    def moved(self, mixing: np.ndarray, change: np.ndarray, classes: np.ndarray) -> Self:
        head = cast(LinearClassifier, self.head)
        head = head.with_weights(mixing.T @ head.weights + change)
        head.classes_ = classes
        empty_scores = None if self.empty_scores is None else self.empty_scores @ mixing
        return replace(self, head=head, offsets=self.offsets @ mixing, empty_scores=empty_scores)

    def score_matrix(self, matrix: Block, *, decide: bool = False) -> Scored:
        """From the vectoriser's output."""
        steps = self.steps
        parts = steps.parts(matrix)
        scores = self.head.scores(parts) + self.offsets
        known = np.ones(matrix.shape[0], bool)
        if steps.vectorizer is not None or self.empty_scores is not None:
            known = steps.has_words(matrix)
        if self.empty_scores is not None:
            scores[~known] = self.empty_scores
        if decide and isinstance(self.head, UsersHead) and self.head.decides:
            return Scored(scores, known, self.head.decide(parts))
        return Scored(scores, known)

    def _omissions(self, one: Block) -> tuple[np.ndarray, np.ndarray]:
        row = as_sparse(one)
        n = row.nnz
        whole = self.score_matrix(one).scores
        without = [whole[:0]]
        step = max(1, _CELLS_AT_ONCE // max(n if is_sparse(one) else one.size, 1))
        for left_out in np.split(np.arange(n), range(step, n, step)) if n else ():
            kept = np.nonzero(left_out[:, None] != np.arange(n))[1]
            starts = np.arange(len(left_out) + 1, dtype=np.int32) * (n - 1)
            rest = sp.csr_array((row.data[kept], row.indices[kept], starts), (len(left_out), row.shape[1]))
            without.append(self.score_matrix(rest if is_sparse(one) else as_dense(rest)).scores)
        return row.indices, whole - np.concatenate(without)

    def _names(self, documents: Any, row: int, columns: np.ndarray) -> list[str] | None:
        """As the text spells them, where the vectoriser can tell."""
        if self._column_names is None:
            return None
        terms = self.steps.terms
        spellings = {} if terms is None else terms.spellings(documents[row])
        return [spellings.get(column) or str(self._column_names[column]) for column in columns.tolist()]

    @cached_property
    def _column_names(self) -> np.ndarray | None:
        try:
            return self.steps.vectorizer.get_feature_names_out()
        except AttributeError:  # there is no vectoriser, or it hashes
            return None


class AutoClassifier:
    """The fitted "auto" classifier. It takes the vectoriser's output, and answers as the whole model does.

    `coef_` and `intercept_` weigh features that are derived from that matrix, so they do not apply to it
    directly. No text is deferred, since a matrix has none.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self.classes_ = model.classes
        self.C_ = model.info.C
        if isinstance(scorer := model.scorer, TermTable):
            self.coef_, self.intercept_ = scorer.weights.T, scorer.intercept
            self.n_features_in_ = len(scorer.weights)
        else:
            scorer = cast(PipelineScorer, scorer)
            head = cast(LinearClassifier, scorer.head)
            self.coef_, self.intercept_ = head.coef_, head.intercept_
            code_mean = cast(Features, scorer.steps.features).code_mean
            self.n_features_in_ = head.coef_.shape[1] - (0 if code_mean is None else len(code_mean))

    def decision_function(self, X: MatrixLike) -> np.ndarray:
        return self._model.decision_values(self._score(X))

    def predict_proba(self, X: MatrixLike) -> np.ndarray:
        return self._model.probabilities(self._score(X))

    def predict(self, X: MatrixLike) -> np.ndarray:
        """Several labels come in a 0/1 matrix."""
        decisions = self._model.decisions(self._score(X))
        return (
            decisions.astype(int)
            if self._model.link.is_multilabel
            else self.classes_[decisions.argmax(axis=1)]
        )

    def _score(self, X: MatrixLike) -> Scored:
        matrix = canonical(X, keep_dense=True)
        if matrix.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {matrix.shape[1]} features, and this last step expects {self.n_features_in_}. For "
                "documents, call the TransferClassifier that holds it."
            )
        table = self._model.scorer
        if not isinstance(table, TermTable):
            with plain_settings(matrix):
                return cast(PipelineScorer, table).score_matrix(matrix)
        terms = presence(as_sparse(matrix))
        lengths = np.sqrt(table.padding + terms @ np.square(table.sizes, dtype=np.float64))
        known = terms @ table.is_word > 0
        scores = terms @ table.weights / lengths[:, None] + table.intercept
        return Scored(np.where(known[:, None], scores, table.empty_scores), known)
