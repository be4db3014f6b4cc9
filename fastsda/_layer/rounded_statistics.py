"""The sums of `statistics` for a layer's dense output, taken in bytes.

Each block is rounded to a grid of its own, so no pass is needed to find the columns' ranges first.
"""

from typing import Self, cast

import numpy as np

from fastsda._backends import Backend
from fastsda._backends.cpu.rounded import CentredRows, RoundedRows, RoundedWeights
from fastsda._layer.statistics import Scatter
from fastsda._utils.types import Array, Block


class RoundedScatter(Scatter):
    """Also each column's range and sum of squares."""

    def __init__(self, width: int) -> None:
        super().__init__(width, np.dtype(np.float32))
        self.lows, self.highs = np.full(width, np.inf, np.float32), np.full(width, -np.inf, np.float32)
        self.squares = np.zeros(width)

    def add(self, backend: Backend, block: Block) -> None:
        centred = CentredRows(backend, RoundedRows.of(backend, block))
        self._add_pair(backend, centred, centred)

    def merge(self, backend: Backend, other: Self) -> None:
        super().merge(backend, other)
        self._widen(other.lows, other.highs, other.squares)

    def _add_pair(self, backend: Backend, a: CentredRows, b: CentredRows) -> None:
        shifts = self._move_means(backend, a.rows.shape[0], a.mean, b.mean)
        a.add_scatter(backend, self.matrix, b, *shifts)
        self._widen(a.rows.lows, a.rows.highs, a.squares)

    def _widen(self, lows: Array, highs: Array, squares: Array) -> None:
        self.lows, self.highs = np.minimum(self.lows, lows), np.maximum(self.highs, highs)
        self.squares = self.squares + squares


class RoundedProjection(RoundedScatter):
    """The centred X' P, where P is X basis after rounding, and in `core` the lower triangle of P' P.

    Were the core taken as basis' X' P, the rounding could leave it indefinite.
    """

    def __init__(self, basis: Array) -> None:
        super().__init__(len(basis))
        self._basis = basis
        self.core = cast(RoundedScatter, None)  # until there are rows, since copies must share no total

    def add(self, backend: Backend, block: Block) -> None:
        a = CentredRows(backend, RoundedRows.of(backend, block))
        basis = RoundedWeights(backend, self._basis, a.rows.grid, a.mean)
        projected = basis.product(backend, a.rows.cells, bias=basis.shift)
        b = CentredRows(backend, RoundedRows.of(backend, projected))
        self._add_pair(backend, a, b)
        self._started_core()._add_pair(backend, b, b)

    def merge(self, backend: Backend, other: Self) -> None:
        super().merge(backend, other)
        if other.n_rows:
            self._started_core().merge(backend, other.core)

    def _started_core(self) -> RoundedScatter:
        self.core = self.core or RoundedScatter(self._basis.shape[1])
        return self.core
