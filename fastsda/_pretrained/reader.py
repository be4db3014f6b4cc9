"""The linear model that reads the classes from a teacher's embeddings."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from fastsda._linear import HeldOut, LinearClassifier
from fastsda._shares import fit_sharpness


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
        sharpness = fit_sharpness(held_out.scores, held_out.targets, held_out.weights)
        coef = sharpness / scale * model.coef_.astype(np.float64)
        reader = cls(coef, sharpness * model.intercept_ - coef @ mean)
        return reader, held_out._replace(scores=sharpness * held_out.scores)

    def logits(self, embeddings: Any) -> np.ndarray:
        return embeddings @ self.coef.T + self.intercept
