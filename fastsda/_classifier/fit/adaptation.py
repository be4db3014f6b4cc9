"""Adapting to the target: its class shares are estimated, and the model trains on its own labels at those."""

from dataclasses import replace
from typing import Literal, cast

import numpy as np

from fastsda._classifier.features import folded
from fastsda._classifier.fit.self_training import refitter, self_train, spread
from fastsda._classifier.fit.task import Task
from fastsda._classifier.fit.training import Trained
from fastsda._input.matrix import as_sparse
from fastsda._input.parameters import is_auto
from fastsda._linear import LinearClassifier
from fastsda._shares import Anchors, Prior, estimate_prior, find_anchors

# For the shift of a regressor's mean.
_DOMAIN_NOISE = 0.3  # in standard deviations of the source's scores
_MAX_GAIN = 2  # more would mostly enlarge what the domain adds


def adapt(first: Trained, task: Task, self_training: bool | Literal["auto"]) -> Trained:
    """`first` was trained on the source alone. The result decides by Bayes' rule at the target's shares."""
    is_sound = task.shows_label_shift and not first.held_out.is_near_chance
    if is_auto(self_training):
        self_training = is_sound and task.is_ours
    elif self_training and task.link.is_multilabel:  # it gains under a point of F1 for twice the time
        raise ValueError("Self-training is for one label a text. Leave self_training at 'auto'.")
    prior = task.given_prior
    if is_sound and task.link.is_numeric:
        prior = _estimate_mean(first, task)
    elif prior is None and is_sound:
        prior = estimate_prior(first.target_logits, task.shares, first.held_out, _anchors(first, task))
        if not (prior.is_shifted or task.is_ours or self_training):
            return first  # the user's classifier keeps its own threshold

    adapted = replace(first, offsets=first.offsets + task.prior_offsets, prior=prior)
    if task.n_target == 0 or (prior is None and not self_training):
        return adapted
    if prior is None:
        shares = task.link.probabilities(adapted.target_logits).mean(axis=0)
    else:
        shares = prior.mean_probabilities
    if self_training:
        labels, weights = task.padded_labels()
        head, scores = self_train(
            refitter(first.head, task), task, labels, weights, first.target_scores, shares
        )
        # Agreeing with its own labels widens the scores, but is no evidence: stay as sure as before.
        widening = spread(scores) / spread(first.target_scores)
        adapted = replace(
            adapted,
            head=head,
            inverse_temperature=first.inverse_temperature / widening,
            target_scores=scores,
            widening=widening,
            self_trained=True,
        )
    offsets = task.link.offsets_for_shares(adapted.inverse_temperature * adapted.target_scores, shares)
    return replace(adapted, offsets=offsets)


def _estimate_mean(first: Trained, task: Task) -> Prior:
    """Predictions regress to the source's mean, so theirs shows only a part of the way to the target's.

    Under label shift that part is the squared correlation. A small shift is left as it is, since the change
    of domain alone could have caused it.
    """
    predicted = task.link.probabilities(first.target_logits)[:, 1].mean()
    shift = predicted - task.shares[1]
    noise = _DOMAIN_NOISE * np.sqrt(np.cov(task.labels[:, 1], aweights=task.weights, bias=True))
    gain = min(first.held_out.accuracy**-2, _MAX_GAIN)
    step = (gain - 1) * (shift - np.clip(shift, -noise, noise))
    mean = predicted + np.clip(step, -predicted / 2, (1 - predicted) / 2)  # at most halfway to the end
    shares = np.array([1 - mean, mean])
    return Prior(shares, shares)


def _anchors(first: Trained, task: Task) -> Anchors | None:
    if not task.has_terms:
        return None
    terms = as_sparse(task.parts[0])
    weights = folded(cast(LinearClassifier, first.head).weights, first.projections)
    weights[:, task.vector_only_columns] = 0  # they are huge, to make up for tiny values
    return find_anchors(weights[:, : terms.shape[1]].T, terms, task.labels, task.weights)
