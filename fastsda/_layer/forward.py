"""The pass of some rows through a stack of fitted layers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from fastsda._backends import Backend
from fastsda._input.matrix import as_dense, as_sparse, value_range
from fastsda._layer.layer import Layer
from fastsda._utils.types import Block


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
