"""From labelled documents of one kind and unlabelled ones of another, to predictions."""

from fastsda._classifier.diagnostics import Diagnostic, TransferWarning
from fastsda._classifier.estimator import TransferClassifier
from fastsda._classifier.shares import Share
from fastsda._classifier.unlabeled import Unlabeled

__all__ = ["Diagnostic", "Share", "TransferClassifier", "TransferWarning", "Unlabeled"]
