"""What every source of rows offers and needs to know of what is done to it, and the rows of a matrix."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Protocol, Self, TypeVar

import numpy as np

from fastsda._backends import Backend
from fastsda._input.matrix import SPARSE_DENSITY, as_dense, stack_rows
from fastsda._utils.memory import Need, require_memory
from fastsda._utils.types import Array, Block, MatrixLike, is_sparse

#: Large enough for BLAS to reach its peak, small enough that a few blocks are no burden.
BLOCK_CELLS = 2**25


class Statistic(Protocol):
    """A sum over rows. An empty one is cheap to send, and its shallow copies share no total."""

    #: The width of the widest dense block that `add` makes from a sparse one.
    width: int

    def add(self, backend: Backend, block: Block) -> None: ...

    def merge(self, backend: Backend, other: Self) -> None:
        """Add the rows that another has seen, leaving that one as it is."""


S = TypeVar("S", bound=Statistic)


class Step(Protocol):
    """A function of each row, whose dense result stays on the device."""

    @property
    def width(self) -> int: ...

    @property
    def block_rows(self) -> int:
        """The most rows to take at a time."""

    def on(self, backend: Backend) -> Self:
        """This step in the backend's memory."""

    def on_host(self, backend: Backend) -> Self: ...

    def apply(self, backend: Backend, block: Block, out: Array | None = None) -> Array: ...


class Transform(Protocol):
    """A function of each row, whose result goes to the user."""

    @property
    def backend(self) -> Backend: ...

    @property
    def dtype(self) -> np.dtype: ...

    @property
    def sparse(self) -> bool: ...

    @property
    def width(self) -> int: ...

    @property
    def widest(self) -> int:
        """The width of the widest dense block that a call makes."""

    def __call__(self, block: Block, out: np.ndarray | None = None) -> Block: ...


def rows_in_a_block(width: int) -> int:
    return max(1, BLOCK_CELLS // width)


def output_need(n_rows: int, width: int, dtype: np.dtype) -> Need:
    return Need(
        n_rows * width * dtype.itemsize,
        f"the output of {n_rows:,} rows by {width:,} columns",
        "list fewer output_layers, or call fit and then transform fewer rows at a time",
    )


class Rows(ABC):
    """Rows that can be read any number of times, always in the same order."""

    n_features: int

    #: A stream's first block, which carries the column names if there are any.
    example: MatrixLike | None = None

    #: Whether `collect` only describes a computation.
    is_lazy = False

    @property
    @abstractmethod
    def n_rows(self) -> int: ...

    @abstractmethod
    def blocks(self, size: int) -> Iterator[Block]:
        """Blocks of at most `size` rows, and of a bounded number of bytes."""

    def shuffled(self, size: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, Block]]:
        """Row numbers and rows, `size` at a time, as well mixed as the source allows."""
        first = 0
        for block in self.blocks(size * max(1, 2**16 // size)):
            order = rng.permutation(block.shape[0])
            for start in range(0, len(order), size):
                yield first + order[start : start + size], block[order[start : start + size]]
            first += len(order)

    def reduce(self, backend: Backend, statistic: S) -> S:
        """Add every row to an empty statistic. Use the one returned."""
        for block in self.blocks(rows_in_a_block(statistic.width)):
            statistic.add(backend, block)
        return statistic

    def through(self, backend: Backend, step: Step) -> "Rows":
        """The step's output, computed anew on each pass. A block may overwrite the one before it."""
        return _StepRows(self, backend, step)

    def collect(self, transform: Transform) -> Any:
        """The whole output of a transform: a block or, from lazy rows, a Dask array."""
        blocks = self.blocks(rows_in_a_block(transform.widest))
        if transform.sparse:
            return stack_rows([transform(block) for block in blocks])
        require_memory(output_need(self.n_rows, transform.width, transform.dtype))
        out = transform.backend.host_output((self.n_rows, transform.width), transform.dtype)
        for rows, block in numbered(blocks):
            transform(block, out[rows])
        return out


class _StepRows(Rows):
    def __init__(self, source: Rows, backend: Backend, step: Step) -> None:
        self._source = source
        self._backend = backend
        self._step = step
        self.n_features = step.width

    @property
    def n_rows(self) -> int:
        return self._source.n_rows

    def blocks(self, size: int) -> Iterator[Block]:
        room = None
        for block in self._source.blocks(min(size, self._step.block_rows)):
            if room is not None and len(room) >= block.shape[0]:  # fresh memory is slow
                yield self._step.apply(self._backend, block, room[: block.shape[0]])
            else:
                room = self._step.apply(self._backend, block)
                yield room


def numbered(blocks: Iterator[Block]) -> Iterator[tuple[slice, Block]]:
    """Each block with its place among the rows."""
    start = 0
    for block in blocks:
        yield slice(start, start + block.shape[0]), block
        start += block.shape[0]


class MatrixRows(Rows):
    def __init__(self, matrix: Block) -> None:
        self._matrix = matrix
        self.n_features = matrix.shape[1]

    @property
    def n_rows(self) -> int:
        return self._matrix.shape[0]

    def blocks(self, size: int) -> Iterator[Block]:
        matrix = self._matrix
        stays_sparse = False
        fullest = self.n_features
        if is_sparse(matrix) and matrix.nnz < SPARSE_DENSITY * self.n_rows * self.n_features:
            # A sparse entry costs about four times a dense one, once it has been listed by column too.
            stays_sparse = True
            fullest = 4 * int(np.diff(matrix.indptr).max()) + 1
        size = min(size, rows_in_a_block(fullest))
        for start in range(0, self.n_rows, size):
            block = matrix if size >= self.n_rows else matrix[start : start + size]
            yield block if stays_sparse else as_dense(block)

    def shuffled(self, size: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, Block]]:
        order = rng.permutation(self.n_rows)
        for start in range(0, self.n_rows, size):
            yield order[start : start + size], self._matrix[order[start : start + size]]
