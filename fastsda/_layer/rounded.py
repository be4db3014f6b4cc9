"""A fitted layer whose products are in bytes, and whose result is the same on every processor.

Each column of its input lies on a grid of 128 cells, and each column of its weights has a step of its own.
"""

from dataclasses import dataclass
from typing import Self, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike

from fastsda._backends import Backend
from fastsda._backends.cpu.rounded import (
    Grid,
    RoundedRows,
    RoundedWeights,
    RowScaledWeights,
    ordered_product,
    threads_of,
)
from fastsda._input.matrix import as_dense, take_columns
from fastsda._layer.layer import FactoredWeights, Layer
from fastsda._utils.types import Array, Block

_ROWS_A_THREAD = 960  # at a time, so that their cells are still in cache when they are multiplied


@dataclass(frozen=True, eq=False)
class Rounding:
    """What `fit` measured of a layer's input, which fixes how any later row is rounded.

    A first layer has no `lows` and `highs`. Its input is unbounded, so that it stays in float32.
    A layer of low rank has `code_scales`, by which the columns between its two factors are divided.
    """

    means: np.ndarray
    lows: np.ndarray | None = None
    highs: np.ndarray | None = None
    code_scales: np.ndarray | None = None

    @property
    def uses_bytes(self) -> bool:
        return self.lows is not None or self.code_scales is not None

    def suits(self, weights: Array | FactoredWeights, *, is_first: bool) -> bool:
        """For checking a saved model, whose sizes are already known to agree."""
        if self.lows is None or self.highs is None:
            has_ranges = is_first and self.lows is self.highs
        else:
            has_ranges = not is_first and bool((self.lows <= self.highs).all())
        if isinstance(weights, FactoredWeights):
            has_scales = (
                self.code_scales is not None and self.code_scales.min() > 0 and weights.diagonal is not None
            )
        else:
            has_scales = self.code_scales is None
        is_single = all(a is None or a.dtype == np.float32 for a in (weights, *vars(self).values()))
        return has_ranges and has_scales and is_single


@dataclass(frozen=True, eq=False)
class RoundedLayer(Layer):
    """For the CPU backend, float32 and tanh."""

    rounding: Rounding

    def on(self, backend: Backend, dtype: DTypeLike | None = None) -> Self:
        return self

    def on_host(self, backend: Backend) -> Self:
        return self

    def apply(self, backend: Backend, block: Block, out: Array | None = None) -> Array:
        if not self.rounding.uses_bytes:
            weights = np.asarray(self.weights)
            return ordered_product(backend, block, weights, out, bias=self.bias, activation=self.activation)
        if out is None:
            out = np.empty((block.shape[0], self.width), np.float32)
        products, size = self._products(backend), _ROWS_A_THREAD * threads_of(backend)
        for start in range(0, len(out), size):
            rows = slice(start, start + size)
            part = block if len(out) <= size else block[rows]
            products.apply(backend, part, out[rows])
        return out

    def _products(self, backend: Backend) -> "_Products":
        """Rounding the weights takes as long as multiplying a few hundred rows, so it is done once."""
        weights, bias, products = _PREPARED.get(self.rounding, (None, None, None))
        if products is None or weights is not self.weights or bias is not self.bias:
            if isinstance(self.weights, FactoredWeights):
                products = _Factored(backend, self.weights, self.bias, self.rounding)
            else:
                products = _Square(backend, self.weights, self.bias, self.rounding)
            _PREPARED[self.rounding] = self.weights, self.bias, products
        return products


class _Square:
    """The diagonal is by far the largest weight of each column, and would leave the others few levels."""

    def __init__(self, backend: Backend, weights: Array, bias: Array, rounding: Rounding) -> None:
        assert rounding.lows is not None
        assert rounding.highs is not None
        self._grid = Grid.spanning(rounding.lows, rounding.highs)
        self._weights = RoundedWeights(backend, weights, self._grid, rounding.means, splits_diagonal=True)
        assert self._weights.diagonal is not None
        self._then = _for_cells(self._grid, self._weights.diagonal, bias + self._weights.shift)

    def apply(self, backend: Backend, block: Block | RoundedRows, out: Array) -> None:
        cells = self._grid.cells(backend, block)
        self._weights.product(backend, cells, out, x_cells=cells, squashes=True, **self._then)


class _Factored:
    """The code between the factors is centred, and its columns are scaled, before it is rounded."""

    def __init__(self, backend: Backend, weights: FactoredWeights, bias: Array, rounding: Rounding) -> None:
        assert weights.diagonal is not None
        assert rounding.code_scales is not None
        self._weights, self._code_factors = weights, 1 / rounding.code_scales
        self._grid = self._left = None
        if rounding.lows is None or rounding.highs is None:
            self._code_mean = ordered_product(backend, rounding.means[None, :], weights.left)[0]
        else:
            self._grid = Grid.spanning(rounding.lows, rounding.highs)
            self._left = RoundedWeights(backend, weights.left, self._grid, rounding.means)
            self._code_mean = self._left.shift
        right = np.multiply(weights.output_factor.T, weights.scale, order="C")
        self._right = RowScaledWeights(backend, right, backend.put(rounding.code_scales, np.float32))
        bias = bias + ordered_product(backend, self._code_mean[None, :], right)[0]
        gain = backend.put(weights.diagonal, np.float32)
        self._then = (
            {"gain": gain, "bias": bias} if self._grid is None else _for_cells(self._grid, gain, bias)
        )

    def apply(self, backend: Backend, block: Block, out: Array) -> None:
        if self._grid is None or self._left is None:
            code = ordered_product(backend, block, self._weights.left, bias=-self._code_mean)
            code *= self._code_factors
            diagonal = {"x": backend.put(as_dense(take_columns(block, self._weights.columns)), np.float32)}
        else:
            cells = self._grid.cells(backend, block)
            diagonal = {"x_cells": cells}
            code = self._left.product(backend, cells, scale=self._code_factors)
        self._right.product(backend, code, out, squashes=True, **diagonal, **self._then)


def _for_cells(grid: Grid, gain: Array, bias: Array) -> dict[str, Array]:
    """x * gain + bias, in terms of the cells of x."""
    return {"gain": gain * grid.steps, "bias": bias + gain * grid.steps * grid.origins}


_Products: TypeAlias = _Square | _Factored

#: Beside the models, so that it is never saved or copied with one.
_PREPARED: WeakKeyDictionary[Rounding, tuple[object, object, _Products | None]] = WeakKeyDictionary()
