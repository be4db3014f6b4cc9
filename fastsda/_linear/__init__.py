"""Linear classifiers with soft labels, solved for every fold and class at once."""

from fastsda._linear.model import LinearClassifier, check_C
from fastsda._linear.spaces import FeatureSpace, squared_norms
from fastsda._linear.validation import MIN_SKILL, HeldOut, assign_folds, duplicate_groups, near_copy_groups

__all__ = [
    "MIN_SKILL",
    "FeatureSpace",
    "HeldOut",
    "LinearClassifier",
    "assign_folds",
    "check_C",
    "duplicate_groups",
    "near_copy_groups",
    "squared_norms",
]
