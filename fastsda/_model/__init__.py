"""The fitted model, which never changes. This room imports only NumPy and the kernels."""

from fastsda._model.diagnostic import Diagnostic, TransferWarning
from fastsda._model.model import Checked, Model, Record, Scorer
from fastsda._model.posterior import Posterior
from fastsda._model.scores import Scored, as_scores, by_class, margins_of, predicted_classes, softmax
from fastsda._model.table import TermTable

__all__ = [
    "Checked",
    "Diagnostic",
    "Model",
    "Posterior",
    "Record",
    "Scored",
    "Scorer",
    "TermTable",
    "TransferWarning",
    "as_scores",
    "by_class",
    "margins_of",
    "predicted_classes",
    "softmax",
]
