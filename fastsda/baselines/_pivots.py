"""What SCL, SFA and MCT do with the terms that bridge two domains: choose them, predict them and project."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cho_factor, cho_solve
from scipy.special import rel_entr

from fastsda._backends import Backend
from fastsda._classifier.features import presence
from fastsda._linear import LinearClassifier
from fastsda._utils.memory import Need, require_memory
from fastsda._utils.types import Block
from fastsda.baselines._base import AdaptationTask

_MAX_SYSTEM = 20_000  # threaded OpenBLAS has crashed on larger ones
#: Over the columns' mean sum of squares. Chosen by cross-validation on source domains of amazon4.
_RELATIVE_PENALTY = 10

_NEGLIGIBLE = 1e-10  # of the largest eigenvalue


def count_documents_with(X: sp.csr_array) -> np.ndarray:
    """How many rows hold each column."""
    return np.bincount(X.indices, minlength=X.shape[1])


def best_shared_terms(task: AdaptationTask, merit: np.ndarray, n_terms: int, min_df: int) -> np.ndarray:
    """The best columns among those that both domains use, ascending.

    They are at most half of all columns, so that a small vocabulary leaves some terms to be aligned.
    """
    document_frequency = count_documents_with(task.source)
    if task.n_target:
        document_frequency = np.minimum(document_frequency, count_documents_with(task.target))
    shared = np.flatnonzero(document_frequency >= min_df)
    if len(shared) == 0 and task.n_target:
        raise ValueError(
            f"No term occurs in min_df={min_df} documents of both the source and the target, so nothing "
            "links them. Lower min_df, or give more documents."
        )
    ranked = shared[np.lexsort((-document_frequency[shared], -merit[shared]))]
    return np.sort(ranked[: min(n_terms, len(document_frequency) // 2)])


def mutual_information(X: sp.csr_array, memberships: np.ndarray, *, count_absence: bool) -> np.ndarray:
    """Between each column's presence and a grouping. memberships[i, k] is row i's weight in group k."""
    memberships = memberships / memberships.sum()
    shares = memberships.sum(axis=0)
    present = presence(X).T @ memberships
    joints = [present, np.maximum(shares - present, 0)] if count_absence else [present]
    return np.sum(
        [rel_entr(joint, joint.sum(axis=1, keepdims=True) * shares).sum(axis=1) for joint in joints], axis=0
    )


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
    n_rows, n_columns = X.shape
    size = min(X.shape)
    cure = "keep fewer terms or fewer unlabelled documents"
    if size > _MAX_SYSTEM:
        raise ValueError(
            f"The pivot predictors have {n_rows:,} rows and {n_columns:,} terms, and one of the two must be "
            f"at most {_MAX_SYSTEM:,}. To fit, {cure}."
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
    ones = np.ones(size)
    shift = mean @ mean / 2 - X @ mean
    return backend.product(X.T, solve(X.T.tocsr(), [ones, shift], [shift, ones], centred))


def leading_components(
    task: AdaptationTask, links: np.ndarray, n_components: int, scale: float
) -> np.ndarray:
    """The top left singular vectors of a (features, shared terms) matrix, as rows.

    All have one length, such that a source row's projection has on average `scale` times its L1 norm. At
    unit length they would be too small for a regularised classifier to use.
    """
    values, vectors = np.linalg.eigh(links.T @ links)
    kept = np.flatnonzero(values > _NEGLIGIBLE * values.max(initial=0))[::-1][:n_components]
    directions = links @ (vectors[:, kept] / np.sqrt(values[kept]))
    projected_norm = np.abs(task.source @ directions).sum()
    return directions.T * (scale * np.abs(task.source.data).sum() / (projected_norm or 1))


def augmented(X: sp.csr_array, components: np.ndarray) -> list[Block]:
    return [X, X @ components.T] if len(components) else [X]


def input_weights(model: LinearClassifier, components: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same model as one on the input alone, which it is because the projection is linear."""
    direct, projected = np.split(model.coef_, [components.shape[1]], axis=1)
    return direct + projected @ components, model.intercept_
