"""Linear classifiers with soft labels, solved for every fold and class at once."""

from fastsda._linear.folds import assign_folds, duplicate_groups, near_copy_groups
from fastsda._linear.model import LEAST_SKILL, HeldOut, HeldOutLabels, LinearClassifier, check_C
from fastsda._linear.spaces import FeatureSpace, squared_norms

__all__ = [
    "LEAST_SKILL",
    "FeatureSpace",
    "HeldOut",
    "HeldOutLabels",
    "LinearClassifier",
    "assign_folds",
    "check_C",
    "duplicate_groups",
    "near_copy_groups",
    "squared_norms",
]
