"""From a classifier's scores to probabilities."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from fastsda._linear import HeldOut


@dataclass(frozen=True, eq=False)
class Calibration:
    """softmax(sharpness * (scores + offsets)). One sharpness for all classes keeps their order.

    Scores have a column for each class, or for two classes the one that favours the second.
    """

    sharpness: float
    offsets: np.ndarray

    @classmethod
    def fit(cls, held_out: HeldOut) -> Self:
        """The most likely sharpness, given scores of rows that the classifier did not train on."""
        classes = np.eye(max(2, held_out.scores.shape[1]))
        return cls._most_likely(held_out.scores, classes[held_out.labels], held_out.weights)

    @classmethod
    def imitating(cls, scores: np.ndarray, probabilities: np.ndarray) -> Self:
        """The sharpness with which these scores come nearest to another model's probabilities."""
        return cls._most_likely(scores, probabilities, np.ones(len(scores)))

    @classmethod
    def _most_likely(cls, scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        table, spread = by_class(scores), float(np.abs(scores).mean()) or 1.0
        # As in Platt's method, a label is a little less than certain, so few rows cannot prove certainty.
        doubt = 1 / (np.count_nonzero(weights) + 2)
        targets = targets * (1 - doubt * table.shape[1]) + doubt

        def loss(exponent: float) -> float:
            return -weights @ (targets * log_softmax(np.exp(exponent) / spread * table, axis=1)).sum(axis=1)

        best = minimize_scalar(loss, bounds=(-3, 5), method="bounded").x
        return cls(float(np.exp(best)) / spread, np.zeros(scores.shape[1]))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.logits(scores + self.offsets), axis=1)

    def logits(self, shifted: np.ndarray) -> np.ndarray:
        """From scores that hold their offsets already, to a column for each class."""
        return self.sharpness * by_class(shifted)

    def scores_for(self, shares: np.ndarray) -> np.ndarray:
        """The scores, offsets included, whose probabilities are these."""
        scores = np.log(np.maximum(shares, 1e-12)).round(9) / self.sharpness  # equal shares tie exactly
        return scores - scores.mean() if len(scores) > 2 else scores[1:] - scores[:1]

    def reweighted(self, factors: np.ndarray) -> Self:
        """Multiply each class's odds, as Bayes' rule does when the prior changes."""
        shift = np.log(factors) / self.sharpness
        return replace(self, offsets=self.offsets + (shift if len(self.offsets) > 1 else shift[1] - shift[0]))

    def matching(self, scores: np.ndarray, shares: np.ndarray) -> Self:
        """Offsets with which these rows' mean probabilities are the given shares."""
        matched = self
        for _ in range(200):
            factors = shares / np.maximum(matched.probabilities(scores).mean(axis=0), 1e-12)
            matched = matched.reweighted(factors)
            if np.abs(factors - 1).max() < 1e-4:
                break
        return matched

    def dividing(self, scores: np.ndarray, shares: np.ndarray) -> Self:
        """Offsets with which these rows' predictions come in about the given shares.

        `matching` would do if the sharpness were right for them. If it is too low, that all but stops
        predicting a rare class.
        """
        matched = self
        for factor in (1, 4, 16):  # each finds the neighbourhood for the next
            matched = replace(matched, sharpness=factor * self.sharpness).matching(scores, shares)
        return replace(self, offsets=matched.offsets)


def by_class(scores: np.ndarray) -> np.ndarray:
    return scores if scores.shape[1] > 1 else np.hstack([np.zeros_like(scores), scores])


def as_probabilities(logits: np.ndarray) -> np.ndarray:
    return softmax(by_class(logits), axis=1)


def margins_of(logits: np.ndarray) -> np.ndarray:
    """How far each row's favourite class leads its second. There is a column for each class."""
    second, first = np.partition(logits, -2, axis=1)[:, -2:].T
    return first - second
