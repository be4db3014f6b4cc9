"""The teacher's part in a fit: its answers become the soft labels of some target rows."""

from dataclasses import replace

import numpy as np

from fastsda._classifier.fit.adaptation import ENOUGH_ROWS_A_CLASS, Trained, self_train, train_on_source
from fastsda._classifier.fit.corpus import Corpus
from fastsda._classifier.fit.task import Task
from fastsda._classifier.recipe import Recipe
from fastsda._input.documents import take_documents
from fastsda._input.matrix import as_sparse
from fastsda._input.parameters import is_auto
from fastsda._linear import HeldOutLabels, assign_folds, duplicate_groups
from fastsda._model import logit, margins_of, sigmoid, softmax
from fastsda._pretrained import (
    Deferral,
    Encodings,
    Reader,
    Verdict,
    rows_to_teach,
    shift_to_valley,
    try_teacher,
    try_teacher_on_labels,
)
from fastsda._shares import fit_sharpness, offsets_for_shares, scores_of_shares

_SOFTENING = 0.6
# Of a row, against a source row in an untaught fit.
_SOURCE_WEIGHT, _TAUGHT_WEIGHT, _UNTAUGHT_WEIGHT = 0.6, 3, 0.3


def teach(
    untaught: Trained, task: Task, teacher: Encodings, recipe: Recipe, corpus: Corpus, *, is_foreign: bool
) -> Trained:
    """`is_foreign` says that the untaught model will fail on the target."""
    source, target = (
        take_documents(corpus.documents, rows) for rows in (corpus.source_rows, corpus.target_rows)
    )
    rows = rows_to_teach(target, recipe.n_taught, recipe.seed)
    if task.has_few_rows:
        embeddings = (
            teacher.embed(source, "source texts"),
            teacher.embed(take_documents(target, rows), "target texts"),
        )
        verdict = Verdict(1.0, 0.0, [], Reader.of_examples(embeddings[0], task.labels, embeddings[1]))
    else:
        verdict = try_teacher(
            teacher, source, task.labels, task.weights, untaught.held_out, recipe.seed, is_foreign
        )
    if verdict.reader is None:
        return replace(untaught, notes=verdict.diagnostics)

    logits = verdict.reader.logits(teacher.embed(take_documents(target, rows), "target texts"))
    # The blend was weighed on the source's held-out scores, so ours take their sharpness.
    held_out = untaught.held_out
    own = verdict.own * fit_sharpness(held_out.scores, held_out.targets, held_out.weights)
    logits += own * (untaught.target_scores + untaught.offsets)[rows]
    shift = _shift(logits, task, verdict.teacher)
    reader, logits = replace(verdict.reader, intercept=verdict.reader.intercept + shift), logits + shift

    # Further rounds seldom help a student. It keeps what the untaught model's own rounds found.
    self_training = not is_auto(recipe.self_training) and bool(recipe.self_training)
    costs = _costs(untaught, task, rows, logits, untaught.self_trained and not (self_training or is_foreign))
    groups = duplicate_groups(target)
    folds = assign_folds(np.isin(groups, groups[rows]), groups, recipe.seed)
    student = _student(untaught, task, costs, rows, logits, folds, self_training and len(rows) < len(target))
    known = np.diff(as_sparse(corpus.matrix[corpus.target_rows]).indptr) > 0
    margins = student.sharpness * margins_of(student.target_scores + student.offsets) * known
    deferral = Deferral.of(reader, verdict.own, margins, teacher.embedder, len(rows))
    return replace(student, deferral=deferral, notes=verdict.diagnostics)


