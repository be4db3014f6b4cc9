"""The last step as training sees it, and our own linear classifier in that role."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from fastsda._linear import HeldOut, LinearClassifier
from fastsda._utils.types import Block


@dataclass(frozen=True, eq=False)
class Examples:
    """What is known of the source's rows. A row in fold -1 is never held out."""

    labels: np.ndarray
    weights: np.ndarray
    folds: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def costs(self) -> np.ndarray:
        """The weight of each row as an example of each class."""
        return np.eye(self.n_classes)[self.labels] * self.weights[:, None]

    @property
    def shares(self) -> np.ndarray:
        return np.bincount(self.labels, self.weights) / self.weights.sum()


class Head(Protocol):
    """Parts stand side by side as the features. Scores have one column for two classes, else one for each."""

    @property
    def estimator(self) -> Any: ...

    @property
    def C_(self) -> float | None: ...

    def fit(self, parts: Sequence[Block], examples: Examples) -> HeldOut:
        """Choose C and fit. Returns the cross-validation."""

    def refitter(self, parts: Sequence[Block], mean_weight: float) -> Callable[[np.ndarray], np.ndarray]:
        """A function that fits again on costs like those of `Examples`, and returns the rows' scores."""

    def scores(self, parts: Sequence[Block]) -> np.ndarray: ...


@dataclass(frozen=True)
class LinearHead:
    estimator: LinearClassifier

    @property
    def C_(self) -> float:
        return self.estimator.C_

    def fit(self, parts: Sequence[Block], examples: Examples) -> HeldOut:
        return self.estimator.fit(parts, examples.labels, examples.weights, examples.folds)[1]

    def refitter(self, parts: Sequence[Block], mean_weight: float) -> Callable[[np.ndarray], np.ndarray]:
        return self.estimator.refitter(parts, mean_weight)

    def scores(self, parts: Sequence[Block]) -> np.ndarray:
        return self.estimator.scores(parts)
