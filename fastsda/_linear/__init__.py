"""Linear classifiers with soft labels, solved for every fold and class at once."""

from fastsda._linear.folds import assign_folds, duplicate_groups
from fastsda._linear.model import HeldOut, LinearClassifier, check_C, predicted_classes
from fastsda._linear.spaces import FeatureSpace, squared_norms

__all__ = [
    "FeatureSpace",
    "HeldOut",
    "LinearClassifier",
    "assign_folds",
    "check_C",
    "duplicate_groups",
    "predicted_classes",
    "squared_norms",
]
