"""From labelled documents of one kind and unlabelled ones of another, to predictions."""

from fastsda._classifier.estimator import TransferClassifier
from fastsda._classifier.unlabeled import Unlabeled

__all__ = ["TransferClassifier", "Unlabeled"]
