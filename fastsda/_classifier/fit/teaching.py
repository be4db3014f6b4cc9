"""Distillation: the teacher's answers become the soft labels of some target rows."""

from dataclasses import replace

import numpy as np

from fastsda._classifier.config import FitConfig
from fastsda._classifier.fit.corpus import Corpus
from fastsda._classifier.fit.self_training import refitter, self_train
from fastsda._classifier.fit.task import MIN_TARGET_ROWS_A_CLASS, Task
from fastsda._classifier.fit.training import Trained
from fastsda._input.documents import take_documents
from fastsda._input.matrix import as_sparse
from fastsda._input.parameters import is_auto
from fastsda._linear import assign_folds
from fastsda._model import Deferral
from fastsda._pretrained import EmbeddingCache, LinearProbe, Verdict, evaluate_teacher
from fastsda._shares import Prior, estimate_prior

_SOFTENING = 0.6

# The weight of a row, against that of a source row in an untaught fit.
_SOURCE_WEIGHT = 0.6
_TAUGHT_WEIGHT = 3
_UNTAUGHT_WEIGHT = 0.3


def teach(
    untaught: Trained,
    task: Task,
    teacher: EmbeddingCache,
    config: FitConfig,
    corpus: Corpus,
    *,
    is_foreign: bool,
) -> Trained:
    """`is_foreign` says that the untaught model will fail on the target."""
    source = take_documents(corpus.documents, corpus.source_rows)
    target = take_documents(corpus.documents, corpus.target_rows)
    rows = _rows_to_teach(target, config.n_taught, config.seed)
    taught = take_documents(target, rows)
    prior = task.given_prior
    if task.has_few_rows:
        examples = teacher.embed(source, "source texts")
        stated = None if task.prior is None else Prior(task.prior, task.prior)
        probe, prior = LinearProbe.few_shot(
            examples, task.labels, teacher.embed(taught, "target texts"), stated
        )
        verdict = Verdict(probe)
    else:
        verdict = evaluate_teacher(
            teacher,
            source,
            task.labels,
            task.strata,
            task.weights,
            untaught.held_out,
            config.seed,
            is_foreign=is_foreign,
        )
    if verdict.probe is None:
        return replace(untaught, diagnostics=verdict.diagnostics)

    answers = verdict.probe.logits(teacher.embed(taught, "target texts"))
    # The blend was weighed at the temperature of the source.
    logits = answers + verdict.untaught_weight * untaught.widening * untaught.target_logits[rows]
    if prior is None and task.shows_label_shift:  # the better of the two estimates the shares
        is_better = verdict.held_out is not None
        prior = estimate_prior(logits, task.shares, verdict.held_out) if is_better else untaught.prior
    if prior is None:
        logits += max(1 - verdict.untaught_weight, 0) * task.prior_offsets  # the untaught logits hold theirs
    else:
        logits += task.link.offsets_for_shares(logits, prior.mean_probabilities)

    # Further rounds seldom help a student. It keeps what the untaught model's own rounds found.
    self_training = not is_auto(config.self_training) and bool(config.self_training)
    inherits = untaught.self_trained and not (self_training or is_foreign)
    groups = corpus.copy_groups(corpus.target_rows)
    folds = assign_folds(np.isin(groups, groups[rows]), groups, config.seed)
    self_training = self_training and len(rows) < len(target)
    student = _train_student(
        untaught, task, rows, logits, folds, inherits=inherits, self_training=self_training
    )

    is_known = np.diff(as_sparse(corpus.matrix[corpus.target_rows]).indptr) > 0
    certainties = np.where(is_known, student.link.certainty(student.target_logits), 0)
    deferral = Deferral.of(verdict.probe, verdict.untaught_weight, certainties, teacher.embedder, len(rows))
    # A deferred answer adds two logits that each hold the prior, and must count it only once.
    deferred = answers + deferral.student_weight * student.target_logits[rows]
    offsets = task.link.offsets_for_shares(deferred, task.link.probabilities(logits).mean(axis=0))
    deferral = replace(deferral, intercept=deferral.intercept + offsets)
    return replace(student, prior=prior, deferral=deferral, diagnostics=verdict.diagnostics)


def _rows_to_teach(texts: list[str], n_taught: int, seed: int) -> np.ndarray:
    """The rows of up to `n_taught` different texts, drawn at random."""
    first_rows = dict[str, int]()
    for row in np.random.default_rng(seed).permutation(len(texts)).tolist():
        if texts[row].strip():
            first_rows.setdefault(texts[row], row)
    if not first_rows:
        raise ValueError("Every target text is blank, so the teacher has none to label. Check X_target.")
    return np.sort(list(first_rows.values())[:n_taught])


def _train_student(
    untaught: Trained,
    task: Task,
    rows: np.ndarray,
    logits: np.ndarray,
    folds: np.ndarray,
    *,
    inherits: bool,
    self_training: bool,
) -> Trained:
    """`logits` are for the target's `rows`. If it `inherits`, the other rows get the untaught model's labels.

    Its scores for the target come from students that had not seen the row.
    """
    link, n = task.link, task.n_source
    probabilities = link.probabilities(logits)
    labels, weights = task.padded_labels()
    weights[:n] *= _SOURCE_WEIGHT
    if inherits:
        labels[n:] = link.probabilities(untaught.target_logits)
        weights[n:] = _UNTAUGHT_WEIGHT * task.weights.mean() * min(1, n / task.n_target)
    # Softened answers keep degrees of certainty apart, which teach more than verdicts do. Among many
    # classes, the same softening would drown the right one.
    labels[n + rows] = link.probabilities((1 - _SOFTENING / task.n_classes) * logits)
    weights[n + rows] = _TAUGHT_WEIGHT * task.weights.mean()

    refit = refitter(untaught.head, task)
    head, scores = refit(labels, weights)
    if self_training:
        head, _ = self_train(refit, task, labels, weights, scores[n:], probabilities.mean(axis=0))

    unseen = np.empty_like(scores[n:])
    for fold in np.unique(folds):
        is_left_out = np.r_[np.zeros(n, bool), folds == fold]
        unseen[folds == fold] = refit(labels, np.where(is_left_out, 0, weights))[1][is_left_out]
    student = replace(untaught, head=head, target_scores=unseen, self_trained=self_training)
    if len(rows) < MIN_TARGET_ROWS_A_CLASS:  # too few to scale by, and to have moved the scores far
        return student
    inverse_temperature, offsets = link.fit_scaling(
        unseen[rows], probabilities, np.ones(len(rows)), is_centred=not task.has_large_target
    )
    link = link.with_thresholds(inverse_temperature * unseen + offsets)
    return replace(student, link=link, inverse_temperature=inverse_temperature, offsets=offsets)
