"""Scaling and shifting scores, before any row of the target is checked."""

import numpy as np

from fastsda._model import as_scores, by_class, softmax


def fit_sharpness(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
    """The factor that makes scores the likeliest logits. `targets` has each row's share in each class."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    table, size = by_class(scores), float(np.abs(scores).mean()) or 1.0
    # As in Platt's method, a label is a little less than certain, so few rows cannot prove certainty.
    doubt = 1 / (np.count_nonzero(weights) + 2)
    targets = targets * (1 - doubt * table.shape[1]) + doubt

    def loss(exponent: float) -> float:
        return -weights @ (targets * log_softmax(np.exp(exponent) / size * table, axis=1)).sum(axis=1)

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 5), method="bounded").x)) / size


def scores_of_shares(shares: np.ndarray) -> np.ndarray:
    """The logits of these shares, or of these factors on the classes' odds."""
    logits = np.log(np.maximum(shares, 1e-12)).round(9)  # equal shares tie exactly
    return as_scores(logits - logits.mean())


def offsets_for_shares(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What to add to the scores, so that the rows' predictions come in about these shares."""
    offsets, spread = np.zeros(scores.shape[1]), float(scores.std()) or 1.0
    for sharpness in np.array([2, 8, 32]) / spread:  # each finds the neighbourhood for the next
        for _ in range(200):
            factors = shares / np.maximum(softmax(sharpness * (scores + offsets)).mean(axis=0), 1e-12)
            offsets += scores_of_shares(factors) / sharpness
            if np.abs(factors - 1).max() < 1e-4:
                break
    return offsets
