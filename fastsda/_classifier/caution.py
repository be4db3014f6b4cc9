"""Adapting to a target of one class does harm, because the model learns to part that class in two.

Two signs give such a target away, and neither does so alone. A plain model's scores lean far to one side. And
the cues in a document hardly agree, whereas among mixed classes the cues for one class come together. As
these signs grow, the adapted model gives way to one of the source alone.
"""

import numpy as np

from fastsda._classifier.anchor import relative
from fastsda._linear import LinearClassifier
from fastsda._utils.types import Sparse

# These were chosen on pairs of domains whose class shares were known.
_LENGTH_EXPONENT = 0.15  # the cues of longer documents agree more, whatever their classes
_AGREEMENT_WORTH = 0.7
_SAFE, _UNSAFE = -0.25, 0.45

_ENOUGH_ROWS, _TRUST_IN_FEW_ROWS = 250, 0.3  # a small target is mostly noise


def trust(lean: np.ndarray, target: Sparse, coef: np.ndarray) -> float:
    """How much of the adapted model to keep, from 0 to 1. `lean` and `coef` are the plain model's."""
    usual = max(target.nnz / target.shape[0], 1) ** _LENGTH_EXPONENT
    risk = np.sqrt(np.mean(lean**2)) - _AGREEMENT_WORTH * np.log(_agreement(target, coef) / usual)
    most = np.interp(target.shape[0], [0, _ENOUGH_ROWS], [_TRUST_IN_FEW_ROWS, 1])
    return float(most * np.interp(risk, [_SAFE, _UNSAFE], [1, 0]))


def blend(model: LinearClassifier, kept: float, coef: np.ndarray, intercept: np.ndarray) -> None:
    """Keep a share of the model, and take the rest from these weights of its first columns."""
    model.coef_ *= kept
    model.coef_[:, : coef.shape[1]] += (1 - kept) * coef
    model.intercept_ = kept * model.intercept_ + (1 - kept) * intercept


def _agreement(rows: Sparse, coef: np.ndarray) -> float:
    """The variance of the scores, over what it would be if the terms occurred independently."""
    weights, even = relative(coef.T), np.full(rows.shape[0], 1 / rows.shape[0], np.float32)
    variances = np.maximum(even @ rows.power(2) - (even @ rows) ** 2, 0)
    independent = variances @ np.square(weights).sum(axis=1)
    return float(((rows @ weights).var(axis=0).sum() + 1e-12) / (independent + 1e-12))
