"""What the algorithms ask of a device."""

from contextlib import AbstractContextManager
from enum import IntEnum
from types import ModuleType
from typing import NamedTuple, Protocol, TypeVar, overload

import numpy as np
from numpy.typing import DTypeLike

from fastsda._utils.types import Array, Block, Operand, Scalar, Sparse


class Activation(IntEnum):
    """Numbered as in the kernels."""

    IDENTITY = 0
    TANH = 1
    RECTIFIER = 2


class Weights(NamedTuple):
    """An autoencoder's parameters, in float32. Both matrices have a column for each hidden unit."""

    encoder: Array
    hidden_bias: Array
    decoder: Array
    output_bias: Array


Inputs = TypeVar("Inputs", contravariant=True)
Targets = TypeVar("Targets", contravariant=True)


class Trainer(Protocol[Inputs, Targets]):
    """Gradient descent on one autoencoder, whose weights it updates in place."""

    def train(self, inputs: Inputs, targets: Targets, row_ids: np.ndarray, key: int, rate: float) -> Scalar:
        """Step through the rows in order, a batch at a time, and return their summed loss.

        The first layer takes sparse inputs and targets. An upper layer takes the dense pre-activations
        of the layer below, and no targets. A row's noise depends on `key` and its id alone.
        """


class Backend(Protocol):
    """Use inside `active()`. Dense operands are in the device's memory and of one dtype.

    Sparse operands are SciPy arrays on the host, of any dtype.
    """

    #: The array module, for the small element-wise steps between the operations below.
    xp: ModuleType

    def active(self) -> AbstractContextManager[None]: ...

    def scratch_bytes(self) -> int:
        """How much of a layer's output may wait in memory for the next layer."""

    def training_rows(self, width: int) -> int:
        """About how many rows to hand a trainer at once, if on their way they are at most this wide."""

    @overload
    def put(self, block: Array, dtype: DTypeLike) -> Array: ...
    @overload
    def put(self, block: Sparse, dtype: DTypeLike) -> Sparse: ...
    def put(self, block: Block, dtype: DTypeLike) -> Block:
        """A dense array on the device, with contiguous rows, copied only if need be. Sparse stays as is."""

    def get(self, array: Array, out: np.ndarray | None = None) -> np.ndarray:
        """The array on the host: in `out`, or else copied only if need be."""

    def host_output(self, shape: tuple[int, int], dtype: DTypeLike) -> np.ndarray:
        """An array on the host that is about to be filled."""

    def subtract_row(self, a: Array, row: Array, out: Array) -> None:
        """out = a - row, for a contiguous `out`."""

    def product(
        self,
        a: Operand,
        b: Array,
        out: Array | None = None,
        *,
        scale: Array | None = None,
        x: Array | None = None,
        gain: Array | None = None,
        bias: Array | None = None,
        activation: Activation = Activation.IDENTITY,
    ) -> Array:
        """activation(a b * scale + x * gain + bias). With a sparse a, there is no scale or x."""

    def add_product(self, out: Array, a: Operand, b: Array) -> None:
        """out += a b"""

    def add_gram(self, out: Array, a: Array) -> None:
        """The lower triangle of out += a' a; the upper is left undefined."""

    def add_scatter(self, out: Array, a: Sparse, b: Sparse | None, left: Array, right: Array) -> None:
        """out += a' b + left' right, for sparse a and b, summed in float64 and rounded once.

        `left` and `right` are float64, of two rows each. Without b, the lower triangle for b = a.
        """

    def add_column_sums(self, sums: Array, squares: Array, a: Array) -> None:
        """Add each column's sum and sum of squares to float64 vectors."""

    def invert(self, matrix: Array) -> Array:
        """The inverse of a symmetric matrix, given its lower triangle, which is overwritten.

        Raises numpy.linalg.LinAlgError unless the matrix is positive definite.
        """

    def masked_trainer(
        self, weights: Weights, *, noise: float, inclusion: np.ndarray | None, batch_size: int, l1: float
    ) -> Trainer[Sparse, Sparse]:
        """For the first layer. `inclusion` is each column's probability of being decoded in a step."""

    def gaussian_trainer(
        self, weights: Weights, *, std: float, batch_size: int, l1: float
    ) -> Trainer[Array, None]:
        """For an upper layer."""
