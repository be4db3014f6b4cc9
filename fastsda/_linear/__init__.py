"""Linear classifiers for wide, dense features, on which liblinear is slow."""

from fastsda._linear.folds import assign_folds, duplicate_groups
from fastsda._linear.model import LinearClassifier

__all__ = ["LinearClassifier", "assign_folds", "duplicate_groups"]
