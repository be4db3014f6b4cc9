"""mSDA as the fastest public implementation computes it: float64, and one linear solve for each layer."""

from time import perf_counter

import numpy as np
import scipy.sparse as sp

from fastsda._utils.types import Array, Block, is_sparse

_ALPHA = 1e-5


def fit_layer(X: Block, noise: float) -> tuple[Array, Array]:
    """The weights and the bias that solve equation (3) of Chen et al. 2012, W E[Q] = E[P]."""
    n_rows, n_features = X.shape
    ones = np.ones((n_rows, 1))
    if is_sparse(X):
        rows = sp.hstack([X, sp.coo_array(ones)], format="csr")
        scatter = (rows.T @ rows).toarray()
    else:
        dense = np.hstack([X, ones])
        scatter = dense.T @ dense
    keep = np.append(np.full(n_features, 1.0 - noise), 1.0)  # the bias is never dropped
    P = scatter[:, :n_features] * keep[:, None]
    Q = scatter * np.outer(keep, keep)
    np.fill_diagonal(Q, keep * scatter.diagonal() + np.append(np.full(n_features, _ALPHA), 0.0))
    solution = np.linalg.solve(Q, P)
    return solution[:n_features], solution[n_features]


def seconds_by_depth(X: Block, noise: float, n_layers: int) -> list[float]:
    """Fit and transform, and read the clock after each layer."""
    began = perf_counter()
    seconds = []
    hidden = X.astype(np.float64)
    for _ in range(n_layers):
        weights, bias = fit_layer(hidden, noise)
        hidden = np.tanh(hidden @ weights + bias)
        seconds.append(perf_counter() - began)
    return seconds
