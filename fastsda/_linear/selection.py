"""Feature selection by an L1-regularised squared-hinge SVM, followed along its path."""

import numpy as np
from sklearn.linear_model import Lasso
from sklearn.preprocessing import StandardScaler

from fastsda._input.matrix import as_dense
from fastsda._utils.types import Block

#: The L1 penalties to try, over the smallest that selects nothing.
_RELATIVE_PENALTIES = np.geomspace(0.9, 1e-3, 45)
_MAX_NEWCOMERS = 100
_MAX_NEWTON_STEPS = 50


def select_features(X: Block, labels: np.ndarray, n_selected: int) -> np.ndarray:
    """Which columns the SVM uses. Only those in use, or whose slope exceeds the penalty, enter a solve."""
    signs, shares = 2.0 * labels - 1, 0.5 / np.bincount(labels)[labels]
    scaler = StandardScaler(with_mean=False).fit(X)
    weights, intercept = np.zeros(X.shape[1]), 0.0

    def slopes(scores: np.ndarray) -> np.ndarray:
        pulls = shares * signs * np.maximum(1 - signs * scores, 0)
        product = pulls.astype(np.result_type(X.dtype, np.float32)) @ X
        return np.abs(product - pulls.sum() * scaler.mean_) / scaler.scale_ * (scaler.var_ > 0)

    slope = slopes(np.zeros(len(labels)))
    for penalty in _RELATIVE_PENALTIES * slope.max() if slope.max() > 1e-6 else []:
        tried = weights != 0
        for attempt in range(X.shape[1]):
            wanted = np.flatnonzero((slope > penalty) & ~tried)
            if attempt and len(wanted) == 0:
                break
            tried[wanted[np.argsort(-slope[wanted], kind="stable")[:_MAX_NEWCOMERS]]] = True
            columns = np.flatnonzero(tried)
            Z = (as_dense(X[:, columns]) - scaler.mean_[columns]) / scaler.scale_[columns]
            weights[columns], intercept = _l1_svm(Z, signs, shares, penalty, weights[columns], intercept)
            slope = slopes(Z @ weights[columns] + intercept)
        if np.count_nonzero(weights) >= min(n_selected, X.shape[1]):
            break
    weights[np.argsort(-np.abs(weights), kind="stable")[n_selected:]] = 0
    return weights != 0


def _l1_svm(
    Z: np.ndarray, signs: np.ndarray, shares: np.ndarray, penalty: float, w: np.ndarray, b: float
) -> tuple[np.ndarray, float]:
    """From w and b, minimise penalty |w| + sum_i shares_i max(0, 1 - signs_i (Z_i w + b))^2 / 2.

    Over the rows inside the margin that is a lasso, whose solution is a Newton step. liblinear has no warm
    start, and is slow on dense, correlated features.
    """

    def objective(w: np.ndarray, b: float) -> float:
        return penalty * np.abs(w).sum() + shares @ np.maximum(1 - signs * (Z @ w + b), 0) ** 2 / 2

    for _ in range(_MAX_NEWTON_STEPS):
        inside, before = signs * (Z @ w + b) < 1, objective(w, b)
        lasso = Lasso(penalty / shares[inside].sum(), precompute=True, warm_start=True, max_iter=100_000)
        lasso.coef_ = w.copy()
        lasso.fit(Z[inside], signs[inside], sample_weight=shares[inside])
        for length in 0.5 ** np.arange(20):
            step = w + length * (lasso.coef_ - w), b + length * (lasso.intercept_ - b)
            if (after := objective(*step)) <= before:
                break
        w, b = step
        if (length == 1 and before - after < 1e-4 * before) or after > before:
            break
    return w, b
