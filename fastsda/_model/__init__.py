"""The fitted model, which is plain data and never changes. This room imports only NumPy and the kernels."""

from fastsda._model.calibration import Calibration, Posterior
from fastsda._model.deferral import Deferral
from fastsda._model.diagnostic import Diagnostic, TransferWarning
from fastsda._model.explanation import LeadingTerm
from fastsda._model.link import Identity, Link, Sigmoid, Softmax
from fastsda._model.logits import (
    as_scores,
    by_class,
    centred_rows,
    logit,
    margins_of,
    mean_probabilities,
    offsets_for_shares,
    predicted_classes,
    sigmoid,
    softmax,
)
from fastsda._model.model import DECISIONS, FitInfo, Model
from fastsda._model.prevalence import MAX_GROUPS, GroupTotals, PrevalenceEstimator, Share
from fastsda._model.sample_checks import SEEN_BY_FIT, checksums_of, were_seen_by_fit
from fastsda._model.scaling import best_thresholds
from fastsda._model.scorer import Effects, Scored, Scorer, TermTable
from fastsda._model.text_traits import about_unfamiliar

__all__ = [
    "DECISIONS",
    "MAX_GROUPS",
    "SEEN_BY_FIT",
    "Calibration",
    "Deferral",
    "Diagnostic",
    "Effects",
    "FitInfo",
    "GroupTotals",
    "Identity",
    "LeadingTerm",
    "Link",
    "Model",
    "Posterior",
    "PrevalenceEstimator",
    "Scored",
    "Scorer",
    "Share",
    "Sigmoid",
    "Softmax",
    "TermTable",
    "TransferWarning",
    "about_unfamiliar",
    "as_scores",
    "best_thresholds",
    "by_class",
    "centred_rows",
    "checksums_of",
    "logit",
    "margins_of",
    "mean_probabilities",
    "offsets_for_shares",
    "predicted_classes",
    "sigmoid",
    "softmax",
    "were_seen_by_fit",
]
