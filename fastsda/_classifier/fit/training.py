"""Training on the source alone."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from fastsda._classifier.features import View, folded
from fastsda._classifier.fit.corpus import Corpus
from fastsda._classifier.fit.source import MIN_ROWS_A_CLASS
from fastsda._classifier.fit.task import VECTOR_ONLY_WEIGHT, Task
from fastsda._classifier.scoring import Head
from fastsda._linear import HeldOut, LinearClassifier, StreamedRows
from fastsda._model import Deferral, Diagnostic, Link
from fastsda._shares import Prior, without_domain_shift
from fastsda._utils.progress import progress_bar

IDF_EXPONENT = 0.5  # a rare word says less by its vector than by itself, so part of its weight is undone
_VECTOR_LENGTHS = (0.55, 0.25)  # of a row's projection, against its terms' 1


@dataclass(frozen=True, eq=False)
class Trained:
    """Its logits are inverse_temperature * the head's scores + offsets."""

    head: Head
    projections: Sequence[View]
    link: Link
    inverse_temperature: Any  # one for all, or one for each score
    offsets: np.ndarray

    #: The logits of source rows, by the model that was trained on the source alone.
    held_out: HeldOut
    validation_score: float

    #: The head's scores for the target, each without what the row's own label added.
    target_scores: np.ndarray

    #: None unless the offsets were set by the target's rows.
    prior: Prior | None = None

    #: How many times wider self-training has made the scores. The logits are no wider.
    widening: float = 1.0

    self_trained: bool = False
    deferral: Deferral | None = None
    diagnostics: tuple[Diagnostic, ...] = ()

    @property
    def target_logits(self) -> np.ndarray:
        return self.inverse_temperature * self.target_scores + self.offsets


def train_on_source(head: Head, task: Task) -> Trained:
    source_parts = [part[: task.n_source] for part in task.parts]
    head, held_out = copy(head).fit(source_parts, task.labels, task.weights, task.folds, task.link)
    scores = head.scores(task.target_parts) if task.n_target else held_out.scores[:0]
    inverse_temperature, offsets = held_out.fit_scaling()
    logits = held_out.scaled(inverse_temperature, offsets)
    link = task.link.with_thresholds(logits.scores)
    return Trained(
        head, task.projections, link, inverse_temperature, offsets, logits, held_out.accuracy, scores
    )


def train_on_all_rows(first: Trained, task: Task, rows: StreamedRows, verbose: bool) -> Trained:
    """`first` was trained on a sample. Its projections' weights stay, and the terms' are found anew.

    So no row needs a dense code. The terms' weights make up for whatever the projections get wrong.
    """
    head = cast(LinearClassifier, first.head)
    terms_and_intercept = np.r_[: len(rows.sizes), -1]
    weights = head.weights
    weights[:, terms_and_intercept] = 0
    by_views = folded(weights, first.projections)
    with progress_bar(verbose, "all rows", 1, may_be_long=True) as bar:
        weights[:, terms_and_intercept] = head.fit_streamed(rows, by_views, bar.update) - by_views
    weights[:, -1] -= first.held_out.bias * task.n_source / len(rows.terms)  # it fades as rows are added
    head = head.with_weights(weights)
    scores = head.scores(task.target_parts) if task.n_target else first.target_scores
    trained = replace(first, head=head, target_scores=scores)
    return _rescaled(trained, task) if task.link.is_numeric and not first.held_out.is_near_chance else trained


def _rescaled(trained: Trained, task: Task) -> Trained:
    """More rows shrink a ridge's scores less, so the sample's scaling would stretch them too far.

    These scores have seen the sample's labels, and its held-out logits have not. So those serve as an
    instrumental variable: the new logits are to rise with them, one for one.
    """
    held_out = trained.held_out
    rows = np.arange(task.n_source) if held_out.rows is None else held_out.rows
    scores = trained.head.scores([part[rows] for part in task.parts])
    covariance = np.cov(held_out.scores[:, 0], scores[:, 0], aweights=held_out.weights)
    if covariance[0, 1] <= 0:
        return trained
    slope = float(covariance[0, 0] / covariance[0, 1])
    offsets = np.average(held_out.scores - slope * scores, axis=0, weights=held_out.weights)
    return replace(trained, inverse_temperature=slope, offsets=offsets)


def train_with_word_vectors(head: Head, task: Task, features: Any, corpus: Corpus) -> tuple[Task, Trained]:
    """The vectors are a second projection of the terms, which counts as much as validation says."""
    assert corpus.word_vectors is not None
    columns, vectors = corpus.word_vectors
    lowering = np.where(np.isin(columns, corpus.vector_only_columns), VECTOR_ONLY_WEIGHT, 1)
    factors = (features.term_weights[columns] / lowering) ** -IDF_EXPONENT / lowering
    longest = task.with_projection(columns, vectors * factors[:, None].astype(np.float32), _VECTOR_LENGTHS[0])
    if task.has_few_rows:
        first = train_on_source(head, longest)
        if task.n_target >= MIN_ROWS_A_CLASS * task.n_classes:  # so few rows cannot place the intercept
            logits, _ = without_domain_shift(first.target_logits, task.shares, None)
            first = replace(first, offsets=(logits - first.target_logits).mean(axis=0))
        return longest, first
    tasks = [longest.with_last_projection_scaled(length / _VECTOR_LENGTHS[0]) for length in _VECTOR_LENGTHS]
    trials = ((each, train_on_source(head, each)) for each in (*tasks, task))
    return min(trials, key=lambda trial: _loss(trial[1].held_out))


def _loss(held_out: HeldOut) -> float:
    return float(held_out.weights @ held_out.link.loss(held_out.scores, held_out.labels))
