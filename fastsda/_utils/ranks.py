"""Measures of order in NumPy alone, since SciPy and scikit-learn take longer to import than most files do."""

import numpy as np


def area_under_curve(lower: np.ndarray, higher: np.ndarray) -> float:
    """The ROC curve's: the chance that a value of `higher` is above one of `lower`. A tie counts half."""
    lower = np.sort(lower)
    return float(
        (lower.searchsorted(higher, "left") + lower.searchsorted(higher, "right")).mean() / (2 * len(lower))
    )


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's, in which equal values share the mean of their ranks."""
    return float(np.corrcoef(_ranks(first), _ranks(second))[0, 1])


def _ranks(values: np.ndarray) -> np.ndarray:
    _, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[positions]
