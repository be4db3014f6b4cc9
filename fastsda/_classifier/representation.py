"""The representations that "auto" builds, both over the commonest terms."""

from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastsda._backends import get_backend
from fastsda._classifier.features import is_counts, presence, unit_rows
from fastsda._input.matrix import as_sparse, canonical
from fastsda._input.parameters import check_count, check_number, draw_seed, is_auto
from fastsda._msda import MSDA
from fastsda._msda.folded import N_PASSES, LinearizedMSDA
from fastsda._rows import MatrixRows, Rows, is_stream, open_rows
from fastsda._utils.memory import Need, require_memory
from fastsda._utils.progress import progress_bar
from fastsda._utils.types import Block, MatrixLike, RandomStateLike, RowsLike, Sparse

_ROWS_AT_ONCE = 50_000
_MAX_OUTPUT_CELLS = 2**28  # a gigabyte, for the classifier to hold
_MIN_OUTPUTS = 1000


class CommonTerms(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Sees a row as its commonest terms, scaled to unit length.

    Rare terms are left out because, in a few thousand rows, their co-occurrences are noise; the classifier
    sees them directly. Unit rows keep long documents from taking up the leading directions.
    """

    max_features: int

    def _choose_columns(self, X: RowsLike) -> Rows:
        check_count("max_features", self.max_features)
        rows = open_rows(X)
        counts = np.zeros(rows.n_features, np.int64)
        self.binary_ = True
        for block in map(as_sparse, rows.blocks(_ROWS_AT_ONCE)):
            counts += np.bincount(block.indices, minlength=rows.n_features)
            self.binary_ = self.binary_ and is_counts(block)
        self.n_features_in_ = rows.n_features
        self.columns_ = np.sort(np.argsort(-counts, kind="stable")[: self.max_features])
        return rows

    def _read(self, X: MatrixLike) -> Sparse:
        check_is_fitted(self)
        block = canonical(X)
        if block.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {block.shape[1]} features, but the representation expects {self.n_features_in_}."
            )
        return self._prepare(block)

    def _prepare(self, block: Block) -> Sparse:
        common = as_sparse(block)[:, self.columns_]
        return unit_rows(presence(common) if self.binary_ else common)


class FoldedMSDA(CommonTerms):
    """mSDA without its squashing, cut to a few directions. A row's code is a sum of its terms' vectors.

    Parameters
    ----------
    max_features : int, default=5000
        How many of the commonest terms get a vector.
    rank : int, default=64
        The length of the vectors.
    noise, n_layers, alpha, device, n_threads, random_state, verbose
        As for `MSDA`.

    Attributes
    ----------
    columns_ : ndarray
        The columns that have a vector.
    vectors_ : ndarray of shape (len(columns_), rank)
    mean_ : ndarray of shape (rank,)
        What is taken from each sum. A row with none of the terms gets a code of zeros.
    """

    def __init__(
        self,
        *,
        max_features: int = 5000,
        noise: float = 0.6,
        n_layers: int = 1,
        rank: int = 64,
        alpha: float = 1e-5,
        device: str = "cpu",
        n_threads: int | None = None,
        random_state: RandomStateLike = None,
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

    def fit(self, X: RowsLike, y: object = None) -> Self:
        self._fit(X)
        return self

    def fit_transform(self, X: MatrixLike, y: object = None) -> np.ndarray:
        return self._code(self._fit(X))

    def transform(self, X: MatrixLike) -> np.ndarray:
        return self._code(self._read(X))

    def _fit(self, X: Any) -> Any:
        """Returns the prepared rows."""
        check_number("noise", self.noise, below=1)
        check_number("alpha", self.alpha)
        check_count("n_layers", self.n_layers)
        check_count("rank", self.rank)
        backend = get_backend(self.device, self.n_threads)
        seed = draw_seed(self.random_state)
        rows = self._choose_columns(X)
        n_terms = len(self.columns_)
        purpose = f"the vectors of {n_terms:,} terms"
        require_memory(Need(80 * n_terms * min(self.rank, n_terms), purpose, "lower rank or max_features"))

        prepared: Any = _Prepared(self, rows) if is_stream(X) else self._prepare(canonical(X))
        common = open_rows(prepared) if is_stream(X) else MatrixRows(prepared)
        linearized = LinearizedMSDA(backend, self.noise, self.n_layers, self.rank, self.alpha)
        with backend.active(), progress_bar(self.verbose, "mSDA", N_PASSES) as bar:
            self.vectors_, self.mean_ = linearized.fit(common, seed, bar.update)
        return prepared

    def _code(self, rows: Sparse) -> np.ndarray:
        backend = get_backend("cpu", self.n_threads)  # quicker than the trip to a GPU
        with backend.active():
            code = backend.product(rows, backend.put(self.vectors_, np.float32), bias=-self.mean_)
        code[np.diff(rows.indptr) == 0] = 0
        return code


class CommonTermsMSDA(CommonTerms):
    """The last layer of a low-rank `MSDA`, squashed as in the paper.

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
        random_state: RandomStateLike = None,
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

    def fit(self, X: Any, y: object = None) -> Self:
        rows = self._start(X)
        self.msda_.fit(_Prepared(self, rows) if is_stream(X) else self._prepare(canonical(X)))
        return self

    def fit_transform(self, X: MatrixLike, y: object = None) -> np.ndarray:
        self._start(X)
        return self.msda_.fit_transform(self._prepare(canonical(X)))

    def transform(self, X: MatrixLike) -> np.ndarray:
        rows = self._read(X)
        return self.msda_.transform(rows)

    def _start(self, X: RowsLike) -> Rows:
        rows = self._choose_columns(X)
        settings = {name: value for name, value in self.get_params().items() if name != "max_features"}
        n_pivots = max(_MIN_OUTPUTS, _MAX_OUTPUT_CELLS // rows.n_rows)
        self.msda_ = MSDA(n_pivots=n_pivots, output_layers=[-1], **settings)
        return rows


class AutoRepresentation(BaseEstimator):
    """What `representation="auto"` builds, with some of its settings changed.

    Which of the two it builds depends on the data, so `set_params` cannot build it yet. A setting left at
    "auto" takes that representation's default or, from `device` on, the classifier's value.
    """

    def __init__(
        self,
        *,
        max_features: int | Literal["auto"] = "auto",
        noise: float | Literal["auto"] = "auto",
        n_layers: int | Literal["auto"] = "auto",
        rank: int | Literal["auto"] | None = "auto",
        alpha: float | Literal["auto"] = "auto",
        device: str = "auto",
        n_threads: int | Literal["auto"] | None = "auto",
        random_state: RandomStateLike | Literal["auto"] = "auto",
        verbose: bool | Literal["auto"] = "auto",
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

    def build(self, *, folded: bool, **inherited: Any) -> CommonTerms:
        settings = inherited | {
            name: value for name, value in self.get_params().items() if not is_auto(value)
        }
        return FoldedMSDA(**settings) if folded and self.rank is not None else CommonTermsMSDA(**settings)


class _Prepared:
    def __init__(self, representation: CommonTerms, rows: Rows) -> None:
        self._representation = representation
        self._rows = rows

    def __iter__(self) -> Iterator[Block]:
        return map(self._representation._prepare, self._rows.blocks(_ROWS_AT_ONCE))
