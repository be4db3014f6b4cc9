"""Rows and weights quantised to bytes, and their products. Only the CPU backend has these."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import numpy as np

from fastsda._backends.base import Activation, Backend
from fastsda._backends.cpu.backend import CpuBackend
from fastsda._input.matrix import as_dense
from fastsda._kernels import int8, machine, quantization, sparse
from fastsda._kernels.arrays import Compressed
from fastsda._utils.types import Block, is_sparse

#: The most terms in one of a product's sums.
MAX_DEPTH = int8.max_depth


def has_fast_bytes(backend: Backend) -> bool:
    return isinstance(backend, CpuBackend) and machine.has_fast_bytes()


def threads_of(backend: Backend) -> int:
    return cast(CpuBackend, backend).n_threads


class Quantizer(NamedTuple):
    """Uniform quantisation to 128 codes for each column: a value x has the code floor(x / step) - origin.

    Steps are powers of two, so the codes of a narrow range nest within those of a wider one. Quantising by
    the first and then by the second is therefore the same as quantising once.
    """

    steps: np.ndarray
    origins: np.ndarray

    @classmethod
    def spanning(cls, lows: np.ndarray, highs: np.ndarray) -> Self:
        """Saved models rely on this very rule."""
        lows, highs = lows.astype(np.float64), highs.astype(np.float64)
        finest = np.maximum(np.maximum(-lows, highs) * 2.0**-20, 2.0**-60)  # so that origins fit float32
        steps = np.ldexp(1.0, np.frexp(np.maximum((highs - lows) / quantization.max_code, finest))[1])
        first, last = np.floor(lows / steps), np.floor(highs / steps)
        origins = first - (quantization.max_code - (last - first)) // 2
        return cls(steps.astype(np.float32), origins.astype(np.float32))

    def dequantize(self, codes: np.ndarray | float) -> np.ndarray:
        """The values that a row of codes stands for, in float64."""
        return (codes + self.origins.astype(np.float64) + 0.5) * self.steps

    def quantize(self, backend: Backend, block: "Block | QuantizedRows") -> np.ndarray:
        if isinstance(block, QuantizedRows):
            return quantization.requantize(
                block.codes, *block.quantizer, *self, n_threads=threads_of(backend)
            )
        return quantization.quantize(
            backend.put(as_dense(block), np.float32), *self, n_threads=threads_of(backend)
        )


@dataclass(frozen=True, eq=False)
class QuantizedRows:
    """A block of rows, quantised to span its columns' lowest and highest values."""

    codes: np.ndarray
    lows: np.ndarray
    highs: np.ndarray

    @classmethod
    def of(cls, backend: Backend, block: "Block | QuantizedRows") -> "QuantizedRows":
        if isinstance(block, QuantizedRows):
            return block
        values = backend.put(as_dense(block), np.float32)
        ranges = quantization.column_ranges(values, n_threads=threads_of(backend))
        return cls(Quantizer.spanning(*ranges).quantize(backend, values), *ranges)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), len(self.lows)

    @cached_property
    def quantizer(self) -> Quantizer:
        return Quantizer.spanning(self.lows, self.highs)

    def __getitem__(self, rows: slice) -> "QuantizedRows":
        return QuantizedRows(self.codes[rows], self.lows, self.highs)


class CentredRows:
    """Quantised rows as a side of a scatter matrix."""

    def __init__(self, backend: Backend, rows: QuantizedRows) -> None:
        self.rows = rows
        n_rows, width = rows.shape
        self._sums, squares = quantization.code_sums(rows.codes, width, n_threads=threads_of(backend))
        self._steps = rows.quantizer.steps.astype(np.float64)
        self.mean = rows.quantizer.dequantize(self._sums / n_rows)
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
            self.rows.codes,
            other.rows.codes,
            centres,
            np.stack([self._steps, -self._sums * self._steps, left]),
            np.stack([other._steps, other_mean, right]),
            lower=other is self,
            n_threads=threads_of(backend),
        )


class QuantizedWeights:
    """A matrix that multiplies a quantiser's codes. It errs least for rows near the inputs' `means`.

    x matrix is `product` plus `shift`, and plus x * `diagonal` if that was kept apart.
    """

    def __init__(
        self,
        backend: Backend,
        matrix: np.ndarray,
        quantizer: Quantizer,
        means: np.ndarray,
        *,
        splits_diagonal: bool = False,
    ) -> None:
        matrix = backend.put(matrix, np.float32)
        centres = quantizer.quantize(backend, means[None, :])[0, : len(means)]
        self._weights = int8.PackedWeights(
            matrix, quantizer.steps, centres, skips_diagonal=splits_diagonal, n_threads=threads_of(backend)
        )
        centre = quantizer.dequantize(centres).astype(np.float32)
        self.shift = ordered_product(backend, centre[None, :], matrix)[0]
        self.diagonal = matrix.diagonal().copy() if splits_diagonal else None
        if self.diagonal is not None:
            self.shift -= centre * self.diagonal

    def product(
        self, backend: Backend, codes: np.ndarray, out: np.ndarray | None = None, **then: Any
    ) -> np.ndarray:
        """`then` is what follows the product, as in `int8.product`."""
        if out is None:
            out = np.empty((len(codes), self._weights.width), np.float32)
        int8.product(codes, self._weights, out, n_threads=threads_of(backend), **then)
        return out


class RowScaledWeights:
    """A matrix that multiplies floats of any size, since each row of them is quantised with its own step."""

    def __init__(self, backend: Backend, matrix: np.ndarray, row_scales: np.ndarray) -> None:
        self._weights = int8.PackedWeights(matrix, row_scales, n_threads=threads_of(backend))

    def product(self, backend: Backend, rows: np.ndarray, out: np.ndarray, **then: Any) -> None:
        codes, steps = quantization.quantize_rows(rows, n_threads=threads_of(backend))
        int8.product(codes, self._weights, out, row_steps=steps, n_threads=threads_of(backend), **then)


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

    Quantising would turn a difference in the last bit into one of a whole step.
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
