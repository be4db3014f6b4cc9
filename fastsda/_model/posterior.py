"""What a few checked rows say about how a model's logits turn into the target's classes.

A curve is a slope and an offset for each class: P(class | logits) = softmax(slope * logits + offsets). It is
held as one vector, the slope first. `_shares` fits it.
"""

from dataclasses import dataclass

import numpy as np

_MOST_BEHIND = 30.0  # so that a probability of zero can be overruled


@dataclass(frozen=True, eq=False)
class Posterior:
    #: The one curve that stands for all the plausible ones, in predictions.
    curve: np.ndarray

    #: The plausible curves: a slope for each, and a row of offsets.
    slopes: np.ndarray
    offsets: np.ndarray

    #: The checked rows: how many are of each class, how many the model put in each, and by what margins.
    counts: np.ndarray
    favoured: np.ndarray
    margins: np.ndarray

    def logits(self, logits: np.ndarray) -> np.ndarray:
        """The calibrated logits. Both have a column for each class."""
        return self.curve[0] * behind(logits) + self.curve[1:]


def behind(logits: np.ndarray) -> np.ndarray:
    """Logits whose highest, in each row, is 0."""
    return np.maximum(logits - logits.max(axis=1, keepdims=True), -_MOST_BEHIND)
