"""All that a fit does without the labels: documents become terms, and terms become features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from fastsda._classifier import pool
from fastsda._classifier.features import Features, View, beside, is_counts
from fastsda._classifier.fit.source import Source
from fastsda._classifier.fit.spool import spooled
from fastsda._classifier.recipe import Recipe
from fastsda._classifier.representation import CommonTerms, FoldedMSDA
from fastsda._classifier.steps import Steps, as_code, thawed, vectorise
from fastsda._input.documents import count_documents, join_documents
from fastsda._input.matrix import as_dense, as_sparse
from fastsda._input.parameters import is_auto
from fastsda._layer import Stack
from fastsda._linear import assign_folds, duplicate_groups, near_copy_groups
from fastsda._text import ReviewVectorizer
from fastsda._tokens import Terms
from fastsda._utils.fitting import fit_transform
from fastsda._utils.memory import Need, require_memory
from fastsda._utils.types import Block, Sparse, is_sparse

_BAG_DENSITY = 0.25  # a matrix with fewer non-zeros than this is taken for a bag of words
_PAIR_WEIGHT = 0.7  # pairs outnumber words, and carry over less well
_PADDING = 2  # a row is as long as if it held this many more of the rarest terms
_VIEW_LENGTHS = {
    64: 0.35,
    128: 0.5,
}  # by rank, against the terms' 1: few strong directions need little weight
_DISUSE = 0.36  # a term that the target uses a tenth as often keeps under half its weight


@dataclass(frozen=True, eq=False)
class Corpus:
    """The documents in memory: the source's, then the target's, then any others."""

    documents: Any
    vectorizer: Any
    matrix: Block
    is_bag: bool

    #: The rows to train on, the rows to adapt to, and a number for each source row that equal ones share.
    source_rows: np.ndarray
    target_rows: np.ndarray
    groups: np.ndarray

    #: The pools that have more documents than these.
    streams: list[pool.Pool]

    @property
    def rows(self) -> np.ndarray:
        return np.r_[self.source_rows, self.target_rows]

    @property
    def terms(self) -> Terms | None:
        """None unless the vectoriser is the default one."""
        vectorizer = thawed(self.vectorizer)
        return vectorizer.compiled() if type(vectorizer) is ReviewVectorizer else None

    @property
    def in_source(self) -> np.ndarray | None:
        """Which terms the labelled rows use."""
        if not self.is_bag:
            return None
        return (
            np.bincount(as_sparse(self.matrix[: len(self.groups)]).indices, minlength=self.matrix.shape[1])
            > 0
        )


@dataclass(frozen=True, eq=False)
class Task:
    """`parts` stand side by side, with the views' codes last. The source's rows precede the target's."""

    parts: Sequence[Block]
    views: Sequence[View]

    #: By source row. Labels count only the classes that are trained on, and fold -1 is never held out.
    labels: np.ndarray
    weights: np.ndarray
    folds: np.ndarray

    prior: np.ndarray | None

    #: Whether the classifier is "auto", so that the first part is the input.
    is_ours: bool

    @property
    def n_source(self) -> int:
        return len(self.labels)

    @property
    def n_target(self) -> int:
        return self.parts[0].shape[0] - self.n_source

    @property
    def target_parts(self) -> list[Block]:
        return [part[self.n_source :] for part in self.parts]

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def costs(self) -> np.ndarray:
        """The weight of each source row as an example of each class."""
        return np.eye(self.n_classes)[self.labels] * self.weights[:, None]

    @property
    def shares(self) -> np.ndarray:
        return np.bincount(self.labels, self.weights) / self.weights.sum()

    def with_view(self, columns: np.ndarray, vectors: np.ndarray, length: float) -> "Task":
        view, code = View.fit(as_sparse(self.parts[0]), columns, vectors, length)
        return replace(self, parts=beside(self.parts, [code]), views=[*self.views, view])


def read_corpus(recipe: Recipe, source: Source, target: pool.Pool, others: pool.Pool) -> Corpus:
    documents = join_documents([source.documents, *target.pieces, *others.pieces])
    vectorizer = recipe.new_vectorizer(documents)
    matrix = vectorise(vectorizer, documents, fit=True)
    sample = np.random.default_rng(recipe.seed).permutation(sum(map(count_documents, target.pieces)))
    target_rows = len(source) + np.sort(sample[: pool.SAMPLE_SIZE])
    _require_memory(len(source) + len(target_rows), matrix.shape[1], len(source.classes))

    values = matrix.data if is_sparse(matrix) else matrix
    is_bag = np.count_nonzero(values) < _BAG_DENSITY * matrix.shape[0] * matrix.shape[1]
    is_bag = is_bag or (vectorizer is not None and values.min(initial=0) >= 0)
    # The user's own classifier sees every class, as it would by hand.
    source_rows = np.flatnonzero(source.is_learned[source.labels] | (not isinstance(recipe.classifier, str)))
    groups = duplicate_groups(matrix[: len(source)])
    streams = [each for each in (target, others) if each.has_more]
    return Corpus(documents, vectorizer, matrix, bool(is_bag), source_rows, target_rows, groups, streams)


