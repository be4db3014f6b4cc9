"""Training on the source, and then on the model's own labels for the target. docs/classifier.md says why."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, cast

import numpy as np

from fastsda._classifier.features import View
from fastsda._classifier.fit.task import Task
from fastsda._classifier.scoring import Head
from fastsda._input.parameters import is_auto
from fastsda._linear import HeldOut, LinearClassifier
from fastsda._model import Diagnostic, softmax
from fastsda._pretrained import Deferral
from fastsda._shares import best_thresholds, fit_curves, fit_sharpness, offsets_for_shares, scores_of_shares
from fastsda._utils.types import is_sparse

ENOUGH_ROWS_A_CLASS = 50  # of the target; the mean of fewer is mostly chance
_N_ROUNDS = 4
_BOLDNESS = 2.3  # the logit of a pseudo-label, in spreads of the scores
_MOST_WEIGHT = 2  # of the whole target, against the whole source

# The share of a lean that is put down to the classes. It rises with the domains' likeness, and falls with
# the lean, because class shares move the mean score only as far as the model can tell classes apart.
_LEAST_LIKENESS, _PER_LIKENESS, _PER_LEAN = 0.35, 2.2, 0.4

#: The target's spread over the source's, at which self-training begins to count, and counts in full.
_TRUSTED_SPREADS = (0.6, 0.9)


@dataclass(frozen=True, eq=False)
class Trained:
    """Its logits are sharpness * (the head's scores + offsets)."""

    head: Head
    views: Sequence[View]
    offsets: np.ndarray
    sharpness: Any  # one for each of several labels
    held_out: HeldOut

    #: The head's scores for the target, each without what the row's own label added.
    target_scores: np.ndarray

    #: The shares of the trained classes that the logits assume, if they were estimated from the target.
    estimated_prior: np.ndarray | None = None

    self_trained: bool = False
    deferral: Deferral | None = None
    notes: Sequence[Diagnostic] = ()

    @property
    def held_out_logits(self) -> np.ndarray:
        return self.sharpness * (self.held_out.scores + self.offsets)

    @cached_property
    def thresholds(self) -> np.ndarray:
        """For several labels."""
        return best_thresholds(self.held_out_logits)


def train_on_source(head: Head, task: Task) -> Trained:
    n = task.n_source
    head, held_out = copy(head).fit([part[:n] for part in task.parts], task.labels, task.weights, task.folds)
    scores = head.scores(task.target_parts) if task.n_target else held_out.scores[:0]
    if task.is_multilabel:
        slopes, offsets = fit_curves(held_out.scores, held_out.labels, held_out.weights)
        return Trained(head, task.views, offsets / slopes, slopes, held_out, scores)
    sharpness = fit_sharpness(held_out.scores, held_out.targets, held_out.weights)
    # By Bayes' rule, which needs no target.
    offsets = scores_of_shares(np.ones(task.n_classes) if task.prior is None else task.prior / task.shares)
    return Trained(head, task.views, offsets / sharpness, sharpness, held_out, scores)


def adapt(first: Trained, task: Task, self_training: bool | Literal["auto"]) -> Trained:
    """Take out the lean that the change of domain gave the target's scores, and self-train."""
    # A label's lean may be real, and self-training gains under a point of F1 for twice the time.
    if task.is_multilabel:
        if self_training is True:
            raise ValueError("Self-training is for one label a text. Leave self_training at 'auto'.")
        return first
    is_enough = task.n_target >= ENOUGH_ROWS_A_CLASS * task.n_classes
    is_safe = task.is_ours and is_enough and not (task.has_few_rows or first.held_out.is_near_chance)
    self_trains = task.n_target > 0 and (is_safe if is_auto(self_training) else bool(self_training))
    prior = task.prior if is_enough else None
    if not (self_trains or is_safe or prior is not None):
        return first
    lean = unmoved = lean_of(first.target_scores + first.offsets)
    if is_safe and is_sparse(task.parts[0]) and prior is None:
        lean = _class_lean(first, task)

    def place(scores: np.ndarray) -> np.ndarray:
        return (
            lean * spread(scores) - scores.mean(axis=0)
            if prior is None
            else offsets_for_shares(scores, prior)
        )

    adapted = first
    if self_trains:
        costs = np.vstack([task.costs, np.zeros((task.n_target, task.n_classes))])
        head, source_scores, scores = self_train(first.head, task, costs, first.target_scores, place)
        adapted = replace(first, head=head, target_scores=scores, self_trained=True)
        if is_auto(self_training) and prior is None:
            # Narrow scores mean a far domain, or a target of one class. Self-training would part that class
            # in two, and its lean is real. Not knowing which, keep the source's weights and half the lean.
            trust = float(np.interp(spread(scores) / spread(source_scores), _TRUSTED_SPREADS, (0, 1)))
            adapted, lean = _blended(adapted, first, trust), lean + (1 - trust) * (unmoved - lean) / 2
    # A prior is a promise about the very predictions.
    scores = adapted.target_scores if prior is None else adapted.head.scores(task.target_parts)
    # Agreeing with its own labels widens the scores, but is no evidence: stay as sure as before.
    sharpness = first.sharpness * spread(first.target_scores) / spread(adapted.target_scores)
    return replace(adapted, offsets=place(scores), sharpness=sharpness)


def self_train(
    head: Head, task: Task, costs: np.ndarray, scores: np.ndarray, place: Callable[[np.ndarray], np.ndarray]
) -> tuple[Head, np.ndarray, np.ndarray]:
    """Label softly the target rows that have no costs, train on every row, and repeat.

    `scores` are the target's to begin with, and `place` gives such scores their offsets. Returns the head,
    and its scores for the source and for the target. `costs` is left with the last labels.
    """
    n, mean_weight = task.n_source, task.weights.mean()
    row_weight = mean_weight * min(1, _MOST_WEIGHT * n / task.n_target)
    refit, is_free = head.refitter(task.parts, mean_weight), ~costs[n:].any(axis=1)
    for _ in range(_N_ROUNDS):
        bold = _BOLDNESS * (scores + place(scores))[is_free] / spread(scores)
        costs[n:][is_free] = row_weight * softmax(bold if bold.shape[1] > 1 else 2 * bold)
        head, all_scores = refit(costs)
        scores = all_scores[n:]
        if task.is_ours:  # or each row would vouch for itself
            scores = scores - cast(LinearClassifier, head).own_parts(costs[n:], scores)
    return head, all_scores[:n], scores


def spread(scores: np.ndarray) -> float:
    """The standard deviation, pooled over the classes, and never zero."""
    scores = _relative(scores)
    return float(np.sqrt(scores.var(axis=0).mean()) + 1e-3 * np.abs(scores).mean()) or 1.0


def lean_of(scores: np.ndarray) -> np.ndarray:
    """The mean score, in spreads."""
    return _relative(scores).mean(axis=0) / spread(scores)


def _class_lean(first: Trained, task: Task) -> np.ndarray:
    """Where the target's scores would lie if only its class shares differed from the source's."""
    held_out, scores = first.held_out, first.target_scores
    usual = np.average(_relative(held_out.scores), axis=0, weights=held_out.weights) / spread(scores)
    lean = lean_of(scores) - usual
    return usual + lean * _kept_lean(float(np.sqrt(np.mean(lean**2))) / held_out.skill, task)


def _kept_lean(size: float, task: Task) -> float:
    source = np.r_[task.weights, np.zeros(task.n_target)].astype(np.float32) @ task.parts[0]
    target = np.r_[np.zeros(task.n_source), np.ones(task.n_target)].astype(np.float32) @ task.parts[0]
    likeness = source @ target / (np.linalg.norm(source) * np.linalg.norm(target) or 1)
    return float(np.clip(_PER_LIKENESS * (likeness - _LEAST_LIKENESS) - _PER_LEAN * size, 0, 1))


def _blended(adapted: Trained, first: Trained, trust: float) -> Trained:
    rest = (1 - trust) * spread(adapted.target_scores) / spread(first.target_scores)
    ours, theirs = cast(LinearClassifier, adapted.head), cast(LinearClassifier, first.head)
    head = ours.with_weights(trust * ours.weights + rest * theirs.weights)
    scores = trust * adapted.target_scores + rest * first.target_scores
    return replace(adapted, head=head, target_scores=scores, self_trained=trust > 0)


def _relative(scores: np.ndarray) -> np.ndarray:
    """What all of a row's classes share decides nothing."""
    return scores if scores.shape[1] == 1 else scores - scores.mean(axis=1, keepdims=True)
