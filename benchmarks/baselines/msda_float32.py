"""mSDA as an expert would write it with NumPy and SciPy: float32, syrk and a Cholesky inverse.

It uses SciPy's BLAS alone, copies no layer, and spreads over the cores what NumPy does on one.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.sparse as sp
from scipy.linalg import blas, lapack


def fit_layer(X, noise, alpha=1e-5):
    """W = (I - (C + R)^-1 R) / q, for the centred scatter C and a diagonal R."""
    n, q = X.shape[0], 1 - noise
    if sp.issparse(X):
        S, mean = (X.T @ X).toarray().T, np.asarray(X.sum(axis=0)).ravel() / n
    else:
        S, mean = blas.ssyrk(1, X.T), blas.sgemv(1 / n, X.T, np.ones(n, np.float32))
    ridge = (noise * S.diagonal() + alpha / q) / q
    S = blas.ssyr(-n, mean, a=S, overwrite_a=True)
    S[np.diag_indices_from(S)] += ridge
    factor, _ = lapack.spotrf(S, overwrite_a=True)  # zeroes the lower triangle
    upper, _ = lapack.spotri(factor, overwrite_c=True)
    W = np.add(upper, upper.T, order="C")
    np.fill_diagonal(W, upper.diagonal() - 1 / ridge)
    W *= -ridge / q
    return W, mean - blas.sgemv(q, W.T, mean)


def fit_transform(X, noise, n_layers, alpha=1e-5):
    """Return each layer's output, a (samples, features) array apiece."""
    H, layers = X.astype(np.float32), []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for _ in range(n_layers):
            W, b = fit_layer(H, noise, alpha)
            out = np.empty(H.shape, np.float32)
            if not sp.issparse(H):
                blas.sgemm(1, W.T, H.T, c=out.T, overwrite_c=True)

            def finish(start, H=H, W=W, b=b, out=out):
                rows = slice(start, start + 64)
                linear = H[rows] @ W if sp.issparse(H) else out[rows]
                linear += b
                np.tanh(linear, out=out[rows])

            list(pool.map(finish, range(0, len(out), 64)))
            layers.append(H := out)
    return layers
