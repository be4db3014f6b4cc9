"""The representation that "auto" builds."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastsda._classifier.features import is_counts, presence, unit_rows
from fastsda._input.matrix import as_sparse, canonical
from fastsda._input.parameters import check_count
from fastsda._msda import MSDA
from fastsda._rows import Rows, is_stream, open_rows
from fastsda._utils.types import Block

_ROWS_AT_ONCE = 50_000
_OUTPUT_CELLS = 2**28  # a gigabyte, for the classifier to hold
_FEWEST_OUTPUTS = 1000


class CommonTermsMSDA(TransformerMixin, BaseEstimator):
    """The last layer of a low-rank `MSDA` over the most common terms, each row scaled to unit length.

    Rare terms are left out because, in a few thousand rows, their co-occurrences are noise; the classifier
    sees them directly. Unit rows keep long documents from taking up the leading directions.

    Parameters
    ----------
    max_features : int, default=10_000
    noise, n_layers, rank, alpha, device, n_threads, random_state, verbose
        As for `MSDA`.
    """

    def __init__(
        self,
        *,
        max_features: int = 10_000,
        noise: float = 0.9,
        n_layers: int = 3,
        rank: int | None = 256,
        alpha: float = 1e-5,
        device: str = "cpu",
        n_threads: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.max_features = max_features
        self.noise = noise
        self.n_layers = n_layers
        self.rank = rank
        self.alpha = alpha
        self.device = device
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = self._survey(X)
        self.msda_.fit(_Prepared(self, rows) if is_stream(X) else self._prepare(canonical(X)))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        self._survey(X)
        return self.msda_.fit_transform(self._prepare(canonical(X)))

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = canonical(X)
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but the representation expects {self.n_features_in_}."
            )
        return self.msda_.transform(self._prepare(X))

    def _survey(self, X: Any) -> Rows:
        check_count("max_features", self.max_features)
        rows = open_rows(X)
        counts, self.binary_ = np.zeros(rows.n_features, np.int64), True
        for block in map(as_sparse, rows.blocks(_ROWS_AT_ONCE)):
            counts += np.bincount(block.indices, minlength=rows.n_features)
            self.binary_ = self.binary_ and is_counts(block)
        self.n_features_in_ = rows.n_features
        self.columns_ = np.sort(np.argsort(-counts, kind="stable")[: self.max_features])
        settings = {name: value for name, value in self.get_params().items() if name != "max_features"}
        n_pivots = max(_FEWEST_OUTPUTS, _OUTPUT_CELLS // rows.n_rows)
        self.msda_ = MSDA(n_pivots=n_pivots, output_layers=[-1], **settings)
        return rows

    def _prepare(self, block: Block) -> Block:
        common = as_sparse(block)[:, self.columns_]
        return unit_rows(presence(common) if self.binary_ else common)


class _Prepared:
    def __init__(self, representation: CommonTermsMSDA, rows: Rows) -> None:
        self._representation, self._rows = representation, rows

    def __iter__(self) -> Iterator[Block]:
        return map(self._representation._prepare, self._rows.blocks(_ROWS_AT_ONCE))
