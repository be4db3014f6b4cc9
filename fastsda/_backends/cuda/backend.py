"""The CUDA backend: cuBLAS, cuSOLVER and our kernels, through CuPy."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from types import ModuleType
from typing import overload

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from fastsda._backends.base import Activation, Trainer, Weights
from fastsda._backends.cuda.blas import Blas, invert, row_stride
from fastsda._backends.cuda.device import find_device, free_bytes, import_cupy, selected
from fastsda._backends.cuda.kernels import THREADS, Program, program
from fastsda._backends.cuda.sgd import CudaGaussianTrainer, CudaMaskedTrainer
from fastsda._backends.cuda.staging import SparseRows, download, upload
from fastsda._kernels.checks import check_column_sums, check_product, check_scatter
from fastsda._utils.types import Array, Block, Operand, Sparse, is_sparse

_BYTES_A_TRAINING_CELL = 48  # the worst case: a non-zero that is an input, a target and not decoded
_MAX_TRAINING_CELLS = 2**30  # within reach of 32-bit indices
_SCATTER_CELLS = 2**25  # of float64 sums at a time
_BANDS = 64  # threads to a column that is being summed


class CudaBackend:
    """See `Backend` for what each method does. `get` and `invert` wait for the GPU, as `put` may.

    With `fast`, dense float32 products use TF32 on the cards that have it.
    """

    def __init__(self, index: int | None, *, fast: bool = False) -> None:
        self.xp: ModuleType = import_cupy()
        self._requested_index = index
        self.index = find_device(self.xp, index)
        self.fast = fast
        self._blas = Blas(self.xp, tf32=fast)

    def __reduce__(self) -> tuple[Callable[..., "CudaBackend"], tuple[int | None]]:
        # Another process has its own current GPU.
        return partial(CudaBackend, fast=self.fast), (self._requested_index,)

    def active(self) -> AbstractContextManager[None]:
        return selected(self.xp, self.index)

    def scratch_bytes(self) -> int:
        return free_bytes(self.xp) // 2

    def training_rows(self, width: int) -> int:
        n_cells = min(free_bytes(self.xp) // 2 // _BYTES_A_TRAINING_CELL, _MAX_TRAINING_CELLS)
        # A power of two, so that a small change in free memory does not reshuffle a stream.
        return 2 ** (max(1, n_cells // width).bit_length() - 1)

    @overload
    def put(self, block: Array, dtype: DTypeLike) -> Array: ...
    @overload
    def put(self, block: Sparse, dtype: DTypeLike) -> Sparse: ...
    def put(self, block: Block, dtype: DTypeLike) -> Block:
        if is_sparse(block):
            return block
        if not isinstance(block, self.xp.ndarray):
            return upload(self.xp, block, dtype)
        if block.ndim == 2 and block.dtype == dtype and row_stride(block):
            return block
        return self.xp.ascontiguousarray(block, dtype)

    def get(self, array: Array, out: np.ndarray | None = None) -> np.ndarray:
        return download(self.xp, array, out)

    def host_output(self, shape: tuple[int, int], dtype: DTypeLike) -> np.ndarray:
        return np.empty(shape, dtype)

    def subtract_row(self, a: Array, row: Array, out: Array) -> None:
        self.xp.subtract(a, row, out=out)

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
        if out is None:
            out = self.xp.empty((a.shape[0], b.shape[1]), b.dtype)
        check_product(a, b, out, scale, x, gain, bias)
        scale, x, gain, bias = terms = [
            None if term is None else self.xp.ascontiguousarray(term, out.dtype)
            for term in (scale, x, gain, bias)
        ]
        if is_sparse(a):
            self._sparse_product(a, b, out, bias, activation, adds=False)
            return out
        self._blas.multiply(a, b, out)
        if activation != Activation.IDENTITY or any(term is not None for term in terms):
            self._linear(out.dtype).launch("finish", out.shape, *terms, activation, *_strided(out))
        return out

    def add_product(self, out: Array, a: Operand, b: Array) -> None:
        check_product(a, b, out)
        if is_sparse(a):
            self._sparse_product(a, b, out, None, Activation.IDENTITY, adds=True)
        else:
            self._blas.multiply(a, b, out, adds=True)

    def _sparse_product(
        self,
        a: Sparse | sp.csc_array,
        b: Array,
        out: Array,
        bias: Array | None,
        activation: Activation,
        *,
        adds: bool,
    ) -> None:
        rows = SparseRows.upload(self.xp, a, out.dtype)
        b = self.xp.ascontiguousarray(b, out.dtype)
        self._linear(out.dtype).launch(
            "sparse_product", out.shape, *rows, b, bias, activation, adds, *_strided(out)
        )

    def add_gram(self, out: Array, a: Array) -> None:
        self._blas.add_gram(a, out)

    def add_scatter(self, out: Array, a: Sparse, b: Sparse | None, left: Array, right: Array) -> None:
        xp = self.xp
        launch = self._linear(out.dtype).launch
        height, width = out.shape
        check_scatter(out, a.T, a if b is None else b, left, right, lower=b is None)
        a_rows = SparseRows.upload(xp, a, out.dtype)
        b_rows = a_rows if b is None else SparseRows.upload(xp, b, out.dtype)
        pairs = *a_rows[:3], *b_rows[:3], a.shape[0], b is None
        left, right = xp.ascontiguousarray(left.T, np.float64), xp.ascontiguousarray(right.T, np.float64)
        step = max(1, _SCATTER_CELLS // width)
        for top in range(0, height, step):
            strip = out[top : top + step]
            sums = xp.zeros(strip.shape)
            launch("add_pairs", (a.shape[0], THREADS), *pairs, sums, top, *sums.shape)
            launch("round_scatter", strip.shape, sums, left[top:], right, *_strided(strip))

    def add_column_sums(self, sums: Array, squares: Array, a: Array) -> None:
        check_column_sums(a, sums, squares)
        bands = self.xp.empty((2, _BANDS, a.shape[1]))
        self._linear(a.dtype).launch("band_sums", bands.shape[1:], *_strided(a), _BANDS, bands[0], bands[1])
        totals = bands.sum(axis=1)
        sums += totals[0]
        squares += totals[1]

    def invert(self, matrix: Array) -> Array:
        return invert(self.xp, matrix)

    def masked_trainer(
        self, weights: Weights, *, noise: float, inclusion: np.ndarray | None, batch_size: int, l1: float
    ) -> Trainer[Sparse, Sparse]:
        return CudaMaskedTrainer(
            self.xp, self.index, self._blas, weights, batch_size, l1, noise=noise, inclusion=inclusion
        )

    def gaussian_trainer(
        self, weights: Weights, *, std: float, batch_size: int, l1: float
    ) -> Trainer[Array, None]:
        return CudaGaussianTrainer(self.xp, self.index, self._blas, weights, batch_size, l1, std=std)

    def _linear(self, dtype: np.dtype) -> Program:
        return program(self.xp, self.index, "linear.cu", dtype)


def _strided(matrix: Array) -> tuple[Array, int, int, int]:
    """A matrix as the kernels take it."""
    return matrix, matrix.shape[0], matrix.shape[1], row_stride(matrix) or 1  # an empty one has no stride
