"""Training again on the source and on soft labels for the target."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias, cast

import numpy as np
import scipy.sparse as sp

from fastsda._classifier.features import presence
from fastsda._classifier.fit.task import Task
from fastsda._classifier.scoring import Head
from fastsda._input.matrix import as_sparse
from fastsda._linear import LinearClassifier
from fastsda._model import centred_rows, offsets_for_shares, softmax
from fastsda._utils.types import Sparse

REBALANCING = 0.2  # the pseudo-labels' shares go this far back to the source's, so that every class is taught


class Rounds(NamedTuple):
    n_rounds: int
    pseudo_label_scale: float  # the logit of a pseudo-label, in standard deviations of the scores
    max_target_weight: float  # of the whole target, against the whole source


FOR_CLASSES = Rounds(n_rounds=4, pseudo_label_scale=2.3, max_target_weight=2)

#: Numbers have no gap to push the rows out of, and bold pseudo-labels would spoil their order.
FOR_NUMBERS = Rounds(n_rounds=2, pseudo_label_scale=1, max_target_weight=0.3)

#: From every row's soft labels and weight, to a new head and its scores for the rows.
Refit: TypeAlias = Callable[[np.ndarray, np.ndarray], tuple[Head, np.ndarray]]


def self_train(
    refit: Refit, task: Task, labels: np.ndarray, weights: np.ndarray, scores: np.ndarray, shares: np.ndarray
) -> tuple[Head, np.ndarray]:
    """Label the target rows that have no weight yet, train on every row, and repeat.

    `scores` are the target's to begin with, and `shares` are its classes'. Returns the head and its
    scores for the target. `labels` and `weights` are left as the last round had them.
    """
    rounds = FOR_NUMBERS if task.link.is_numeric else FOR_CLASSES
    target = slice(task.n_source, None)
    is_free = weights[target] == 0
    relative_weight = min(1, rounds.max_target_weight * task.n_source / task.n_target)
    weights[target][is_free] = task.weights.mean() * relative_weight
    # One score may stand for two classes.
    scale = rounds.pseudo_label_scale * task.n_classes / scores.shape[1]
    shares = (1 - REBALANCING) * shares + REBALANCING * task.shares
    for _ in range(rounds.n_rounds):
        logits = scale * (scores - scores.mean(axis=0)) / spread(scores)
        labels[target][is_free] = softmax(logits + offsets_for_shares(logits, shares))[is_free]
        head, all_scores = refit(labels, weights)
        scores = all_scores[target]
        if task.is_ours:  # or each row would vouch for itself
            scores = scores - cast(LinearClassifier, head).self_influence(
                labels[target], weights[target], scores
            )
    return head, scores


def refitter(head: Head, task: Task) -> Refit:
    """Terms are scaled as in NBSVM. That reads all the source's labels, so it comes after validation."""
    if not task.has_terms:
        return head.refitter(task.parts, task.weights.mean())
    terms = as_sparse(task.parts[0])
    scales = naive_bayes_scales(terms, task.labels)
    scaled = sp.csr_array((terms.data * scales[terms.indices], terms.indices, terms.indptr), terms.shape)
    start = cast(LinearClassifier, head)
    sample = None
    if task.is_sample:
        start = start.with_weights(start.weights)
        start.coef_[:, : len(scales)] /= scales
        sample = task.padded_labels()
    refit_scaled = start.refitter([scaled, *task.parts[1:]], task.weights.mean(), sample=sample)

    def refit(labels: np.ndarray, weights: np.ndarray) -> tuple[Head, np.ndarray]:
        head, scores = refit_scaled(labels, weights)
        head.coef_[:, : len(scales)] *= scales
        return head, scores

    return refit


def naive_bayes_scales(terms: Sparse, labels: np.ndarray) -> np.ndarray:
    """The more a term's rate differs between the classes, the freer its weight (Wang and Manning 2012)."""
    counts = 1 + presence(terms[: len(labels)]).T @ labels.astype(np.float32)
    squares = 0.5 + np.ptp(np.log(counts / counts.sum(axis=0)), axis=1)
    mass = np.bincount(terms.indices, np.square(terms.data), terms.shape[1])
    return np.sqrt(squares * mass.sum() / (squares @ mass)).astype(np.float32)  # rows keep their mean length


def spread(scores: np.ndarray) -> float:
    """The standard deviation, pooled over the classes, and never zero."""
    if scores.shape[1] > 1:
        scores = centred_rows(scores)
    return float(np.sqrt(scores.var(axis=0).mean()) + 1e-3 * np.abs(scores).mean()) or 1.0
