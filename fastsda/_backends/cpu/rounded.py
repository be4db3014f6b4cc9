"""Rows and weights rounded to bytes, and their products. Only the CPU backend has these."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import numpy as np

from fastsda._backends.base import Activation, Backend
from fastsda._backends.cpu.backend import CpuBackend
from fastsda._input.matrix import as_dense
from fastsda._kernels import grid, int8, machine, sparse
from fastsda._kernels.compressed import Compressed
from fastsda._utils.types import Block, is_sparse

#: The most terms in one of a product's sums.
DEEPEST = int8.deepest


def has_fast_bytes(backend: Backend) -> bool:
    """Without OpenMP they would have one thread, where BLAS has them all."""
    return isinstance(backend, CpuBackend) and machine.has_fast_bytes() and machine.has_openmp


def threads_of(backend: Backend) -> int:
    return cast(CpuBackend, backend).n_threads


class Grid(NamedTuple):
    """For each column, 128 cells: a value x lies in the cell floor(x / step) - origin.

    Steps are powers of two, so the cells of a narrow range nest within those of a wider one. Rounding to
    the first and then to the second is therefore the same as rounding once.
    """

    steps: np.ndarray
    origins: np.ndarray

    @classmethod
    def spanning(cls, lows: np.ndarray, highs: np.ndarray) -> Self:
        """Saved models rely on this very rule."""
        lows, highs = lows.astype(np.float64), highs.astype(np.float64)
        finest = np.maximum(np.maximum(-lows, highs) * 2.0**-20, 2.0**-60)  # so that origins fit float32
        steps = np.ldexp(1.0, np.frexp(np.maximum((highs - lows) / grid.last_cell, finest))[1])
        first, last = np.floor(lows / steps), np.floor(highs / steps)
        origins = first - (grid.last_cell - (last - first)) // 2
        return cls(steps.astype(np.float32), origins.astype(np.float32))

    def middles(self, cells: np.ndarray | float) -> np.ndarray:
        """The values that a row of cells stands for, in float64."""
        return (cells + self.origins.astype(np.float64) + 0.5) * self.steps

    def cells(self, backend: Backend, block: "Block | RoundedRows") -> np.ndarray:
        if isinstance(block, RoundedRows):
            return grid.change_grid(block.cells, *block.grid, *self, n_threads=threads_of(backend))
        return grid.to_grid(backend.put(as_dense(block), np.float32), *self, n_threads=threads_of(backend))


@dataclass(frozen=True, eq=False)
class RoundedRows:
    """A block of rows, on the grid that spans its columns' lowest and highest values."""

    cells: np.ndarray
    lows: np.ndarray
    highs: np.ndarray

    @classmethod
    def of(cls, backend: Backend, block: "Block | RoundedRows") -> "RoundedRows":
        if isinstance(block, RoundedRows):
            return block
        values = backend.put(as_dense(block), np.float32)
        ranges = grid.column_ranges(values, n_threads=threads_of(backend))
        return cls(Grid.spanning(*ranges).cells(backend, values), *ranges)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.cells), len(self.lows)

    @cached_property
    def grid(self) -> Grid:
        return Grid.spanning(self.lows, self.highs)

    def __getitem__(self, rows: slice) -> "RoundedRows":
        return RoundedRows(self.cells[rows], self.lows, self.highs)


class CentredRows:
    """Rounded rows as a side of a scatter matrix."""

    def __init__(self, backend: Backend, rows: RoundedRows) -> None:
        self.rows, (n_rows, width) = rows, rows.shape
        self._sums, squares = grid.cell_sums(rows.cells, width, n_threads=threads_of(backend))
        self._steps = rows.grid.steps.astype(np.float64)
        self.mean = rows.grid.middles(self._sums / n_rows)
        self.squares = (squares - self._sums**2 / n_rows) * self._steps**2 + n_rows * self.mean**2

    def add_scatter(
        self, backend: Backend, out: np.ndarray, other: Self, left: np.ndarray, right: np.ndarray
    ) -> None:
        """out += the centred self' other + outer(left, right). Of a symmetric one, the lower triangle."""
        n_rows = self.rows.shape[0]
        centres = np.rint(other._sums / n_rows).astype(np.uint8)
        other_mean = (other._sums / n_rows - centres) * other._steps
        int8.add_scatter(
            out,
            self.rows.cells,
            other.rows.cells,
            centres,
            np.stack([self._steps, -self._sums * self._steps, left]),
            np.stack([other._steps, other_mean, right]),
            lower=other is self,
            n_threads=threads_of(backend),
        )


class RoundedWeights:
    """A matrix that multiplies the cells of a grid. Rounding errs least for rows near the inputs' `means`.

    x matrix is `product` plus `shift`, and plus x * `diagonal` if that was kept apart.
    """

    def __init__(
        self,
        backend: Backend,
        matrix: np.ndarray,
        on: Grid,
        means: np.ndarray,
        *,
        splits_diagonal: bool = False,
    ) -> None:
        matrix, centres = backend.put(matrix, np.float32), on.cells(backend, means[None, :])[0, : len(means)]
        self._weights = int8.Weights(
            matrix, on.steps, centres, skips_diagonal=splits_diagonal, n_threads=threads_of(backend)
        )
        centre = on.middles(centres).astype(np.float32)
        self.shift = ordered_product(backend, centre[None, :], matrix)[0]
        self.diagonal = matrix.diagonal().copy() if splits_diagonal else None
        if self.diagonal is not None:
            self.shift -= centre * self.diagonal

    def product(
        self, backend: Backend, cells: np.ndarray, out: np.ndarray | None = None, **then: Any
    ) -> np.ndarray:
        """`then` is what follows the product, as in `int8.product`."""
        if out is None:
            out = np.empty((len(cells), self._weights.width), np.float32)
        int8.product(cells, self._weights, out, n_threads=threads_of(backend), **then)
        return out


class RowScaledWeights:
    """A matrix that multiplies floats of any size, since each row of them is rounded with its own step."""

    def __init__(self, backend: Backend, matrix: np.ndarray, row_scales: np.ndarray) -> None:
        self._weights = int8.Weights(matrix, row_scales, n_threads=threads_of(backend))

    def product(self, backend: Backend, rows: np.ndarray, out: np.ndarray, **then: Any) -> None:
        cells, steps = grid.round_rows(rows, n_threads=threads_of(backend))
        int8.product(cells, self._weights, out, row_steps=steps, n_threads=threads_of(backend), **then)


def ordered_product(
    backend: Backend,
    a: Block,
    b: np.ndarray,
    out: np.ndarray | None = None,
    *,
    bias: np.ndarray | None = None,
    activation: Activation = Activation.IDENTITY,
) -> np.ndarray:
    """activation(a b + bias) in float32, the same to the bit in any batch and on any processor.

    Rounding to bytes would turn a difference in the last bit into one of a whole cell.
    """
    b = np.require(b, np.float32, ["C", "A"])
    out = np.empty((a.shape[0], b.shape[1]), np.float32) if out is None else out
    bias = np.zeros(b.shape[1], np.float32) if bias is None else backend.put(bias, np.float32)
    then: dict[str, Any] = {"bias": bias, "activation": activation, "n_threads": threads_of(backend)}
    if is_sparse(a):
        sparse.product(Compressed(a, np.float32), b, out, unfused=True, **then)
    else:
        sparse.ordered_product(backend.put(a, np.float32), b, out, **then)
    return out
