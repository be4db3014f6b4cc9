"""Linear classifiers with soft labels, solved for every fold and class at once."""

from fastsda._linear.model import LinearClassifier, check_C
from fastsda._linear.spaces import FeatureSpace, squared_norms
from fastsda._linear.streamed import StoredTerms, StreamedRows
from fastsda._linear.validation import (
    MAX_VALIDATION_ROWS,
    MIN_SKILL,
    HeldOut,
    assign_folds,
    duplicate_groups,
    near_copy_groups,
    validation_rows,
)

__all__ = [
    "MAX_VALIDATION_ROWS",
    "MIN_SKILL",
    "FeatureSpace",
    "HeldOut",
    "LinearClassifier",
    "StoredTerms",
    "StreamedRows",
    "assign_folds",
    "check_C",
    "duplicate_groups",
    "near_copy_groups",
    "squared_norms",
    "validation_rows",
]
