"""From labelled documents of one kind and unlabelled ones of another, to predictions."""

from fastsda._classifier.estimator import TransferClassifier, set_aside_stale_calibration
from fastsda._classifier.unlabeled import Unlabeled
from fastsda._model import LeadingTerm, judge, leading_terms

__all__ = [
    "LeadingTerm",
    "TransferClassifier",
    "Unlabeled",
    "judge",
    "leading_terms",
    "set_aside_stale_calibration",
]
