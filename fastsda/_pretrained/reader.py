"""The linear model that reads the classes from a teacher's embeddings."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from fastsda._input.matrix import as_dense
from fastsda._linear import HeldOut, LinearClassifier
from fastsda._model import as_scores, softmax
from fastsda._shares import fit_curves, fit_sharpness

_N_ROUNDS, _BOLDNESS = 4, 3


@dataclass(frozen=True, eq=False)
class Reader:
    """Logits have one column for two classes, else one for each."""

    coef: np.ndarray
    intercept: np.ndarray

    @classmethod
    def fit(
        cls,
        embeddings: Any,
        labels: np.ndarray,
        weights: np.ndarray,
        folds: np.ndarray,
        n_threads: int | None,
    ) -> tuple[Self, HeldOut]:
        """Also returns the cross-validation, in logits."""
        is_sparse = sp.issparse(embeddings)
        mean = np.zeros(embeddings.shape[1]) if is_sparse else embeddings.mean(axis=0, dtype=np.float64)
        # The embeddings of some models all point nearly one way, so they are centred before they are scaled.
        centred = embeddings.astype(np.float64) if is_sparse else embeddings - mean
        scale = np.sqrt((centred * centred).sum() / len(labels)) or 1.0
        model, held_out = LinearClassifier(loss="logistic", n_threads=n_threads).fit(
            [(centred / scale).astype(np.float32)], labels, weights, folds
        )
        if model.is_multilabel:
            slopes, offsets = fit_curves(held_out.scores, held_out.labels, held_out.weights)
        else:
            slopes, offsets = (
                np.array([fit_sharpness(held_out.scores, held_out.targets, held_out.weights)]),
                np.zeros(1),
            )
        coef = slopes[:, None] / scale * model.coef_.astype(np.float64)
        reader = cls(coef, slopes * model.intercept_ + offsets - coef @ mean)
        return reader, held_out._replace(scores=slopes * held_out.scores + offsets)

    @classmethod
    def of_examples(cls, examples: Any, labels: np.ndarray, target: Any) -> Self:
        """From too few rows to validate: each class is a direction, which the target's rows refine."""
        examples, target = as_dense(examples), as_dense(target)
        mean = target.mean(axis=0, dtype=np.float64)
        given = np.array([examples[labels == k].mean(axis=0) for k in range(labels.max() + 1)])
        directions = given = normalize(given - given.mean(axis=0))
        for _ in range(_N_ROUNDS):
            scores = (target - mean) @ directions.T
            coef = _BOLDNESS / (scores.std() or 1) * directions
            directions = normalize(given + normalize(softmax((target - mean) @ coef.T).T @ (target - mean)))
        coef = as_scores(coef.T).T
        return cls(coef, -coef @ mean)

    def logits(self, embeddings: Any) -> np.ndarray:
        return embeddings @ self.coef.T + self.intercept
