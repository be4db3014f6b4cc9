"""Classes of a few stray rows. Balanced weights would make each such row count as hundreds."""

from dataclasses import replace

import numpy as np

from fastsda._classifier.calibration import Calibration
from fastsda._linear import LinearClassifier

_FEWEST_ROWS = 10
_SMALLEST_SHARE = 0.04  # of the largest class


def too_small(counts: np.ndarray) -> np.ndarray:
    """Which classes have too few rows, both in themselves and beside the others."""
    return (counts < _FEWEST_ROWS) & (counts < _SMALLEST_SHARE * counts.max())


def learnable(counts: np.ndarray) -> np.ndarray:
    """Which classes to train on. There must be two."""
    chosen = ~too_small(counts)
    chosen[np.argsort(-counts, kind="stable")[:2]] = True
    return chosen


def restore_classes(
    model: LinearClassifier, calibration: Calibration, learned: np.ndarray, shares: np.ndarray
) -> Calibration:
    """Give the model, in place, a score for each class that it left out.

    That score lies below the mean of the others, so it never wins, and its probability stays under the
    class's share of the rows.
    """
    n_learned = int(learned.sum())
    columns = np.array([[-0.5], [0.5]]) if n_learned == 2 else np.eye(n_learned)
    mixture = np.tile(columns.mean(axis=0), (len(learned), 1))
    mixture[learned] = columns
    model.coef_ = (mixture @ model.coef_).astype(model.coef_.dtype)
    model.intercept_ = mixture @ model.intercept_
    model.intercept_[~learned] += np.log(np.maximum(shares[~learned], 1e-6)) / calibration.sharpness
    return replace(calibration, offsets=mixture @ calibration.offsets)
