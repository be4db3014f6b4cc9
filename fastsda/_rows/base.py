"""What every source of rows offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from fastsda._backends import Backend
from fastsda._input.matrix import stack_rows
from fastsda._rows.protocols import Statistic, Step, Transform
from fastsda._utils.memory import Need, require_memory
from fastsda._utils.types import Block, MatrixLike

#: Large enough for BLAS to reach its peak, small enough that a few blocks are no burden.
BLOCK_CELLS = 2**25

S = TypeVar("S", bound=Statistic)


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
        self._source, self._backend, self._step = source, backend, step
        self.n_features = step.width

    @property
    def n_rows(self) -> int:
        return self._source.n_rows

    def blocks(self, size: int) -> Iterator[Block]:
        room = None
        for block in self._source.blocks(min(size, rows_in_a_block(self.n_features))):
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
