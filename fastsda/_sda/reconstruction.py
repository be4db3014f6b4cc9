"""The pass of some rows through the first layer and back through its decoder."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fastsda._backends import Backend
from fastsda._input.matrix import value_range
from fastsda._layer import Layer
from fastsda._utils.types import Array, Block


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """Rows in, each rebuilt column's probability out. The weights are in the backend's memory."""

    backend: Backend
    encoder: Layer
    decoder: Array  # a column for each hidden unit
    output_bias: Array
    code_scale: float
    check_range: Callable[[float, float], None]

    dtype = np.dtype(np.float32)
    sparse = False

    @property
    def width(self) -> int:
        return len(self.output_bias)

    @property
    def widest(self) -> int:
        return max(self.encoder.width, self.width)

    def __call__(self, block: Block, out: np.ndarray | None = None) -> np.ndarray:
        self.check_range(*value_range(block))
        code = self.encoder.apply(self.backend, block)
        code /= self.code_scale
        logits = self.backend.product(code, self.decoder.T, bias=self.output_bias)
        return expit(self.backend.get(logits), out=out)
