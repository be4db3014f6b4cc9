"""The fitted model, which never changes. This room imports only NumPy and the kernels."""

from fastsda._model.diagnostic import Diagnostic, TransferWarning
from fastsda._model.explanation import Explainer, LeadingTerm
from fastsda._model.model import DECISIONS, Checked, Model, Record, Sample, Scorer, Steps, TextSteps
from fastsda._model.posterior import Posterior
from fastsda._model.scores import (
    Scored,
    as_scores,
    by_class,
    margins_of,
    predicted_classes,
    softmax,
    widening,
)
from fastsda._model.serving import Server, judge, leading_terms
from fastsda._model.table import TermTable

__all__ = [
    "DECISIONS",
    "Checked",
    "Diagnostic",
    "Explainer",
    "LeadingTerm",
    "Model",
    "Posterior",
    "Record",
    "Sample",
    "Scored",
    "Scorer",
    "Server",
    "Steps",
    "TermTable",
    "TextSteps",
    "TransferWarning",
    "as_scores",
    "by_class",
    "judge",
    "leading_terms",
    "margins_of",
    "predicted_classes",
    "softmax",
    "widening",
]
