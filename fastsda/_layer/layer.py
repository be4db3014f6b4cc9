"""A fitted layer, whose weights may be kept as factors, and the pass of rows through a stack of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from fastsda._backends import Activation, Backend
from fastsda._input.matrix import as_dense, as_sparse, take_columns, value_range
from fastsda._rows import rows_in_a_block
from fastsda._utils.types import Array, Block


@dataclass(frozen=True, eq=False, repr=False)
class FactoredWeights:
    """A weight matrix kept as `(left @ right.T) * scale`, plus `diagonal[k]` at `(columns[k], k)`.

    `numpy.asarray` multiplies it out. Where `right` is None it equals `left`, and where `columns` is None
    they are all the inputs.
    """

    left: Array
    right: Array | None
    scale: Array
    diagonal: Array | None = None
    columns: np.ndarray | None = None

    __array_ufunc__ = None  # makes `array @ weights` come here

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), len(self.scale)

    @property
    def dtype(self) -> np.dtype:
        return self.left.dtype

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in vars(self).values() if part is not None)

    @property
    def output_factor(self) -> Array:
        return self.left if self.right is None else self.right

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        matrix = self.left @ self.output_factor.T * self.scale
        if self.diagonal is not None:
            outputs = np.arange(len(self.scale))
            matrix[outputs if self.columns is None else self.columns, outputs] += self.diagonal
        return np.asarray(matrix, dtype)

    def __rmatmul__(self, rows: Block) -> np.ndarray:
        return rows @ np.asarray(self)

    def __repr__(self) -> str:
        return f"FactoredWeights(shape={self.shape}, rank={self.left.shape[1]}, dtype={self.dtype})"


@dataclass(frozen=True, eq=False)
class Layer:
    """activation(x weights + bias), computed in the weights' precision."""

    weights: Array | FactoredWeights
    bias: Array
    activation: Activation

    @property
    def width(self) -> int:
        return len(self.bias)

    @property
    def block_rows(self) -> int:
        return rows_in_a_block(self.width)

    def on(self, backend: Backend, dtype: DTypeLike | None = None) -> Self:
        """This layer in the backend's memory."""
        return self._converted(lambda array: backend.put(array, dtype or self.weights.dtype))

    def on_host(self, backend: Backend) -> Self:
        return self._converted(backend.get)

    def _converted(self, convert: Callable[[Array], Array]) -> Self:
        weights = self.weights
        if isinstance(weights, FactoredWeights):
            parts = {
                part.name: getattr(weights, part.name) for part in fields(weights) if part.name != "columns"
            }
            weights = replace(weights, **{name: convert(a) for name, a in parts.items() if a is not None})
        else:
            weights = convert(weights)
        return replace(self, weights=weights, bias=convert(self.bias))

    def apply(self, backend: Backend, block: Block, out: Array | None = None) -> Array:
        """The layer and `out` must be in the backend's memory."""
        weights = self.weights
        block = backend.put(block, weights.dtype)
        if not isinstance(weights, FactoredWeights):
            return backend.product(block, weights, out, bias=self.bias, activation=self.activation)
        x = None
        if weights.diagonal is not None:
            x = backend.put(as_dense(take_columns(block, weights.columns)), weights.dtype)
        return backend.product(
            backend.product(block, weights.left),
            weights.output_factor.T,
            out,
            scale=weights.scale,
            x=x,
            gain=weights.diagonal,
            bias=self.bias,
            activation=self.activation,
        )

    def write(self, backend: Backend, block: Block, out: np.ndarray) -> Array:
        """Apply the layer and leave the result in a host array too, without a copy where possible."""
        if backend.xp is np and out.dtype == self.weights.dtype:
            return self.apply(backend, block, out)
        result = self.apply(backend, block)
        backend.get(result, out)
        return result


@dataclass(frozen=True, eq=False)
class Forward:
    """Rows in, the outputs of some depths side by side out. Depth 0 is the input."""

    backend: Backend
    layers: Sequence[Layer]  # as far as the deepest output
    n_features: int
    depths: Sequence[int]
    dtype: np.dtype
    sparse: bool
    check_range: Callable[[float, float], None] | None

    @property
    def width(self) -> int:
        return sum(self._widths[depth] for depth in self.depths)

    @property
    def widest(self) -> int:
        """The width of the widest dense block that a call makes."""
        return max([1, *self._widths[1:], *([self.width] if not self.sparse else [])])

    @property
    def _widths(self) -> list[int]:
        return [self.n_features, *(layer.width for layer in self.layers)]

    def __call__(self, block: Block, out: np.ndarray | None = None) -> Block:
        if self.check_range is not None:
            self.check_range(*value_range(block))
        if self.sparse:
            outputs = {0: block}
            for depth, layer in enumerate(self.layers, 1):
                block = layer.apply(self.backend, block)
                if depth in self.depths:
                    outputs[depth] = as_sparse(self.backend.get(block))
            parts = [as_sparse(outputs[depth]) for depth in self.depths]
            return sp.csr_array(sp.hstack(parts, format="csr", dtype=self.dtype))

        if out is None:
            out = np.empty((block.shape[0], self.width), self.dtype)
        views = split_columns(out, self.depths, self._widths)
        if 0 in views:
            views[0][...] = as_dense(block)
        for depth, layer in enumerate(self.layers, 1):
            if depth in views:
                block = layer.write(self.backend, block, views[depth])
            else:
                block = layer.apply(self.backend, block)
        return out


def split_columns(out: np.ndarray, depths: Sequence[int], widths: Sequence[int]) -> dict[int, np.ndarray]:
    """Each depth's part of the output."""
    ends = np.cumsum([widths[depth] for depth in depths])
    return {depth: out[:, end - widths[depth] : end] for depth, end in zip(depths, ends, strict=True)}
