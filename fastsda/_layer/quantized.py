"""Quantised layers, whose products are in bytes and whose results are the same on every processor.

Each column of a layer's input becomes one of 128 codes, and each column of its weights has a step of its own.
For the sums that fit a layer, each block is quantised by itself, so that no pass need find the ranges first.
"""

from dataclasses import dataclass
from typing import Self, TypeAlias, cast
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike

from fastsda._backends import Backend
from fastsda._backends.cpu.quantized import (
    CentredRows,
    QuantizedRows,
    QuantizedWeights,
    Quantizer,
    RowScaledWeights,
    ordered_product,
    threads_of,
)
from fastsda._input.matrix import as_dense, take_columns
from fastsda._layer.layer import FactoredWeights, Layer
from fastsda._layer.statistics import Scatter
from fastsda._rows import rows_in_a_block
from fastsda._utils.types import Array, Block

_ROWS_A_THREAD = 960  # at a time, so that their codes are still in cache when they are multiplied

# A layer of low rank does so little with a block that getting fresh memory would take as long as the work.
# Blocks this much smaller come from memory that the allocator has used before.
_FACTORED_BLOCK_DIVISOR = 4


@dataclass(frozen=True, eq=False)
class QuantizationParameters:
    """What `fit` measured of a layer's input, which fixes how any later row is quantised.

    A first layer has no `lows` and `highs`. Its input is unbounded, so that it stays in float32.
    A layer of low rank has `latent_scales`, by which the columns between its two factors are divided.
    """

    means: np.ndarray
    lows: np.ndarray | None = None
    highs: np.ndarray | None = None
    latent_scales: np.ndarray | None = None

    @property
    def uses_bytes(self) -> bool:
        return self.lows is not None or self.latent_scales is not None

    def suits(self, weights: Array | FactoredWeights, *, is_first: bool) -> bool:
        """For checking a saved model, whose sizes are already known to agree."""
        if self.lows is None or self.highs is None:
            has_ranges = is_first and self.lows is self.highs
        else:
            has_ranges = not is_first and bool((self.lows <= self.highs).all())
        if isinstance(weights, FactoredWeights):
            has_scales = (
                self.latent_scales is not None
                and self.latent_scales.min() > 0
                and weights.diagonal is not None
            )
        else:
            has_scales = self.latent_scales is None
        is_single = all(a is None or a.dtype == np.float32 for a in (weights, *vars(self).values()))
        return has_ranges and has_scales and is_single


@dataclass(frozen=True, eq=False)
class QuantizedLayer(Layer):
    """For the CPU backend, float32 and tanh."""

    quantization: QuantizationParameters

    @property
    def block_rows(self) -> int:
        is_factored = isinstance(self.weights, FactoredWeights)
        return rows_in_a_block(self.width * _FACTORED_BLOCK_DIVISOR if is_factored else self.width)

    def on(self, backend: Backend, dtype: DTypeLike | None = None) -> Self:
        return self

    def on_host(self, backend: Backend) -> Self:
        return self

    def apply(self, backend: Backend, block: Block, out: Array | None = None) -> Array:
        if not self.quantization.uses_bytes:
            weights = np.asarray(self.weights)
            return ordered_product(backend, block, weights, out, bias=self.bias, activation=self.activation)
        if out is None:
            out = np.empty((block.shape[0], self.width), np.float32)
        products = self._products(backend)
        size = _ROWS_A_THREAD * threads_of(backend)
        for start in range(0, len(out), size):
            rows = slice(start, start + size)
            part = block if len(out) <= size else block[rows]
            products.apply(backend, part, out[rows])
        return out

    def _products(self, backend: Backend) -> "_Products":
        """Quantising the weights takes as long as multiplying a few hundred rows, so it is done once."""
        weights, bias, products = _PREPARED.get(self.quantization, (None, None, None))
        if products is None or weights is not self.weights or bias is not self.bias:
            if isinstance(self.weights, FactoredWeights):
                products = _Factored(backend, self.weights, self.bias, self.quantization)
            else:
                products = _Square(backend, self.weights, self.bias, self.quantization)
            _PREPARED[self.quantization] = self.weights, self.bias, products
        return products


