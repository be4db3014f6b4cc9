"""Cross-validation. Its folds keep repeated rows together, which on both sides would inflate the score."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from fastsda._kernels.texts import Texts
from fastsda._model import Link
from fastsda._utils.types import Documents, Sparse, is_sparse

MIN_SKILL = 0.15  # of the way from chance to perfect

MAX_VALIDATION_ROWS = 20_000  # the best C hardly depends on the number of rows

_N_FOLDS = 5
_N_SIGNATURES = 8
_MIN_SIMILARITY = 0.7  # of near copies: the cosine of their terms, weighted by rarity


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Some rows' scores by models that did not see them."""

    link: Link
    scores: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    #: The classes given, where they are not those that the scores favour.
    decisions: np.ndarray | None = None

    #: Which rows these are, where they are only a sample.
    rows: np.ndarray | None = None

    #: What was taken out of the intercepts, for the model's leaning to common classes on rows that are new.
    bias: np.ndarray | float = 0.0

    @cached_property
    def accuracy(self) -> float:
        """The link's metric."""
        if self.decisions is not None:
            return self.link.metric(self.decisions, self.labels, self.weights)
        return self.link.best_metric(self.scores, self.labels, self.weights)

    @property
    def standard_error(self) -> float:
        """Of the accuracy."""
        variance = self.accuracy * (1 - self.accuracy)
        return float(np.sqrt(max(variance, 0)) * np.linalg.norm(self.weights) / self.weights.sum())

    @property
    def chance(self) -> float:
        return self.link.chance(self.labels, self.weights)

    @property
    def is_near_chance(self) -> bool:
        gain = self.accuracy - self.chance
        return gain < MIN_SKILL * (1 - self.chance) or gain <= 2 * self.standard_error

    def fit_scaling(self) -> tuple[Any, np.ndarray]:
        """The inverse temperature and the offsets that make logits of the scores."""
        return self.link.fit_scaling(self.scores, self.labels, self.weights)

    def scaled(self, inverse_temperature: Any, offsets: np.ndarray) -> Self:
        return replace(self, scores=inverse_temperature * self.scores + offsets)


def validation_rows(n_rows: int) -> np.ndarray:
    """All of them, or else a sample."""
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:MAX_VALIDATION_ROWS])


def duplicate_groups(X: Documents) -> np.ndarray:
    """A number for each text or row of a canonical matrix, shared by equal ones."""
    keys: Iterable[Hashable]
    if isinstance(X, list | Texts):
        keys = (
            hash(document if isinstance(document, str) else frozenset(document.items())) for document in X
        )
    elif is_sparse(X):
        spans = map(slice, X.indptr[:-1], X.indptr[1:])
        keys = (hash((X.indices[span].tobytes(), X.data[span].tobytes())) for span in spans)
    else:
        keys = (hash(row.tobytes()) for row in X)
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def near_copy_groups(X: Sparse, groups: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """Join the groups of bags of words that hold nearly the same terms, in time that grows as the rows do.

    A row's signature is its first term in a random order that favours rare ones, so near copies share most
    signatures. Sorting by signatures makes neighbours of them, and only neighbours are compared.
    Only `rows` are looked at, if they are given.
    """
    rows = np.arange(len(groups)) if rows is None else rows
    rows = rows[np.unique(groups[rows], return_index=True)[1]]
    rows = rows[np.diff(X.indptr)[rows] > 0]
    X = X[rows]
    frequencies = np.bincount(X.indices, minlength=X.shape[1])
    rng = np.random.default_rng(0)
    rarities = np.log1p(len(rows) / np.maximum(frequencies, 1))
    weighted = sp.csr_array((rarities[X.indices], X.indices, X.indptr), X.shape)
    lengths = np.sqrt(weighted.power(2).sum(axis=1))
    ranks = np.where(frequencies > 1, frequencies, np.inf).astype(np.float32)  # a term of one row links none
    keys = (ranks * (1 - rng.random(len(ranks), np.float32)) for _ in range(_N_SIGNATURES))
    signatures = np.array([np.minimum.reduceat(key[X.indices], X.indptr[:-1]) for key in keys])

    orders = [np.lexsort(np.roll(signatures, turn, axis=0)) for turn in range(_N_SIGNATURES)]
    pairs = np.hstack([np.sort([order[:-1], order[1:]], axis=0) for order in orders])
    is_likely = np.count_nonzero(signatures[:, pairs[0]] == signatures[:, pairs[1]], axis=0) > 1
    first, second = np.unique(pairs[:, is_likely], axis=1)
    products = (weighted[first] * weighted[second]).sum(axis=1)
    is_near = products > _MIN_SIMILARITY * lengths[first] * lengths[second]
    ends = groups[rows[first[is_near]]], groups[rows[second[is_near]]]
    links = sp.coo_array((np.ones(len(ends[0])), ends), (groups.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][groups]


def assign_folds(labels: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """Each row's fold. Groups are shuffled, sorted by class and dealt out, so the folds are stratified."""
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(first_rows))
    order = order[np.argsort(labels[first_rows[order]], kind="stable")]
    folds = np.empty(len(order), np.intp)
    folds[order] = np.arange(len(order)) % _N_FOLDS
    return folds[group_of_row]
