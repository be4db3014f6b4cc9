"""Terms become features, without the labels, and with them a task for a classifier."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from fastsda._classifier.config import FitConfig
from fastsda._classifier.features import Features, View, beside, is_counts
from fastsda._classifier.fit.corpus import Corpus, document_frequency
from fastsda._classifier.fit.source import Source
from fastsda._classifier.fit.spool import spooled
from fastsda._classifier.representation import CommonTerms, FoldedMSDA
from fastsda._classifier.steps import Steps, as_code, unfreeze, vectorise
from fastsda._input.matrix import as_dense, as_sparse
from fastsda._input.parameters import is_auto
from fastsda._layer import Stack
from fastsda._linear import MAX_VALIDATION_ROWS, assign_folds, near_copy_groups, validation_rows
from fastsda._model import Link
from fastsda._shares import Prior
from fastsda._text import Terms
from fastsda._utils.fitting import fit_transform
from fastsda._utils.types import Block, Sparse, is_sparse

#: Of a word that is there for its vector. It gets no weight of its own, and adds nothing to a row's length.
VECTOR_ONLY_WEIGHT = 1e-3

MIN_TARGET_ROWS_A_CLASS = 50  # the mean score of fewer is mostly chance
PAIR_WEIGHT = 0.7  # pairs outnumber words, and carry over less well
PADDING = 1  # a row is as long as if it held this many more of the rarest terms
DISUSE_EXPONENT = 0.36  # a term that the target uses a tenth as often keeps under half its weight

#: By the mSDA's rank, against the terms' 1. A few strong directions need little weight.
PROJECTION_LENGTHS = {64: 0.35, 128: 0.5}


@dataclass(frozen=True, eq=False)
class Task:
    """`parts` stand side by side, with the projections' codes last. The source's rows come first."""

    parts: Sequence[Block]
    projections: Sequence[View]
    link: Link

    #: By source row, for the classes that are trained on. Fold -1 is never held out.
    labels: np.ndarray
    strata: np.ndarray
    weights: np.ndarray
    folds: np.ndarray

    #: Those classes' shares: in training, and in `target_prior`.
    shares: np.ndarray
    prior: np.ndarray | None

    vector_only_columns: np.ndarray
    has_few_rows: bool

    #: Whether the classifier is "auto", so that the first part is the input.
    is_ours: bool

    #: Whether the source has more rows than these, on which the classifier is trained too.
    is_sample: bool

    @property
    def n_source(self) -> int:
        return len(self.labels)

    @property
    def n_target(self) -> int:
        return self.parts[0].shape[0] - self.n_source

    @property
    def n_classes(self) -> int:
        """Of several labels, each has two."""
        return self.link.n_answers(self.labels.shape[1])

    @property
    def target_parts(self) -> list[Block]:
        return [part[self.n_source :] for part in self.parts]

    @cached_property
    def has_terms(self) -> bool:
        """Whether our own classifier gives a weight to each term of a bag of words."""
        terms = self.parts[0]
        return self.is_ours and is_sparse(terms) and terms.nnz > 0 and terms.data.min() >= 0

    @property
    def has_large_target(self) -> bool:
        return self.n_target >= MIN_TARGET_ROWS_A_CLASS * self.n_classes

    @property
    def shows_label_shift(self) -> bool:
        """Whether the target's shares can be estimated. Several labels gain nothing by that."""
        return self.has_large_target and not (self.has_few_rows or self.link.is_multilabel)

    @property
    def given_prior(self) -> Prior | None:
        """`target_prior`, if the target has enough rows to be held to it."""
        return Prior(self.prior, self.prior) if self.prior is not None and self.has_large_target else None

    @property
    def prior_offsets(self) -> np.ndarray | float:
        """What `target_prior` adds to the logits by Bayes' rule, which needs no target."""
        return 0.0 if self.prior is None else self.link.scores_of(self.prior / self.shares)

    def padded_labels(self) -> tuple[np.ndarray, np.ndarray]:
        """The labels and weights of all the rows. The target's are zero, for the caller to fill in."""
        labels = np.vstack([self.labels, np.zeros((self.n_target, self.labels.shape[1]))])
        return labels, np.r_[self.weights, np.zeros(self.n_target)]

    def with_projection(self, columns: np.ndarray, vectors: np.ndarray, length: float) -> "Task":
        projection, code = View.fit(as_sparse(self.parts[0]), columns, vectors, length)
        return replace(self, parts=beside(self.parts, [code]), projections=[*self.projections, projection])

    def with_last_projection_scaled(self, factor: float) -> "Task":
        *others, last = self.projections
        codes = as_dense(self.parts[1]).copy()
        codes[:, -len(last.mean) :] *= factor
        return replace(
            self,
            parts=[self.parts[0], codes],
            projections=[*others, replace(last, scale=factor * last.scale)],
        )


