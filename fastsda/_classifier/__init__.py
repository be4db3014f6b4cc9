"""From labelled documents of one kind and unlabelled ones of another, to predictions."""

from fastsda._classifier.estimator import TransferClassifier, calibrate_quietly, calibrated_model
from fastsda._classifier.fit.diagnostics import NOTES
from fastsda._classifier.regressor import TransferRegressor
from fastsda._classifier.transfer import TransferEstimator, current_model, fit_quietly, remember_layout
from fastsda._classifier.unlabeled import Unlabeled
from fastsda._utils.older import answer_to_old_names

__all__ = [
    "NOTES",
    "TransferClassifier",
    "TransferEstimator",
    "TransferRegressor",
    "Unlabeled",
    "calibrate_quietly",
    "calibrated_model",
    "current_model",
    "fit_quietly",
    "remember_layout",
]

answer_to_old_names()  # a classifier's pickle imports this room first, and then asks for its parts
