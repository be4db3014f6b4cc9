"""The fitted model, which never changes. This room imports only NumPy and the kernels."""

from fastsda._model.diagnostic import Diagnostic, TransferWarning
from fastsda._model.explanation import Explainer, LeadingTerm
from fastsda._model.link import Link, Sigmoid, Softmax
from fastsda._model.model import DECISIONS, Checked, Model, Record, Sample, Scorer, Steps, TextSteps
from fastsda._model.multilabel import CheckedLabels, MultilabelModel, selecting
from fastsda._model.posterior import Posterior
from fastsda._model.scores import (
    Scored,
    as_scores,
    by_class,
    logit,
    margins_of,
    predicted_classes,
    sigmoid,
    softmax,
    widening,
)
from fastsda._model.serving import Server, judge, leading_terms
from fastsda._model.table import TermTable

__all__ = [
    "DECISIONS",
    "Checked",
    "CheckedLabels",
    "Diagnostic",
    "Explainer",
    "LeadingTerm",
    "Link",
    "Model",
    "MultilabelModel",
    "Posterior",
    "Record",
    "Sample",
    "Scored",
    "Scorer",
    "Server",
    "Sigmoid",
    "Softmax",
    "Steps",
    "TermTable",
    "TextSteps",
    "TransferWarning",
    "as_scores",
    "by_class",
    "judge",
    "leading_terms",
    "logit",
    "margins_of",
    "predicted_classes",
    "selecting",
    "sigmoid",
    "softmax",
    "widening",
]
