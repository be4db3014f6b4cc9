"""Label shift: the target's class shares, without its labels. docs/classifier.md has the formulas.

The target's mean logit moves with its class shares, and also with its domain. The domain's part is taken
out, and the shares are then found by expectation-maximisation (Saerens et al. 2002).
"""

from typing import NamedTuple

import numpy as np

from fastsda._linear import HeldOut
from fastsda._model import as_scores, centred_rows, mean_probabilities, offsets_for_shares, softmax
from fastsda._utils.types import Sparse

#: About how far a change of domain alone seems to move the shares. A smaller change cannot be told from it.
DOMAIN_NOISE = 0.15

#: Of the source's shares in the estimate, against the target's 1. It keeps every class possible.
PRIOR_WEIGHT = 0.05

#: How fast the anchors of the source's rare classes go missing, as the target has less of its vocabulary.
RARE_ANCHOR_LOSS = 3

_SCORE_WEIGHT = 0.45  # beside the anchors' 1; both understate a change, since classes blur in a new domain
_UNVALIDATED_SEPARATION = 1.6  # between the classes, in standard deviations of the logits
_ANCHOR_POWER = 3  # a few strong terms keep their meaning better than many weak ones
_RARE_USE = 0.003  # a term that is used less than this gets under half a vote
_MIN_STANDARD_ERRORS = 2
_N_EM_STEPS = 40


class Prior(NamedTuple):
    #: The class shares in Bayes' rule.
    shares: np.ndarray

    #: The mean of the target's probabilities at those shares.
    mean_probabilities: np.ndarray

    #: False if the domain alone could account for the target's scores.
    is_shifted: bool = True


class Anchors(NamedTuple):
    """What the strongest terms of each class say about the change of the shares."""

    change: np.ndarray

    #: A change up to this one may show only that the source had too few rows of its rare classes.
    doubt: np.ndarray


def estimate_prior(
    logits: np.ndarray, shares: np.ndarray, held_out: HeldOut | None, anchors: Anchors | None = None
) -> Prior:
    """The logits assume the source's `shares`. `held_out` has the source's, unless it is too small."""
    logits, change = without_domain_shift(logits, shares, held_out, anchors)
    if held_out is None and not change.any():  # logits that nothing has calibrated would only drift
        return Prior(shares, shares, is_shifted=False)
    probabilities = softmax(logits)
    weights = np.ones(len(logits))
    estimate = shares
    for _ in range(_N_EM_STEPS):
        mean = mean_probabilities(probabilities, estimate / np.maximum(shares, 1e-12), weights)
        estimate = (mean + PRIOR_WEIGHT * shares) / (1 + PRIOR_WEIGHT)
    return Prior(estimate, mean, bool(change.any()))


def without_domain_shift(
    logits: np.ndarray, shares: np.ndarray, held_out: HeldOut | None, anchors: Anchors | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The logits as they would be if only the class shares had changed, and a first guess at that change."""
    target = centred_rows(logits)
    mean = target.mean(axis=0)
    spread = np.sqrt(target.var(axis=0).sum() / (1 - shares @ shares)) + 1e-9
    if held_out is None:
        separation = _UNVALIDATED_SEPARATION * spread
        change = mean / separation
        # No share can fall below zero, so what would take one there shows how noisy the change is.
        noise = _MIN_STANDARD_ERRORS * np.linalg.norm(np.minimum(shares + change, 0))
        change = _shrunk(change, np.hypot(DOMAIN_NOISE, noise))
        return as_scores(target - mean + separation * change), change

    source = centred_rows(held_out.scores)
    usual = np.average(source, axis=0, weights=held_out.weights)
    separation, noise = _regression(source - usual, held_out.labels - shares, held_out.weights)
    stretch = max(noise / spread, 1)  # in a far domain, all scores shrink
    change = stretch * (mean - usual) / separation
    # A weak classifier's mean logit moves far by chance alone.
    variance = sum(each.var(axis=0).sum() / len(each) for each in (stretch * target, source))
    change = _shrunk(change, _MIN_STANDARD_ERRORS * np.sqrt(variance) / separation)
    # A change that is larger than one class alone could make is the domain's.
    squared_limit = 1 - 2 * shares.min() + shares @ shares
    change *= squared_limit / max(change @ change, squared_limit)
    if anchors is not None:
        change = _SCORE_WEIGHT * change + anchors.change
        along = change @ anchors.doubt / (anchors.doubt @ anchors.doubt + 1e-12)
        change -= np.clip(along, 0, 1) * anchors.doubt
    change = _shrunk(change, DOMAIN_NOISE)

    # On the source, the probabilities must add up to its shares (Alexandari et al. 2020).
    bias = offsets_for_shares(source, shares, held_out.weights)
    return as_scores(stretch * (target - mean) + usual + separation * change) + bias, change


def find_anchors(
    term_weights: np.ndarray, terms: Sparse, labels: np.ndarray, row_weights: np.ndarray
) -> Anchors:
    """By how much more than the source the target uses them. The source's rows of `terms` come first.

    A common term has no larger vote than another, so that a few words of the domain cannot sway the result
    as they sway the mean score.
    """
    term_weights = centred_rows(term_weights)
    in_source = row_weights @ terms[: len(labels)] / row_weights.sum()
    in_target = terms[len(labels) :].mean(axis=0)
    votes = np.maximum(term_weights, 0) ** _ANCHOR_POWER / (in_source + in_target + _RARE_USE)[:, None]
    shares = np.average(labels, axis=0, weights=row_weights)
    found = shares * (in_target @ votes + 1e-12) / (in_source @ votes + 1e-12)

    strengths = np.linalg.norm(term_weights, axis=1)
    lost = max(1 - in_target @ strengths / (in_source @ strengths + 1e-12), 0)
    imbalance = labels[row_weights > 0].mean(axis=0) - shares
    return Anchors(found / found.sum() - shares, RARE_ANCHOR_LOSS * lost**2 * imbalance)


def _regression(logits: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """How much being of a class adds to its logit, and the spread of the rest. Both arrays are centred."""
    variance = weights @ np.square(labels).sum(axis=1)
    slope = max(weights @ (logits * labels).sum(axis=1) / variance, 1e-9)
    return slope, np.sqrt(weights @ np.square(logits - slope * labels).sum(axis=1) / variance)


def _shrunk(change: np.ndarray, noise: float) -> np.ndarray:
    """James-Stein shrinkage."""
    return change * (1 - noise**2 / max(change @ change, noise**2, 1e-24))
