"""cuBLAS and cuSOLVER as their manuals define them: column-major, and by address."""

import threading
from functools import partial
from types import SimpleNamespace

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.linalg import cho_solve, get_lapack_funcs

from cupy_double.machine import CUBLASError, CUSOLVERError, gpu

OP_N, OP_T = 0, 1
LOWER, UPPER = 0, 1
DEFAULT_MATH, TF32_MATH = 0, 3


def _handle(library):
    """Each thread has its own for each GPU."""
    if status := gpu.handle_status.get(library):
        raise (CUBLASError if library == "cublas" else CUSOLVERError)(status)
    return library, gpu.current, threading.get_ident()


handles = SimpleNamespace(
    get_cublas_handle=lambda: _handle("cublas"),
    get_cusolver_handle=lambda: _handle("cusolver"),
)


def _matrix(dtype, address, n_rows, n_columns, leading, form=OP_N):
    """The matrix that a routine works with, after any transposition."""
    if form == OP_T:
        return _matrix(dtype, address, n_columns, n_rows, leading).T
    array = address.array
    assert array.dtype == dtype
    assert type(n_rows) is type(n_columns) is type(leading) is int
    assert leading >= max(1, n_rows)
    last_byte = sum((length - 1) * stride for length, stride in zip(array.shape, array.strides, strict=True))
    assert (n_rows - 1 + (n_columns - 1) * leading) * array.itemsize <= last_byte
    return as_strided(array, (n_rows, n_columns), (array.itemsize, leading * array.itemsize))


def _factor(dtype, address):
    assert type(address) is int, "cuBLAS expects its factors on the host."
    return np.ctypeslib.as_ctypes_type(dtype).from_address(address).value


def _triangle(uplo, n):
    return np.tri(n, dtype=bool) if uplo == LOWER else np.tri(n, dtype=bool).T


def _start(library, routine, handle):
    assert handle == _handle(library)
    gpu.log.append(routine)


def _get_math_mode(handle):
    return gpu.math_modes.get(handle, DEFAULT_MATH)


def _set_math_mode(handle, mode):
    assert handle == _handle("cublas")
    assert mode in (DEFAULT_MATH, TF32_MATH)
    gpu.math_modes[handle] = mode


def _as_multiplied(handle, matrix):
    """TF32 keeps 10 of float32's 23 bits of mantissa."""
    if matrix.dtype != np.float32 or _get_math_mode(handle) != TF32_MATH:
        return matrix
    return ((matrix.view(np.uint32) + np.uint32(2**12)) & np.uint32(2**32 - 2**13)).view(np.float32)


def _gemm(dtype, handle, transa, transb, m, n, k, alpha, A, lda, B, ldb, beta, C, ldc):
    _start("cublas", "gemm", handle)
    a, b = _matrix(dtype, A, m, k, lda, transa), _matrix(dtype, B, k, n, ldb, transb)
    c, beta = _matrix(dtype, C, m, n, ldc), _factor(dtype, beta)
    assert not np.shares_memory(c, a)
    assert not np.shares_memory(c, b)
    a, b = _as_multiplied(handle, a), _as_multiplied(handle, b)
    with np.errstate(all="ignore"):
        c[...] = _factor(dtype, alpha) * (a @ b) + (beta * c if beta else 0)


def _syrk(dtype, handle, uplo, trans, n, k, alpha, A, lda, beta, C, ldc):
    _start("cublas", "syrk", handle)
    a, c = _as_multiplied(handle, _matrix(dtype, A, n, k, lda, trans)), _matrix(dtype, C, n, n, ldc)
    np.copyto(c, _factor(dtype, alpha) * (a @ a.T) + _factor(dtype, beta) * c, where=_triangle(uplo, n))


def _potrf_buffer_size(dtype, handle, uplo, n, A, lda):
    _matrix(dtype, A, n, n, lda)
    return n + 1


def _potrf(dtype, handle, uplo, n, A, lda, work, lwork, devInfo):
    _start("cusolver", "potrf", handle)
    assert lwork > n
    _matrix(dtype, work, lwork, 1, lwork).fill(np.nan)
    a = _matrix(dtype, A, n, n, lda)
    a[...], failed_at = get_lapack_funcs("potrf", dtype=dtype)(a, lower=uplo == LOWER, clean=False)
    _matrix(np.int32, devInfo, 1, 1, 1).fill(failed_at)


def _potrs(dtype, handle, uplo, n, nrhs, A, lda, B, ldb, devInfo):
    _start("cusolver", "potrs", handle)
    b = _matrix(dtype, B, n, nrhs, ldb)
    b[...] = cho_solve((_matrix(dtype, A, n, n, lda), uplo == LOWER), b, check_finite=False)
    _matrix(np.int32, devInfo, 1, 1, 1).fill(0)


def _in_both_precisions(**routines):
    return {
        letter + name: partial(routine, dtype)
        for name, routine in routines.items()
        for letter, dtype in (("s", np.float32), ("d", np.float64))
    }


cublas = SimpleNamespace(
    CUBLASError=CUBLASError,
    CUBLAS_OP_N=OP_N,
    CUBLAS_OP_T=OP_T,
    CUBLAS_FILL_MODE_LOWER=LOWER,
    CUBLAS_FILL_MODE_UPPER=UPPER,
    getMathMode=_get_math_mode,
    setMathMode=_set_math_mode,
    **_in_both_precisions(gemm=_gemm, syrk=_syrk),
)
cusolver = SimpleNamespace(
    CUSOLVERError=CUSOLVERError,
    **_in_both_precisions(potrf_bufferSize=_potrf_buffer_size, potrf=_potrf, potrs=_potrs),
)