def teach_labels(
    untaught: Trained, task: Task, teacher: Encodings, recipe: Recipe, corpus: Corpus, *, is_foreign: bool
) -> Trained:
    """As `teach`, for several labels a text. The taught rows join the source, with soft labels."""
    source, target = (
        take_documents(corpus.documents, rows) for rows in (corpus.source_rows, corpus.target_rows)
    )
    rows, ours = rows_to_teach(target, recipe.n_taught, recipe.seed), untaught.held_out
    source = source if ours.rows is None else take_documents(source, ours.rows)
    ours = HeldOutLabels(untaught.held_out_logits, ours.labels, ours.weights)
    verdict = try_teacher_on_labels(teacher, source, ours, recipe.seed, is_foreign)
    if verdict.reader is None:
        return replace(untaught, notes=verdict.diagnostics)

    logits = verdict.reader.logits(teacher.embed(take_documents(target, rows), "target texts"))
    logits += verdict.own * untaught.sharpness * (untaught.target_scores[rows] + untaught.offsets)
    joined = replace(
        task,
        parts=[part[np.r_[: task.n_source, task.n_source + rows]] for part in task.parts],
        labels=np.vstack([task.labels, sigmoid(logits)], dtype=np.float32),
        weights=np.r_[task.weights, np.full(len(rows), task.weights.mean())],
        folds=np.r_[task.folds, np.arange(len(rows)) % (task.folds.max() + 1)],
    )
    student = train_on_source(untaught.head, joined)
    logits = student.sharpness * (student.head.scores(task.target_parts) + student.offsets)
    margins = np.abs(logits - logit(student.thresholds)).min(axis=1)
    deferral = Deferral.of(verdict.reader, verdict.own, margins, teacher.embedder, len(rows))
    return replace(student, deferral=replace(deferral, student_weight=verdict.own))


def _costs(untaught: Trained, task: Task, rows: np.ndarray, logits: np.ndarray, inherits: bool) -> np.ndarray:
    """If the student `inherits`, the rows that the teacher did not read get the untaught model's labels."""
    n, weight = task.n_source, task.weights.mean()
    own = softmax(untaught.sharpness * (untaught.target_scores + untaught.offsets))
    own_weight = inherits * _UNTAUGHT_WEIGHT * weight * min(1, n / task.n_target)
    costs = np.vstack([_SOURCE_WEIGHT * task.costs, own_weight * own])
    # Softened answers keep degrees of certainty apart, which teach more than verdicts do. Among many
    # classes, the same softening would drown the right one.
    costs[n + rows] = _TAUGHT_WEIGHT * weight * softmax((1 - _SOFTENING / task.n_classes) * logits)
    return costs


def _student(
    untaught: Trained,
    task: Task,
    costs: np.ndarray,
    rows: np.ndarray,
    logits: np.ndarray,
    folds: np.ndarray,
    self_training: bool,
) -> Trained:
    """Its scores for the target come from students that had not seen the row."""
    n, refit = task.n_source, untaught.head.refitter(task.parts, task.weights.mean())
    head, scores = refit(costs)
    if self_training:
        head = self_train(head, task, costs, scores[n:], lambda scores: np.zeros(scores.shape[1]))[0]

    unseen = np.empty_like(scores[n:])
    for fold in np.unique(folds):
        unseen[folds == fold] = refit(costs * np.r_[np.ones(n), folds != fold][:, None])[1][n:][folds == fold]
    offsets = np.zeros(unseen.shape[1])
    if task.prior is not None and task.n_target >= ENOUGH_ROWS_A_CLASS * task.n_classes:
        offsets = offsets_for_shares(head.scores(task.target_parts), task.prior)
    sharpness = fit_sharpness(unseen[rows] + offsets, softmax(logits), np.ones(len(rows)))
    return Trained(head, task.views, offsets, sharpness, untaught.held_out, unseen, self_trained=self_training)


def _shift(logits: np.ndarray, task: Task, teachers_part: float) -> np.ndarray:
    if task.prior is None:
        return shift_to_valley(logits)
    if len(logits) >= ENOUGH_ROWS_A_CLASS * task.n_classes:
        return offsets_for_shares(logits, task.prior)
    return teachers_part * scores_of_shares(task.prior / task.shares)  # our own logits hold the prior already
