"""From labelled documents of one kind and unlabelled ones of another, to predictions."""

from fastsda._classifier.estimator import (
    TransferClassifier,
    judge,
    leading_terms,
    set_aside_stale_calibration,
)
from fastsda._classifier.explanation import LeadingTerm
from fastsda._classifier.unlabeled import Unlabeled

__all__ = [
    "LeadingTerm",
    "TransferClassifier",
    "Unlabeled",
    "judge",
    "leading_terms",
    "set_aside_stale_calibration",
]