class _Square:
    """The diagonal is by far the largest weight of each column, and would leave the others few levels."""

    def __init__(
        self, backend: Backend, weights: Array, bias: Array, quantization: QuantizationParameters
    ) -> None:
        assert quantization.lows is not None
        assert quantization.highs is not None
        self._quantizer = Quantizer.spanning(quantization.lows, quantization.highs)
        self._weights = QuantizedWeights(
            backend, weights, self._quantizer, quantization.means, splits_diagonal=True
        )
        assert self._weights.diagonal is not None
        self._then = _for_codes(self._quantizer, self._weights.diagonal, bias + self._weights.shift)

    def apply(self, backend: Backend, block: Block | QuantizedRows, out: Array) -> None:
        codes = self._quantizer.quantize(backend, block)
        self._weights.product(backend, codes, out, x_codes=codes, squashes=True, **self._then)


class _Factored:
    """The latent columns, between the two factors, are centred and scaled before they are quantised."""

    def __init__(
        self, backend: Backend, weights: FactoredWeights, bias: Array, quantization: QuantizationParameters
    ) -> None:
        assert weights.diagonal is not None
        assert quantization.latent_scales is not None
        self._weights = weights
        self._latent_factors = 1 / quantization.latent_scales
        self._quantizer = self._left = None
        if quantization.lows is None or quantization.highs is None:
            self._latent_mean = ordered_product(backend, quantization.means[None, :], weights.left)[0]
        else:
            self._quantizer = Quantizer.spanning(quantization.lows, quantization.highs)
            self._left = QuantizedWeights(backend, weights.left, self._quantizer, quantization.means)
            self._latent_mean = self._left.shift
        right = np.multiply(weights.output_factor.T, weights.scale, order="C")
        self._right = RowScaledWeights(backend, right, backend.put(quantization.latent_scales, np.float32))
        bias = bias + ordered_product(backend, self._latent_mean[None, :], right)[0]
        gain = backend.put(weights.diagonal, np.float32)
        self._then = (
            {"gain": gain, "bias": bias}
            if self._quantizer is None
            else _for_codes(self._quantizer, gain, bias)
        )

    def apply(self, backend: Backend, block: Block, out: Array) -> None:
        if self._quantizer is None or self._left is None:
            latent = ordered_product(backend, block, self._weights.left, bias=-self._latent_mean)
            latent *= self._latent_factors
            diagonal = {"x": backend.put(as_dense(take_columns(block, self._weights.columns)), np.float32)}
        else:
            codes = self._quantizer.quantize(backend, block)
            diagonal = {"x_codes": codes}
            latent = self._left.product(backend, codes, scale=self._latent_factors)
        self._right.product(backend, latent, out, squashes=True, **diagonal, **self._then)


def _for_codes(quantizer: Quantizer, gain: Array, bias: Array) -> dict[str, Array]:
    """x * gain + bias, in terms of the codes of x."""
    return {"gain": gain * quantizer.steps, "bias": bias + gain * quantizer.steps * quantizer.origins}


_Products: TypeAlias = _Square | _Factored

#: Beside the models, so that it is never saved or copied with one.
_PREPARED: WeakKeyDictionary[QuantizationParameters, tuple[object, object, _Products | None]] = (
    WeakKeyDictionary()
)


class QuantizedScatter(Scatter):
    """Also each column's range and sum of squares."""

    def __init__(self, width: int) -> None:
        super().__init__(width, np.dtype(np.float32))
        self.lows, self.highs = np.full(width, np.inf, np.float32), np.full(width, -np.inf, np.float32)
        self.squares = np.zeros(width)

    def add(self, backend: Backend, block: Block) -> None:
        centred = CentredRows(backend, QuantizedRows.of(backend, block))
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


class QuantizedScatterProduct(QuantizedScatter):
    """The centred X' P, where P is X basis after quantisation, and in `core` the lower triangle of P' P.

    Were the core taken as basis' X' P, quantisation could leave it indefinite.
    """

    def __init__(self, basis: Array) -> None:
        super().__init__(len(basis))
        self._basis = basis
        self.core = cast(QuantizedScatter, None)  # until there are rows, since copies must share no total

    def add(self, backend: Backend, block: Block) -> None:
        a = CentredRows(backend, QuantizedRows.of(backend, block))
        basis = QuantizedWeights(backend, self._basis, a.rows.quantizer, a.mean)
        projected = basis.product(backend, a.rows.codes, bias=basis.shift)
        b = CentredRows(backend, QuantizedRows.of(backend, projected))
        self._add_pair(backend, a, b)
        self._started_core()._add_pair(backend, b, b)

    def merge(self, backend: Backend, other: Self) -> None:
        super().merge(backend, other)
        if other.n_rows:
            self._started_core().merge(backend, other.core)

    def _started_core(self) -> QuantizedScatter:
        self.core = self.core or QuantizedScatter(self._basis.shape[1])
        return self.core
