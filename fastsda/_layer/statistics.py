"""The sums over rows from which layers are solved. Each follows the `Statistic` protocol."""

from typing import Self, cast

import numpy as np
from numpy.typing import DTypeLike

from fastsda._backends import Backend
from fastsda._input.matrix import as_dense, as_sparse, take_columns, value_range
from fastsda._utils.types import Array, Block, Sparse, is_sparse

# An empty total holds no array, so that it is cheap to send and belongs to no device. `add` replaces these.
_NOTHING = cast(Array, 0.0)
_NO_MATRIX = cast(Array, None)


class ColumnStatistics:
    """A first look at the input, on the host: the range, and each column's count, sum and squares."""

    width = 1

    def __init__(self, n_features: int) -> None:
        self.n_rows = 0
        self.counts = np.zeros(n_features, np.int64)
        self.sums, self.squares = np.zeros((2, n_features))
        self.low = self.high = 0.0

    def add(self, backend: Backend, block: Block) -> None:
        self.n_rows += block.shape[0]
        if is_sparse(block):
            counts = np.bincount(block.indices, minlength=block.shape[1])
            sums, squares = _sparse_column_sums(block)
        else:
            counts = np.count_nonzero(block, axis=0)
            sums = block.sum(axis=0, dtype=np.float64)
            squares = np.einsum("ij,ij->j", block, block, dtype=np.float64)
        self.counts = self.counts + counts
        self.sums = self.sums + sums
        self.squares = self.squares + squares
        low, high = value_range(block)
        self.low, self.high = min(self.low, low), max(self.high, high)

    def merge(self, backend: Backend, other: Self) -> None:
        self.n_rows += other.n_rows
        self.counts = self.counts + other.counts
        self.sums = self.sums + other.sums
        self.squares = self.squares + other.squares
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)


class Scatter:
    """The means of some columns, and their centred scatter with themselves or with `targets`.

    Each block is centred on its own mean, and a rank-one term makes up for the difference between means
    (Chan, Golub and LeVeque's update), so float32 never has to subtract two large sums. Without targets,
    only the lower triangle is valid.
    """

    def __init__(
        self,
        width: int,
        dtype: DTypeLike,
        columns: np.ndarray | None = None,
        targets: np.ndarray | None = None,
    ) -> None:
        self.width = width if targets is None else max(width, len(targets))
        self._dtype = dtype
        self._columns = columns
        self._targets = targets
        self.n_rows = 0
        self.mean: Array = _NOTHING
        self._target_mean: Array = _NOTHING
        self.matrix: Array = _NO_MATRIX

    def add(self, backend: Backend, block: Block) -> None:
        xp = backend.xp
        a = backend.put(take_columns(block, self._columns), self._dtype)
        b = a if self._targets is None else backend.put(block[:, self._targets], self._dtype)
        n = a.shape[0]
        a_mean = column_sums(backend, a)[0] / n
        b_mean = a_mean if b is a else column_sums(backend, b)[0] / n
        a_shift, b_shift = self._move_means(backend, n, a_mean, b_mean)
        if is_sparse(a):
            left, right = xp.stack([-n * a_mean, a_shift]), xp.stack([b_mean, b_shift])
            backend.add_scatter(self.matrix, a, None if b is a else as_sparse(b), left, right)
        elif b is a:
            backend.add_gram(self.matrix, _centred(backend, a, a_mean, a_shift))
        else:
            centred_a = _centred(backend, a, a_mean, a_shift)
            centred_b = _centred(backend, as_dense(b), b_mean, b_shift)
            backend.add_product(self.matrix, centred_a.T, centred_b)

    def merge(self, backend: Backend, other: Self) -> None:
        if other.n_rows:
            shifts = self._move_means(backend, other.n_rows, other.mean, other._target_mean)
            a_shift, b_shift = (shift.astype(self._dtype) for shift in shifts)
            self.matrix += other.matrix
            backend.add_product(self.matrix, a_shift[:, None], b_shift[None, :])

    def _move_means(self, backend: Backend, n: int, mean: Array, target_mean: Array) -> tuple[Array, Array]:
        """Count n more rows, and return the two vectors whose outer product the scatter gains by it."""
        if self.matrix is None:
            self.matrix = backend.xp.zeros((len(mean), len(target_mean)), self._dtype)
        gap = mean - self.mean
        target_gap = target_mean - self._target_mean
        share = n / (self.n_rows + n)
        weight = (self.n_rows * share) ** 0.5
        self.mean = self.mean + share * gap
        self._target_mean = self._target_mean + share * target_gap
        self.n_rows += n
        return weight * gap, weight * target_gap


