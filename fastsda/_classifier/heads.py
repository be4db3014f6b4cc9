"""The last step, our linear classifier or a user's, behind one interface."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from fastsda._linear import HeldOut, LinearClassifier
from fastsda._utils.types import Block


def fit_head(
    head: Any, Cs: Any, parts: Sequence[Block], labels: np.ndarray, weights: np.ndarray, folds: np.ndarray
) -> tuple[Any, HeldOut]:
    """A fitted clone, and its cross-validation."""
    if isinstance(head, LinearClassifier):
        return clone(head).fit(parts, labels, weights, folds)
    candidates = (
        [head] if isinstance(Cs, str) else [clone(head).set_params(C=C) for C in np.unique(Cs).tolist()]
    )
    held_out = [_held_out(candidate, parts[0], labels, weights, folds) for candidate in candidates]
    best = np.argmax([outcome.accuracy for outcome in held_out])
    return _fit(candidates[best], parts[0], labels, weights), held_out[best]


def refit_head(head: Any, parts: Sequence[Block], costs: np.ndarray) -> Any:
    """Fit again, where costs[i, k] is the weight of row i as an example of class k."""
    if isinstance(head, LinearClassifier):
        return head.refit(parts, costs)
    return _fit(head, parts[0], costs.argmax(axis=1), costs.max(axis=1))


def head_scores(head: Any, parts: Sequence[Block]) -> np.ndarray:
    """One column for two classes, else one for each."""
    if isinstance(head, LinearClassifier):
        return head.scores(parts)
    X, n_classes = parts[0], len(head.classes_)
    if hasattr(head, "decision_function"):
        scores = np.asarray(head.decision_function(X), np.float64).reshape(X.shape[0], -1)
    else:
        chances = (
            head.predict_proba(X) if hasattr(head, "predict_proba") else np.eye(n_classes)[head.predict(X)]
        )
        scores = np.log(np.maximum(chances, 1e-12), dtype=np.float64)
    if scores.shape[1] != n_classes and (n_classes, scores.shape[1]) != (2, 1):
        raise ValueError(f"The classifier must give one score for each class, and gives {scores.shape[1]}.")
    return scores[:, 1:] - scores[:, :1] if scores.shape[1] == 2 else scores


def _fit(head: Any, X: Block, labels: np.ndarray, weights: np.ndarray) -> Any:
    takes_weights = has_fit_parameter(head, "sample_weight")
    return clone(head).fit(X, labels, **{"sample_weight": weights} if takes_weights else {})


def _held_out(head: Any, X: Block, labels: np.ndarray, weights: np.ndarray, folds: np.ndarray) -> HeldOut:
    n_classes = labels.max() + 1
    scores = np.zeros((len(labels), 1 if n_classes == 2 else n_classes))
    for fold in range(folds.max() + 1):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        if len(np.unique(labels[train])) == n_classes:  # else a class has one row, and these stay undecided
            scores[test] = head_scores(_fit(head, X[train], labels[train], weights[train]), [X[test]])
    return HeldOut(scores, labels, weights)