def pose_task(recipe: Recipe, source: Source, corpus: Corpus) -> tuple[Steps, Task]:
    X = corpus.matrix if len(corpus.rows) == corpus.matrix.shape[0] else corpus.matrix[corpus.rows]
    words = corpus.terms
    representation = recipe.new_representation(
        is_bag=corpus.is_bag, is_vectorised=corpus.vectorizer is not None
    )
    is_ours, linear = is_auto(recipe.classifier), thawed(representation)
    is_linear = is_ours and corpus.is_bag and isinstance(linear, FoldedMSDA)
    code = _fit_representation(representation, corpus, None if is_linear else X)
    features = _fit_features(X, code, corpus, words) if is_ours else None

    classes, labels = np.unique(source.labels[corpus.source_rows], return_inverse=True)
    task = Task(
        features.parts(X, code) if features is not None else [X if code is None else code],
        [],
        labels,
        source.weights[corpus.source_rows],
        _folds(source, corpus, recipe.seed)[corpus.source_rows],
        None if source.prior is None else source.prior[classes] / source.prior[classes].sum(),
        is_ours,
    )
    if features is not None and is_linear:
        length = np.interp(linear.rank, list(_VIEW_LENGTHS), list(_VIEW_LENGTHS.values()))
        task = task.with_view(linear.columns_, linear.vectors_, float(length))
        features = replace(features, view=task.views[0])
    is_word = None if words is None else words.is_word()
    return Steps(corpus.vectorizer, representation, features, is_word), task


def _fit_representation(representation: Any, corpus: Corpus, X: Block | None) -> Block | None:
    """Fit it on every document, and return its output for X."""
    if representation is None:
        return None
    if corpus.streams and isinstance(representation, Stack | CommonTerms):
        rest: Iterator[Any] = chain.from_iterable(each.rest() for each in corpus.streams)
        with spooled(corpus.matrix, (vectorise(corpus.vectorizer, batch) for batch in rest)) as blocks:
            representation.fit(blocks)
    elif X is corpus.matrix:
        return as_code(fit_transform(representation, X))
    else:
        representation.fit(corpus.matrix, None)
    return None if X is None else as_code(representation.transform(X))


def _fit_features(X: Block, code: Block | None, corpus: Corpus, words: Terms | None) -> Features:
    """Every mean is of source and target together. One for each would assume that their shares are equal."""
    code_mean = None if code is None else as_dense(code).mean(axis=0, dtype=np.float64).astype(np.float32)
    if not corpus.is_bag:
        mean, spread = as_dense(X).mean(axis=0, dtype=np.float64), as_dense(X).std(axis=0, dtype=np.float64)
        scale = np.where(spread > 1e-7 * np.abs(mean), spread, np.inf) * np.sqrt(X.shape[1])
        return Features(None, mean, scale, code_mean)
    if not is_counts(X := as_sparse(X)):
        return Features(None, None, None, code_mean)
    weights = term_weights(X, len(corpus.source_rows))
    if words is not None:
        weights[words.is_pair()] *= _PAIR_WEIGHT
    return Features(weights, None, None, code_mean, padding=_PADDING * float(weights.max()) ** 2)


def term_weights(X: Sparse, n_source: int) -> np.ndarray:
    """The inverse document frequency, lowered for terms that the target uses less than the source does."""
    n_target = X.shape[0] - n_source
    in_source, in_target = (
        np.bincount(part, minlength=X.shape[1]) for part in np.split(X.indices, [X.indptr[n_source]])
    )
    weights = 1 + np.log((1 + X.shape[0]) / np.maximum(1 + in_source + in_target, 2))
    if n_target:
        weights *= np.minimum((in_target + 1) / n_target / ((in_source + 1) / n_source), 1) ** _DISUSE
    return weights.astype(np.float32)


def _folds(source: Source, corpus: Corpus, seed: int) -> np.ndarray:
    groups = corpus.groups
    if corpus.is_bag:
        groups = near_copy_groups(as_sparse(corpus.matrix[: len(source)]), groups)
    folds, is_learned = np.full(len(source), -1), source.is_learned[source.labels]
    folds[is_learned] = assign_folds(source.labels[is_learned], groups[is_learned], seed)
    return folds


def _require_memory(n_rows: int, n_columns: int, n_classes: int) -> None:
    """The solver keeps about a dozen numbers for each column and class."""
    purpose = f"the weights of {n_columns:,} columns and {n_classes:,} classes"
    cure = "drop unused columns, or check that the labels are classes"
    require_memory(Need(100 * (n_columns + n_rows) * (n_classes - 1), purpose, cure))
