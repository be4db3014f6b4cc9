"""Terms become features, without the labels, and with them a task for a classifier."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from fastsda._classifier.features import Features, View, beside, is_counts
from fastsda._classifier.fit.corpus import Corpus
from fastsda._classifier.fit.source import Source, are_few
from fastsda._classifier.fit.spool import spooled
from fastsda._classifier.recipe import Recipe
from fastsda._classifier.representation import CommonTerms, FoldedMSDA
from fastsda._classifier.steps import Steps, as_code, unfreeze, vectorise
from fastsda._input.matrix import as_dense, as_sparse
from fastsda._input.parameters import is_auto
from fastsda._layer import Stack
from fastsda._linear import assign_folds, near_copy_groups
from fastsda._tokens import Terms
from fastsda._utils.fitting import fit_transform
from fastsda._utils.types import Block, Sparse

#: Of a word that is there for its vector. It gets no weight of its own, and adds nothing to a row's length.
LENT_WEIGHT = 1e-3

_PAIR_WEIGHT = 0.7  # pairs outnumber words, and carry over less well
_PADDING = 1  # a row is as long as if it held this many more of the rarest terms
_VIEW_LENGTHS = {
    64: 0.35,
    128: 0.5,
}  # by rank, against the terms' 1: few strong directions need little weight
_DISUSE = 0.36  # a term that the target uses a tenth as often keeps under half its weight


@dataclass(frozen=True, eq=False)
class Task:
    """`parts` stand side by side, with the views' codes last. The source's rows precede the target's."""

    parts: Sequence[Block]
    views: Sequence[View]

    #: By source row. Labels count only the classes that are trained on, or have a column for each of several.
    #: Fold -1 is never held out.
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
    def is_multilabel(self) -> bool:
        return self.labels.ndim == 2

    @property
    def n_classes(self) -> int:
        """Of several labels, each has two."""
        return 2 if self.is_multilabel else int(self.labels.max()) + 1

    @property
    def has_few_rows(self) -> bool:
        return are_few(self.n_source, self.n_classes)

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

    def with_last_view_scaled(self, factor: float) -> "Task":
        *others, last = self.views
        codes = as_dense(self.parts[1]).copy()
        codes[:, -len(last.mean) :] *= factor
        return replace(
            self, parts=[self.parts[0], codes], views=[*others, replace(last, scale=factor * last.scale)]
        )


def pose_task(recipe: Recipe, source: Source, corpus: Corpus) -> tuple[Steps, Task]:
    X = corpus.matrix if len(corpus.rows) == corpus.matrix.shape[0] else corpus.matrix[corpus.rows]
    words = corpus.terms
    representation = recipe.new_representation(
        is_bag=corpus.is_bag, is_vectorised=corpus.vectorizer is not None
    )
    is_ours, linear = is_auto(recipe.classifier), unfreeze(representation)
    is_linear = is_ours and corpus.is_bag and isinstance(linear, FoldedMSDA)
    code = _fit_representation(representation, corpus, None if is_linear else X)
    features = _fit_features(X, code, corpus, words) if is_ours else None
    if corpus.lent is not None:
        X = X + corpus.lent[1][corpus.rows]

    classes, labels = np.unique(source.strata[corpus.source_rows], return_inverse=True)
    task = Task(
        features.parts(X, code) if features is not None else [X if code is None else code],
        [],
        source.labels if source.form else labels,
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
    if corpus.lent is not None:
        weights[corpus.lent[0]] *= LENT_WEIGHT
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
    strata = source.strata
    folds, is_learned = np.full(len(source), -1), source.is_learned[strata]
    folds[is_learned] = assign_folds(strata[is_learned], groups[is_learned], seed)
    return folds
