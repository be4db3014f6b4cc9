"""Classes of a few stray rows. Balanced weights would make each such row count as hundreds."""

from dataclasses import dataclass

import numpy as np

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


@dataclass(frozen=True, eq=False)
class Restoration:
    """Gives a linear model a score for each class that it left out.

    That score lies below the mean of the others, so it never wins, and its probability stays under the
    class's share of the rows.
    """

    learned: np.ndarray
    shares: np.ndarray

    def weights(self, by_score: np.ndarray) -> np.ndarray:
        n_learned = int(self.learned.sum())
        columns = np.array([[-0.5], [0.5]]) if n_learned == 2 else np.eye(n_learned)
        mixture = np.tile(columns.mean(axis=0), (len(self.learned), 1))
        mixture[self.learned] = columns
        return (mixture @ by_score).astype(by_score.dtype)

    def intercept(self, by_score: np.ndarray, sharpness: float) -> np.ndarray:
        return self.weights(by_score) + ~self.learned * np.log(np.maximum(self.shares, 1e-6)) / sharpness
