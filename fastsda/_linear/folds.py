"""Validation folds that keep repeated rows together. A repeat on both sides inflates the score."""

from collections.abc import Hashable, Iterable

import numpy as np

from fastsda._utils.types import Documents, is_sparse

_N_FOLDS = 5


def duplicate_groups(X: Documents) -> np.ndarray:
    """A number for each text or row of a canonical matrix, shared by equal ones."""
    keys: Iterable[Hashable]
    if isinstance(X, list):
        keys = (document if isinstance(document, str) else frozenset(document.items()) for document in X)
    elif is_sparse(X):
        spans = map(slice, X.indptr[:-1], X.indptr[1:])
        keys = (hash((X.indices[span].tobytes(), X.data[span].tobytes())) for span in spans)
    else:
        keys = (hash(row.tobytes()) for row in X)
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def assign_folds(labels: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """Each row's fold. Groups are shuffled, sorted by class and dealt out, so the folds are stratified."""
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(first_rows))
    order = order[np.argsort(labels[first_rows[order]], kind="stable")]
    folds = np.empty(len(order), np.intp)
    folds[order] = np.arange(len(order)) % _N_FOLDS
    return folds[group_of_row]
