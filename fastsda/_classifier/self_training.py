"""Self-training: label the target softly, train on source and target together, and repeat."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastsda._classifier.calibration import Calibration
from fastsda._classifier.heads import head_scores, refit_head
from fastsda._linear import predicted_classes
from fastsda._types import Block

N_ROUNDS = 6

#: Pseudo-labels are this much surer than the calibration. At 1 they would teach the model nothing new.
_BOLDNESS = 2.5

#: The most that the whole target may weigh, against the whole source.
_TARGET_WEIGHT = 3

FEWEST_ROWS_A_CLASS = 50
_SMALLEST_SHARE = 0.2  # of an even share
_LEAST_SKILL = 0.2  # of the way from chance to perfect


def is_safe(target_scores: np.ndarray, n_classes: int, validation_score: float, knows_prior: bool) -> bool:
    """Not with few rows or a weak model. Nor if a class looks all but absent, which it would then invent."""
    counts = np.bincount(predicted_classes(target_scores), minlength=n_classes)
    skill = (validation_score - 1 / n_classes) / (1 - 1 / n_classes)
    has_every_class = knows_prior or counts.min() >= _SMALLEST_SHARE * counts.mean()
    return counts.mean() >= FEWEST_ROWS_A_CLASS and skill >= _LEAST_SKILL and has_every_class


def self_train(
    head: Any,
    calibration: Calibration,
    parts: Sequence[Block],
    source_costs: np.ndarray,
    prior: np.ndarray | None,
    advance: Callable[[], object],
) -> tuple[Any, Calibration]:
    """`parts` hold the source's rows and then the target's.

    In the target, each class is given the weight that it has in the source. The target's own shares cannot
    be estimated well enough to use, and left alone the larger class would feed on itself.
    """
    n_source = len(source_costs)
    scores = head_scores(head, parts)[n_source:]
    class_weights = source_costs.sum(axis=0) * min(len(scores) / n_source, _TARGET_WEIGHT)
    logit_spread = calibration.sharpness * _spread(scores)
    for _ in range(N_ROUNDS):
        bold = replace(calibration, sharpness=_BOLDNESS * calibration.sharpness)
        memberships = (bold if prior is None else bold.matching(scores, prior)).probabilities(scores)
        target_costs = memberships * class_weights / np.maximum(memberships.sum(axis=0), 1)
        head = refit_head(head, parts, np.vstack([source_costs, target_costs]))
        scores = head_scores(head, parts)[n_source:]
        # Agreeing with its own labels widens the scores, but is no evidence: stay as sure as at the start.
        calibration = replace(calibration, sharpness=logit_spread / _spread(scores))
        advance()
    return head, calibration


def _spread(scores: np.ndarray) -> float:
    return float(scores.std(axis=0).mean()) + 1e-3 * float(np.abs(scores).mean()) or 1.0
