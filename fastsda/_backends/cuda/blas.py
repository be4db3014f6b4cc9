"""cuBLAS and cuSOLVER on row-major arrays, in place.

Both libraries are column-major, so each sees the transpose of what it is given. CuPy's own wrappers copy
a slice of a matrix, cannot always add to their output, and do not report a failed factorisation.
"""

from collections.abc import Callable
from types import ModuleType

import numpy as np

from fastsda._backends.cuda.device import library_handle
from fastsda._kernels.checks import check_gram, check_product, check_shape
from fastsda._utils.types import Array

# Values of cublasMath_t. CuPy has no name for the second.
_DEFAULT_MATH = 0
_TF32_MATH = 3

# cuBLAS takes its factors by address.
_FACTORS = {(char, value): np.array(value, char) for char in "fd" for value in (0, 1)}
_ADDRESSES = {key: factor.ctypes.data for key, factor in _FACTORS.items()}


def row_stride(matrix: Array) -> int | None:
    """The elements from one row to the next, or None unless the rows are contiguous and in order."""
    n_rows, width = matrix.shape
    down, across = matrix.strides
    if width > 1 and across != matrix.itemsize:
        return None
    if n_rows <= 1:  # the stride of a single row can be anything
        return max(1, width)
    return down // matrix.itemsize if down >= max(1, width) * matrix.itemsize else None


class Blas:
    """Matrix products. With `tf32`, cuBLAS may round float32 operands to 10 bits of mantissa."""

    def __init__(self, cupy: ModuleType, *, tf32: bool) -> None:
        self._cupy = cupy
        self._mode = _TF32_MATH if tf32 else _DEFAULT_MATH

    def multiply(self, a: Array, b: Array, out: Array, *, adds: bool = False) -> None:
        """out = a b, or out += a b."""
        check_product(a, b, out)
        m, k = a.shape
        n = b.shape[1]
        if 0 in (m, n, k):
            if not adds:
                out.fill(0)
            return
        a, a_form, a_stride = _operand(self._cupy, a)
        b, b_form, b_stride = _operand(self._cupy, b)
        self._call(
            _routine(self._cupy.cuda.cublas, "gemm", out, a, b), b_form, a_form, n, m, k,
            _ADDRESSES[out.dtype.char, 1], _address(b), b_stride, _address(a), a_stride,
            _ADDRESSES[out.dtype.char, adds], _address(out), row_stride(out),
        )  # fmt: skip

    def add_gram(self, a: Array, out: Array) -> None:
        """The lower triangle of out += a' a."""
        check_gram(a, out)
        k, n = a.shape
        if 0 in (n, k):
            return
        cublas = self._cupy.cuda.cublas
        one = _ADDRESSES[out.dtype.char, 1]
        a, form, stride = _operand(self._cupy, a)
        self._call(
            _routine(cublas, "syrk", out, a), cublas.CUBLAS_FILL_MODE_UPPER, form, n, k,
            one, _address(a), stride, one, _address(out), row_stride(out),
        )  # fmt: skip

    def _call(self, routine: Callable[..., int], *arguments: object) -> None:
        """The mode lasts for one call: a stream's own CuPy code runs between ours, on the same handle."""
        cublas = self._cupy.cuda.cublas
        handle = library_handle(self._cupy, "cuBLAS")
        users_mode = cublas.getMathMode(handle)
        try:
            cublas.setMathMode(handle, self._mode)
            routine(handle, *arguments)
        finally:
            cublas.setMathMode(handle, users_mode)


def invert(cupy: ModuleType, matrix: Array) -> Array:
    """Factorise a copy of the lower triangle, then solve for the identity in the matrix's own memory.

    cuSOLVER has a handle of its own, so it never uses TF32.
    """
    cusolver = cupy.cuda.cusolver
    lower = cupy.cuda.cublas.CUBLAS_FILL_MODE_LOWER
    handle = library_handle(cupy, "cuSOLVER")
    n = len(matrix)
    check_shape("the matrix", matrix, n, n)
    factor = matrix.T.copy(order="C")
    failed_at = cupy.zeros(1, np.int32)
    size = _routine(cusolver, "potrf_bufferSize", factor)(handle, lower, n, _address(factor), n)
    work = cupy.empty(size, factor.dtype)
    _routine(cusolver, "potrf", factor)(
        handle, lower, n, _address(factor), n, _address(work), size, _address(failed_at)
    )
    if failed_at.item():
        raise np.linalg.LinAlgError("The matrix is not positive definite.")

    inverse = cupy.ascontiguousarray(matrix)
    inverse.fill(0)
    inverse.reshape(-1)[:: n + 1] = 1
    _routine(cusolver, "potrs", factor)(
        handle, lower, n, n, _address(factor), n, _address(inverse), n, _address(failed_at)
    )
    return inverse


def _address(array: Array) -> int:
    return array.data.ptr  # type: ignore[attr-defined]  # here CuPy differs from NumPy


def _operand(cupy: ModuleType, matrix: Array) -> tuple[Array, int, int | None]:
    """The matrix, copied only if neither its rows nor its columns are contiguous, and how to read it."""
    cublas = cupy.cuda.cublas
    if stride := row_stride(matrix):
        return matrix, cublas.CUBLAS_OP_N, stride
    if stride := row_stride(matrix.T):
        return matrix, cublas.CUBLAS_OP_T, stride
    return cupy.ascontiguousarray(matrix), cublas.CUBLAS_OP_N, matrix.shape[1]


def _routine(library: ModuleType, name: str, *matrices: Array) -> Callable[..., int]:
    """The routine for these matrices' precision. It takes bare addresses, so it cannot check that itself."""
    precisions = {matrix.dtype.char for matrix in matrices}
    if precisions not in ({"f"}, {"d"}):
        raise TypeError("The matrices must be all float32 or all float64.")
    return getattr(library, ("s" if "f" in precisions else "d") + name)
