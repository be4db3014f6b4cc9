"""The linear probe that reads the classes from a teacher's embeddings."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.preprocessing import normalize

from fastsda._input.matrix import as_dense
from fastsda._linear import HeldOut, LinearClassifier
from fastsda._model import Link, as_scores, offsets_for_shares, softmax
from fastsda._shares import Prior, estimate_prior
from fastsda._utils.types import is_sparse

_N_ROUNDS = 3
_LOGIT_SCALE = 2.5  # the standard deviation of logits that no validation could scale


@dataclass(frozen=True, eq=False)
class LinearProbe:
    coef: np.ndarray
    intercept: np.ndarray

    @classmethod
    def fit(
        cls,
        embeddings: Any,
        labels: np.ndarray,
        weights: np.ndarray,
        folds: np.ndarray,
        link: Link,
        n_threads: int | None,
    ) -> tuple[Self, HeldOut]:
        """Also returns the cross-validation, in logits."""
        if is_sparse(embeddings):
            mean = np.zeros(embeddings.shape[1])
            centred: Any = embeddings.astype(np.float64)
        else:  # the embeddings of some models all point nearly one way
            mean = embeddings.mean(axis=0, dtype=np.float64)
            centred = embeddings - mean
        scale = np.sqrt((centred * centred).sum() / len(labels)) or 1.0
        model, held_out = LinearClassifier(loss="logistic", n_threads=n_threads).fit(
            [(centred / scale).astype(np.float32)], labels, weights, folds, link
        )
        inverse_temperature, offsets = held_out.fit_scaling()
        coef = (inverse_temperature / scale * model.coef_.T.astype(np.float64)).T
        probe = cls(coef, inverse_temperature * model.intercept_ + offsets - coef @ mean)
        return probe, held_out.scaled(inverse_temperature, offsets)

    @classmethod
    def few_shot(
        cls, examples: Any, labels: np.ndarray, target: Any, prior: Prior | None
    ) -> tuple[Self, Prior]:
        """From too few rows to validate: each class is a direction, which the target's rows refine.

        Also returns the target's prior, which is estimated unless it is given.
        """
        n_classes = labels.shape[1]
        prototypes = normalize(labels.T @ as_dense(examples).astype(np.float64))
        prototypes -= prototypes.mean(axis=0)
        target = as_dense(target)
        centred = target - target.mean(axis=0, dtype=np.float64)

        prior = prior or estimate_prior(
            cls._along(prototypes, centred).logits(target), np.full(n_classes, 1 / n_classes), None
        )
        shares = prior.mean_probabilities
        # The target shows how a class differs from the others only if it has enough of both.
        trust = np.minimum(n_classes * shares * (1 - shares @ shares) / (1 - 1 / n_classes), 1)
        probe = cls._along(normalize(prototypes), centred)
        for _ in range(_N_ROUNDS):
            logits = probe.logits(target)
            found = normalize(softmax(logits + offsets_for_shares(logits, shares)).T @ centred)
            probe = cls._along(normalize(normalize(prototypes) + trust[:, None] * found), centred)
        return probe.shifted(offsets_for_shares(probe.logits(target), shares)), prior

    @classmethod
    def _along(cls, directions: np.ndarray, centred: np.ndarray) -> Self:
        coef = as_scores(_LOGIT_SCALE / ((centred @ directions.T).std() or 1) * directions.T).T
        return cls(coef, np.zeros(len(coef)))

    def logits(self, embeddings: Any) -> np.ndarray:
        return embeddings @ self.coef.T + self.intercept

    def shifted(self, offsets: np.ndarray) -> Self:
        return replace(self, intercept=self.intercept + offsets)

    def weighted(self, weight: float) -> Self:
        return replace(self, coef=weight * self.coef, intercept=weight * self.intercept)
