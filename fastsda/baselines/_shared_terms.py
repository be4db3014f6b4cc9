"""Statistics by which SCL and SFA choose the terms that bridge two domains."""

import numpy as np
import scipy.sparse as sp
from scipy.special import rel_entr

from fastsda._classifier.features import presence
from fastsda.baselines._base import Task


def count_holders(X: sp.csr_array) -> np.ndarray:
    """How many rows hold each column."""
    return np.bincount(X.indices, minlength=X.shape[1])


def best_shared_terms(task: Task, merit: np.ndarray, n_terms: int, min_df: int) -> np.ndarray:
    """The best columns among those that both domains use, ascending.

    They are at most half of all columns, so that a small vocabulary leaves some terms to be aligned.
    """
    holders = count_holders(task.source)
    if task.n_target:
        holders = np.minimum(holders, count_holders(task.target))
    shared = np.flatnonzero(holders >= min_df)
    if len(shared) == 0 and task.n_target:
        raise ValueError(
            f"No term occurs in min_df={min_df} documents of both the source and the target, so nothing "
            "links them. Lower min_df, or give more documents."
        )
    ranked = shared[np.lexsort((-holders[shared], -merit[shared]))]
    return np.sort(ranked[: min(n_terms, len(holders) // 2)])


def mutual_information(X: sp.csr_array, memberships: np.ndarray, *, count_absence: bool) -> np.ndarray:
    """Between each column's presence and a grouping. memberships[i, k] is row i's weight in group k."""
    memberships = memberships / memberships.sum()
    shares, present = memberships.sum(axis=0), presence(X).T @ memberships
    joints = [present, np.maximum(shares - present, 0)] if count_absence else [present]
    return np.sum(
        [rel_entr(joint, joint.sum(axis=1, keepdims=True) * shares).sum(axis=1) for joint in joints], axis=0
    )
