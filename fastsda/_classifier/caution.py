"""Adapting to a target of one class does harm, because the model learns to part that class in two.

Two signs give such a target away, and neither does so alone. A plain model's scores lean far to one side. And
the cues in a document agree little more than within one class of the source, whereas among mixed classes
the cues for a class come together. As these signs grow, the adapted model gives way to one of the source
alone.
"""

import numpy as np

from fastsda._classifier.anchor import lean_of, relative, spread
from fastsda._linear import HeldOut, LinearClassifier
from fastsda._utils.types import Sparse

# These were chosen on pairs of domains whose class shares were known.
_AGREEMENT_WORTH = 0.7
_SAFE, _UNSAFE = -0.55, 0.15
_SLIGHT_LEAN, _RISK_OF_SLIGHT_LEAN, _STEEPEST_RISK = 0.08, -0.42, 2.6
_FAR = 0.9  # where the scores shrink to less than this, more of the lean is due to the change of domain
_WIDE_CODE_LEEWAY = 0.2  # it gains more than the folded code does, and loses less
_ENOUGH_ROWS, _TRUST_IN_FEW_ROWS = 250, 0.3  # a small target is mostly noise


def risk(source: Sparse, target: Sparse, coef: np.ndarray, held_out: HeldOut, scores: np.ndarray) -> float:
    """The last three are a plain model's: its weights, and its scores for the source and for the target."""
    memberships = np.eye(held_out.labels.max() + 1)[held_out.labels]
    class_means = memberships.T @ held_out.scores / np.maximum(memberships.sum(axis=0), 1)[:, None]
    within_classes = held_out.scores - class_means[held_out.labels]
    # The root, because only part of what makes the source's cues agree carries over to another domain.
    usual = np.sqrt(_agreement(within_classes, source, coef))
    lean = np.sqrt(np.mean(lean_of(held_out, scores) ** 2))
    lean *= min(1, spread(scores) / spread(within_classes) / _FAR)
    # Short texts hold too few known cues to agree, so a slight lean gets the benefit of the doubt.
    most = _RISK_OF_SLIGHT_LEAN + _STEEPEST_RISK * max(lean - _SLIGHT_LEAN, 0)
    return float(min(lean - _AGREEMENT_WORTH * np.log(_agreement(scores, target, coef) / usual), most))


def trust(risk: float, n_target: int, *, has_wide_code: bool) -> float:
    """How much of the adapted model to keep, from 0 to 1."""
    most = np.interp(n_target, [0, _ENOUGH_ROWS], [_TRUST_IN_FEW_ROWS, 1])
    return float(most * np.interp(risk - has_wide_code * _WIDE_CODE_LEEWAY, [_SAFE, _UNSAFE], [1, 0]))


def blend(model: LinearClassifier, kept: float, coef: np.ndarray, intercept: np.ndarray) -> None:
    """Keep a share of the model, and take the rest from these weights of its first columns."""
    model.coef_ *= kept
    model.coef_[:, : coef.shape[1]] += (1 - kept) * coef
    model.intercept_ = kept * model.intercept_ + (1 - kept) * intercept


def _agreement(scores: np.ndarray, rows: Sparse, coef: np.ndarray) -> float:
    """The variance of the scores, over what it would be if the terms occurred independently."""
    even = np.full(rows.shape[0], 1 / rows.shape[0], np.float32)
    variances = np.maximum(even @ rows.power(2) - (even @ rows) ** 2, 0)
    independent = variances @ np.square(relative(coef.T)).sum(axis=1)
    return float((relative(scores).var(axis=0).sum() + 1e-12) / (independent + 1e-12))