class ScatterProduct:
    """X[:, targets]' (X[:, columns] basis + offset), which never forms a scatter matrix.

    With `moments`, each column's sum and sum of squares as well.
    """

    def __init__(
        self,
        basis: Array,
        offset: Array | None = None,
        columns: np.ndarray | None = None,
        targets: np.ndarray | None = None,
        *,
        moments: bool = False,
    ) -> None:
        self._basis = basis
        self._offset = offset
        self._columns = columns
        self._targets = targets
        self._moments = moments
        self.width = basis.shape[1]
        self.matrix: Array = _NO_MATRIX
        self.sums: Array = _NOTHING
        self.squares: Array = _NOTHING

    def add(self, backend: Backend, block: Block) -> None:
        block = backend.put(block, self._basis.dtype)
        inputs = backend.put(take_columns(block, self._columns), self._basis.dtype)
        targets = backend.put(take_columns(block, self._targets), self._basis.dtype)
        projected = backend.product(inputs, self._basis, bias=self._offset)
        if self.matrix is None:
            self.matrix = backend.product(targets.T, projected)
        else:
            backend.add_product(self.matrix, targets.T, projected)
        if self._moments:
            sums, squares = column_sums(backend, block)
            self.sums, self.squares = self.sums + sums, self.squares + squares

    def merge(self, backend: Backend, other: Self) -> None:
        if other.matrix is not None:
            self.matrix = other.matrix + (0 if self.matrix is None else self.matrix)
            self.sums, self.squares = self.sums + other.sums, self.squares + other.squares


class RowCollector:
    """The rows themselves, on the host and in no particular order, for when they are few."""

    width = 1

    def __init__(self) -> None:
        self.blocks: list[Block] = []

    def add(self, backend: Backend, block: Block) -> None:
        # A stream may refill the block's memory.
        kept = block.copy() if is_sparse(block) or isinstance(block, np.ndarray) else backend.get(block)
        self.blocks = [*self.blocks, kept]

    def merge(self, backend: Backend, other: Self) -> None:
        self.blocks = self.blocks + other.blocks


def column_sums(backend: Backend, block: Block) -> tuple[Array, Array]:
    """Each column's sum and sum of squares, in float64. SciPy's own sums are only as good as the dtype."""
    width = block.shape[1]
    if is_sparse(block):
        sums, squares = _sparse_column_sums(block)
        return backend.put(sums, np.float64), backend.put(squares, np.float64)
    sums, squares = backend.xp.zeros(width), backend.xp.zeros(width)
    backend.add_column_sums(sums, squares, block)
    return sums, squares


def _sparse_column_sums(block: Sparse) -> tuple[np.ndarray, np.ndarray]:
    values = block.data.astype(np.float64)
    width = block.shape[1]
    with np.errstate(over="ignore"):  # values that large are refused by their range
        return np.bincount(block.indices, values, width), np.bincount(block.indices, values * values, width)


def _centred(backend: Backend, block: Array, mean: Array, last_row: Array) -> Array:
    centred = backend.xp.empty((len(block) + 1, block.shape[1]), block.dtype)
    backend.subtract_row(block, mean.astype(block.dtype), centred[:-1])
    centred[-1] = last_row
    return centred


def choose_pivots(counts: np.ndarray, n_pivots: int, block_size: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """The pivots and the blocks, as ascending column indices, from how many rows hold each column.

    In the pivot form of Chen et al. 2012, blocks of features each rebuild only the most common ones.
    Features are dealt to the blocks like cards, most common first. Every block then has its share of
    common and rare ones, as a random split has on average, and the result needs no seed.
    """
    by_frequency = np.argsort(-counts, kind="stable")
    n_blocks = -(-len(counts) // int(block_size))
    return np.sort(by_frequency[:n_pivots]), [np.sort(by_frequency[k::n_blocks]) for k in range(n_blocks)]
