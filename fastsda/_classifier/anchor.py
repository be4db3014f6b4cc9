"""Where the target's scores should lie against the threshold.

A representation ranks the target's documents better than the input alone, but it also lets the words that
merely mark the domain push them all one way, and self-training feeds on that. The target's class shares
cannot be estimated well enough to set the threshold by. So a plain model of the input says how far the
target leans, and the adapted model is held to it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fastsda._linear import HeldOut

# Even the plain model owes part of its lean to the change of domain: this share, up to this many spreads.
_DOMAIN_SHARE = 0.45
_MOST_DOMAIN_LEAN = 0.2


@dataclass(frozen=True, eq=False)
class Anchor:
    """The mean that the target's scores should have, in units of their spread."""

    lean: np.ndarray

    @classmethod
    def fit(cls, plain: HeldOut, plain_target: np.ndarray, full: HeldOut, full_target: np.ndarray) -> Self:
        """From two models' scores on the source, held out, and on the target."""
        lean = lean_of(plain, plain_target)
        lean -= np.clip(_DOMAIN_SHARE * lean, -_MOST_DOMAIN_LEAN, _MOST_DOMAIN_LEAN)
        return cls(lean + _mean(full.scores, full.weights) / spread(full_target))

    @classmethod
    def holding(cls, target_scores: np.ndarray) -> Self:
        """The lean that these scores have already."""
        return cls(_mean(target_scores) / spread(target_scores))

    def offsets(self, target_scores: np.ndarray) -> np.ndarray:
        return self.lean * spread(target_scores) - _mean(target_scores)


def lean_of(source: HeldOut, target_scores: np.ndarray) -> np.ndarray:
    """How far the target's mean score lies from the source's, in spreads."""
    return (_mean(target_scores) - _mean(source.scores, source.weights)) / spread(target_scores)


def spread(scores: np.ndarray) -> float:
    """The standard deviation, pooled over classes, and never zero."""
    scores = relative(scores)
    return float(np.sqrt(scores.var(axis=0).mean()) + 1e-3 * np.abs(scores).mean()) or 1.0


def _mean(scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    return np.average(relative(scores), axis=0, weights=weights)


def relative(scores: np.ndarray) -> np.ndarray:
    """What all of a row's classes share decides nothing."""
    return scores if scores.shape[1] == 1 else scores - scores.mean(axis=1, keepdims=True)
