"""From labelled documents of one kind and unlabelled ones of another, to predictions."""

from fastsda._classifier.diagnostics import Diagnostic, TransferWarning
from fastsda._classifier.estimator import TransferClassifier, leading_terms
from fastsda._classifier.explanation import LeadingTerm
from fastsda._classifier.judgement import Judgement
from fastsda._classifier.shares import Share
from fastsda._classifier.unlabeled import Unlabeled

__all__ = [
    "Diagnostic",
    "Judgement",
    "LeadingTerm",
    "Share",
    "TransferClassifier",
    "TransferWarning",
    "Unlabeled",
    "leading_terms",
]
