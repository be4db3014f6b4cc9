"""The CPU backend: our kernels, with SciPy's BLAS and LAPACK inside them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from types import ModuleType
from typing import cast, overload

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike
from scipy.linalg import get_lapack_funcs

from fastsda._backends.base import Activation, Trainer, Weights
from fastsda._backends.cpu.threads import one_thread_pool
from fastsda._kernels import dense, machine, sgd, sparse
from fastsda._kernels.arrays import Compressed
from fastsda._kernels.cores import kernel_threads
from fastsda._utils.memory import available_memory
from fastsda._utils.types import Array, Block, Operand, Sparse, is_sparse

_SWEEP_WIDTH = 192  # wider blocks make BLAS faster, but add 4 width / n to the work
_FRESH_BYTES = 2**25  # above which the allocator has no used memory to offer
_MIN_QUANTIZED_SIDE = 32  # side of a gradient step's products at which bytes repay quantising


class CpuBackend:
    """See `Backend` for what each method does."""

    xp: ModuleType = np

    def __init__(self, n_threads: int | None, fast: bool = False, repeatable: bool = True) -> None:
        self._requested_threads = n_threads
        self._fast = fast
        self._repeatable = repeatable
        self.n_threads = kernel_threads(n_threads)
        self._product = partial(dense.product, n_threads=self.n_threads, same_tiles=repeatable)
        self._add_gram = partial(dense.add_gram, n_threads=self.n_threads, same_tiles=repeatable)

    def __reduce__(self) -> tuple[type, tuple[int | None, bool, bool]]:
        # Another machine counts its own cores.
        return CpuBackend, (self._requested_threads, self._fast, self._repeatable)

    def active(self) -> AbstractContextManager[None]:
        return one_thread_pool()

    def scratch_bytes(self) -> int:
        return min(2**30, available_memory() // 4)

    def training_rows(self, width: int) -> int:
        return 2048  # a second or two between reports of progress

    @overload
    def put(self, block: Array, dtype: DTypeLike) -> Array: ...
    @overload
    def put(self, block: Sparse, dtype: DTypeLike) -> Sparse: ...
    def put(self, block: Block, dtype: DTypeLike) -> Block:
        if is_sparse(block):
            return block
        array = np.asarray(block, dtype)
        if array.ndim == 2 and array.strides[1] == array.itemsize and array.flags.aligned:
            row_stride, rest = divmod(array.strides[0], array.itemsize)
            if row_stride >= array.shape[1] and not rest:
                return array
        return np.require(array, requirements=["C", "A"])

    def get(self, array: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        if out is None:
            return array
        out[...] = array
        return out

    def host_output(self, shape: tuple[int, int], dtype: DTypeLike) -> np.ndarray:
        out = np.empty(shape, dtype)
        if out.nbytes > _FRESH_BYTES:
            dense.touch(out.reshape(-1).view(np.uint8), n_threads=self.n_threads)
        return out

    def subtract_row(self, a: np.ndarray, row: np.ndarray, out: np.ndarray) -> None:
        dense.subtract_row(a, row, out, n_threads=self.n_threads)

    def product(
        self,
        a: Operand,
        b: np.ndarray,
        out: np.ndarray | None = None,
        *,
        scale: np.ndarray | None = None,
        x: np.ndarray | None = None,
        gain: np.ndarray | None = None,
        bias: np.ndarray | None = None,
        activation: Activation = Activation.IDENTITY,
    ) -> np.ndarray:
        if out is None:
            out = np.empty((a.shape[0], b.shape[1]), b.dtype)
        if is_sparse(a):
            self._sparse_product(
                a, b, out, np.zeros(b.shape[1], b.dtype) if bias is None else bias, activation
            )
        else:
            self._product(a, b, out, scale=scale, x=x, gain=gain, bias=bias, activation=activation)
        return out

    def add_product(self, out: np.ndarray, a: Operand, b: np.ndarray) -> None:
        if is_sparse(a):
            self._sparse_product(a, b, out, None, Activation.IDENTITY)
        else:
            self._product(a, b, out, beta=1)

    def _sparse_product(
        self,
        a: Sparse | sp.csc_array,
        b: np.ndarray,
        out: np.ndarray,
        bias: np.ndarray | None,
        activation: Activation,
    ) -> None:
        rows = Compressed(a, b.dtype)
        b = np.ascontiguousarray(b)
        sparse.product(rows, b, out, bias=bias, activation=activation, n_threads=self.n_threads)

    def add_gram(self, out: np.ndarray, a: np.ndarray) -> None:
        self._add_gram(a, out)

    def add_scatter(
        self, out: np.ndarray, a: Sparse, b: Sparse | None, left: np.ndarray, right: np.ndarray
    ) -> None:
        columns, rows = Compressed(a.T, out.dtype), Compressed(a if b is None else b, out.dtype)
        sparse.add_scatter(out, columns, rows, left, right, lower=b is None, n_threads=self.n_threads)

    def add_column_sums(self, sums: np.ndarray, squares: np.ndarray, a: np.ndarray) -> None:
        dense.add_column_sums(a, sums, squares, n_threads=self.n_threads)

    def invert(self, matrix: np.ndarray) -> np.ndarray:
        """Block Gauss-Jordan elimination (the sweep operator), with a Cholesky factor of each pivot.

        It takes the n^3 operations of LAPACK's potrf and potri, but nearly all of them in wide symmetric
        updates, which run closer to the processor's peak and can be interrupted.
        """
        n = len(matrix)
        factorise, invert_triangle = cast(list[Callable], get_lapack_funcs(["potrf", "trtri"], [matrix]))
        panel = np.empty((min(n, _SWEEP_WIDTH), n), matrix.dtype)
        for start in range(0, n, _SWEEP_WIDTH):
            stop = min(n, start + _SWEEP_WIDTH)
            before = slice(start)
            pivot = slice(start, stop)
            after = slice(stop, n)
            factor, failed_at = factorise(matrix[pivot, pivot], lower=True)
            if failed_at:
                raise np.linalg.LinAlgError("The matrix is not positive definite.")
            whiten = invert_triangle(factor, lower=True)[0]
            left, right = panel[: stop - start, before], panel[: stop - start, after]

            self._product(whiten, matrix[pivot, before], left)
            self._product(whiten, matrix[after, pivot].T, right)
            self._add_gram(left, matrix[before, before], alpha=-1)
            self._product(right.T, left, matrix[after, before], alpha=-1, beta=1)
            self._add_gram(right, matrix[after, after], alpha=-1)
            self._product(whiten.T, left, matrix[pivot, before])
            self._product(right.T, whiten, matrix[after, pivot])
            self._product(whiten.T, whiten, matrix[pivot, pivot], alpha=-1)
        dense.mirror(matrix, -1, n_threads=self.n_threads)  # sweeping every pivot leaves minus the inverse
        return matrix

    def masked_trainer(
        self, weights: Weights, *, noise: float, inclusion: np.ndarray | None, batch_size: int, l1: float
    ) -> Trainer[Sparse, Sparse]:
        return sgd.CpuMaskedTrainer(
            (*weights,),
            noise=noise,
            inclusion=inclusion,
            batch_size=batch_size,
            l1=l1,
            n_threads=self.n_threads,
            quantizes=self._quantizes(weights, batch_size),
        )

    def gaussian_trainer(
        self, weights: Weights, *, std: float, batch_size: int, l1: float
    ) -> Trainer[Array, None]:
        return sgd.CpuGaussianTrainer(
            (*weights,),
            std=std,
            batch_size=batch_size,
            l1=l1,
            n_threads=self.n_threads,
            quantizes=self._quantizes(weights, batch_size),
        )

    def _quantizes(self, weights: Weights, batch_size: int) -> bool:
        return (
            self._fast
            and machine.has_fast_bytes()
            and min(batch_size, *weights.decoder.shape) >= _MIN_QUANTIZED_SIDE
        )