def build_features(config: FitConfig, source: Source, corpus: Corpus) -> tuple[Steps, Task]:
    X = corpus.matrix if len(corpus.rows) == corpus.matrix.shape[0] else corpus.matrix[corpus.rows]
    terms = corpus.terms
    representation = config.new_representation(
        is_bag=corpus.is_bag, is_vectorised=corpus.vectorizer is not None
    )
    is_ours = is_auto(config.classifier)
    msda = unfreeze(representation)
    is_linear = is_ours and corpus.is_bag and isinstance(msda, FoldedMSDA)
    code = _fit_representation(representation, corpus, None if is_linear else X)
    features = _fit_features(X, code, corpus, terms) if is_ours else None
    if corpus.vector_only_matrix is not None:
        X = X + corpus.vector_only_matrix[corpus.rows]

    rows, is_trained = corpus.source_rows, corpus.is_trained
    task = Task(
        parts=features.parts(X, code) if features is not None else [X if code is None else code],
        projections=[],
        link=source.link,
        labels=source.labels if is_trained.all() else source.labels[np.ix_(rows, is_trained)],
        strata=source.strata[rows],
        weights=source.weights[rows],
        folds=_folds(config, source, corpus)[rows],
        shares=_among(source.shares, is_trained),
        prior=None if source.prior is None else _among(source.prior, is_trained),
        vector_only_columns=corpus.vector_only_columns,
        has_few_rows=source.has_few_rows,
        is_ours=is_ours,
        is_sample=corpus.stored is not None,
    )
    if features is not None and is_linear:
        length = np.interp(msda.rank, list(PROJECTION_LENGTHS), list(PROJECTION_LENGTHS.values()))
        task = task.with_projection(msda.columns_, msda.vectors_, float(length))
        features = replace(features, projection=task.projections[0])
    is_word = None if terms is None else terms.is_word()
    return Steps(corpus.vectorizer, representation, features, is_word), task


def _among(shares: np.ndarray, is_trained: np.ndarray) -> np.ndarray:
    return shares[is_trained] / (1 - shares[~is_trained].sum())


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


def _fit_features(X: Block, code: Block | None, corpus: Corpus, terms: Terms | None) -> Features:
    """Every mean is of source and target together. One for each would assume that their shares are equal."""
    code_mean = None if code is None else as_dense(code).mean(axis=0, dtype=np.float64).astype(np.float32)
    if not corpus.is_bag:
        mean = as_dense(X).mean(axis=0, dtype=np.float64)
        spread = as_dense(X).std(axis=0, dtype=np.float64)
        scale = np.where(spread > 1e-7 * np.abs(mean), spread, np.inf) * np.sqrt(X.shape[1])
        return Features(None, mean, scale, code_mean)
    if not is_counts(X := as_sparse(X)):
        return Features(None, None, None, code_mean)
    n_source = len(corpus.source_rows)
    if corpus.stored is None:
        weights = term_weights(document_frequency(X[:n_source]), n_source, X[n_source:])
    else:
        weights = term_weights(corpus.stored_frequency, len(corpus.stored), X[n_source:])
    if terms is not None:
        weights[terms.is_pair()] *= PAIR_WEIGHT
    weights[corpus.vector_only_columns] *= VECTOR_ONLY_WEIGHT
    return Features(weights, None, None, code_mean, padding=PADDING * float(weights.max()) ** 2)


def term_weights(in_source: np.ndarray, n_source: int, target: Sparse) -> np.ndarray:
    """The inverse document frequency, lowered for terms that the target uses less than the source does."""
    n_target = target.shape[0]
    in_target = document_frequency(target)
    weights = 1 + np.log((1 + n_source + n_target) / np.maximum(1 + in_source + in_target, 2))
    if n_target:
        weights *= np.minimum((in_target + 1) / n_target / ((in_source + 1) / n_source), 1) ** DISUSE_EXPONENT
    return weights.astype(np.float32)


def _folds(config: FitConfig, source: Source, corpus: Corpus) -> np.ndarray:
    groups = corpus.groups
    if corpus.is_bag:
        validated = None
        if isinstance(config.classifier, str) and len(source) > MAX_VALIDATION_ROWS:
            validated = corpus.source_rows[validation_rows(len(corpus.source_rows))]
        groups = near_copy_groups(as_sparse(corpus.matrix[: len(source)]), groups, validated)
    strata = source.strata
    is_learned = source.is_learned[strata]
    folds = np.full(len(source), -1)
    folds[is_learned] = assign_folds(strata[is_learned], groups[is_learned], config.seed)
    return folds
