"""SCL's auxiliary problems: a ridge regression of each pivot on all the other terms."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cho_factor, cho_solve

from fastsda._backends import Backend
from fastsda._utils.memory import Need, require_memory

_LARGEST_SYSTEM = 20_000  # threaded OpenBLAS has crashed on larger ones
#: Over the columns' mean sum of squares. Chosen by cross-validation on source domains of amazon4.
_RELATIVE_PENALTY = 10


def pivot_predictors(backend: Backend, X: sp.csr_array, pivots: np.ndarray) -> np.ndarray:
    """The weights, columns by pivots, with free intercepts. No pivot is an input of its own predictor."""
    weights = _ridge(backend, X, pivots)
    # With P the inverse of the penalised scatter, these weights are I - penalty P, and those that leave
    # column j out are -P[:, j] / P[j, j]. So one factorisation serves every mask.
    own = pivots, np.arange(len(pivots))
    weights /= 1 - weights[own]
    weights[own] = 0
    return weights


def _ridge(backend: Backend, X: sp.csr_array, pivots: np.ndarray) -> np.ndarray:
    """Predict the pivots from all columns, by a system over the columns or the rows, whichever are fewer."""
    (n_rows, n_columns), size = X.shape, min(X.shape)
    cure = "keep fewer terms or fewer unlabelled documents"
    if size > _LARGEST_SYSTEM:
        raise ValueError(
            f"The pivot predictors have {n_rows:,} rows and {n_columns:,} terms, and one of the two must be "
            f"at most {_LARGEST_SYSTEM:,}. To fit, {cure}."
        )
    require_memory(Need(8 * size**2 + 24 * sum(X.shape) * len(pivots), "the pivot predictors", cure))
    mean = X.sum(axis=0) / n_rows
    centred = X[:, pivots].toarray() - mean[pivots]

    def solve(A: sp.csr_array, left: list[np.ndarray], right: list[np.ndarray], B: np.ndarray) -> np.ndarray:
        """(A' A + left' right + penalty I)^-1 B"""
        lower = np.zeros((size, size))
        backend.add_scatter(lower, A, None, np.array(left), np.array(right))
        lower.flat[:: size + 1] += _RELATIVE_PENALTY * (X.data @ X.data) / n_columns
        return cho_solve(cho_factor(lower.T, overwrite_a=True, check_finite=False), B, check_finite=False)

    # The low-rank terms centre X, which so stays sparse.
    if n_columns <= n_rows:
        return solve(X, [mean, mean], [-n_rows * mean, np.zeros(size)], backend.product(X.T, centred))
    ones, shift = np.ones(size), mean @ mean / 2 - X @ mean
    return backend.product(X.T, solve(X.T.tocsr(), [ones, shift], [shift, ones], centred))
