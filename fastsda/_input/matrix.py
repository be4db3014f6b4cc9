"""Validating matrices: every accepted form becomes one of two canonical ones, and is never modified."""

import sys
from collections.abc import Sequence
from typing import Any, overload

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array

from fastsda._utils.types import Array, Block, MatrixLike, Sparse, is_sparse

#: The share of non-zeros below which the sparse kernels beat BLAS.
SPARSE_DENSITY = 0.1

#: Far beyond any count, and far enough below float32's range that no sum of products overflows.
_LARGEST_VALUE = 1e15
_CELLS_AT_ONCE = 2**22


def canonical(X: MatrixLike, *, allow_empty: bool = False, keep_dense: bool = False) -> Block:
    """A finite NumPy matrix, or a CSR array with sorted, distinct, non-zero entries if most are zero.

    With `keep_dense`, a dense matrix stays so whatever it holds, as a user's own estimator expects.
    """
    X = on_host(X)
    if sp.issparse(X):
        X = _canonical_sparse(X)
    elif isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        raise ValueError("X has masked entries. Fill them first, for example with X.filled(0).")
    elif isinstance(X, np.matrix):
        X = np.asarray(X)
    block = _numeric(X, allow_empty)
    if is_sparse(block) and not sp.issparse(X):  # a frame of sparse columns
        block = _canonical_sparse(block)
    _check_values(block)
    if not is_sparse(block) and not keep_dense and np.count_nonzero(block) < SPARSE_DENSITY * block.size:
        step = max(1, _CELLS_AT_ONCE // block.shape[1])
        return stack_rows([as_sparse(block[start : start + step]) for start in range(0, len(block), step)])
    return block


def as_sparse(block: Block) -> Sparse:
    return block if is_sparse(block) else sp.csr_array(np.asarray(block, _float_type(block)))


def as_dense(block: Block) -> Array:
    return block.toarray() if is_sparse(block) else block


@overload
def stack_rows(blocks: Sequence[Sparse]) -> Sparse: ...
@overload
def stack_rows(blocks: Sequence[Block]) -> Block: ...
def stack_rows(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    if any(is_sparse(block) for block in blocks):
        return sp.csr_array(sp.vstack([as_sparse(block) for block in blocks], format="csr"))
    return np.concatenate([as_dense(block) for block in blocks])


@overload
def take_columns(block: Array, columns: np.ndarray | None) -> Array: ...
@overload
def take_columns(block: Sparse, columns: np.ndarray | None) -> Sparse: ...
def take_columns(block: Block, columns: np.ndarray | None) -> Block:
    """`columns` ascend, which keeps a sparse block canonical."""
    return block if columns is None else block[:, columns]


def value_range(block: Block) -> tuple[float, float]:
    """The lowest and the highest value, counting zero as one of them. NaN spreads to both."""
    values = block.data if is_sparse(block) else block
    return float(values.min(initial=0)), float(values.max(initial=0))


def _float_type(matrix: Block) -> type:
    """The narrowest of the kernels' types that holds the values exactly."""
    return np.float32 if np.can_cast(matrix.dtype, np.float32) else np.float64


def on_host(X: Any) -> Any:
    is_cupy = "cupy" in sys.modules and type(X).__module__.partition(".")[0] in ("cupy", "cupyx")
    return X.get() if is_cupy else X


def _numeric(X: Any, allow_empty: bool) -> Block:
    if isinstance(X, sp.csr_array) and min(X.shape) > 0:
        return X
    try:
        X = check_array(
            X, accept_sparse=True, ensure_all_finite=False, ensure_min_samples=0 if allow_empty else 1
        )
    except ValueError as error:
        if _holds_text(X):
            raise ValueError(
                "X holds text, where a matrix of numbers is needed. Vectorise it first, for example with "
                "CountVectorizer(binary=True), or use TransferClassifier, which takes text."
            ) from error
        raise
    if X.dtype.kind == "O":  # a list with None in it
        return X.astype(np.float64)
    if X.dtype.kind not in "biuf":
        raise ValueError(f"X must hold numbers, not values of type {X.dtype}.")
    return X


def _holds_text(X: Any) -> bool:
    try:
        return any(isinstance(cell, str) for cell in np.asarray(X[:1], dtype=object).flat)
    except (TypeError, KeyError, IndexError):
        return False


def _check_values(X: Block) -> None:
    peak = np.abs(value_range(X)).max()
    if not np.isfinite(peak):
        kind = "NaN" if np.isnan(peak) else "infinity"
        raise ValueError(f"X contains {kind}. Replace those values, or drop the rows that hold them.")
    if peak > _LARGEST_VALUE:
        raise ValueError(f"X contains {peak:.3g}, and the limit is {_LARGEST_VALUE:g}. Scale or binarise it.")


def _canonical_sparse(X: Any) -> Sparse:
    if X.ndim != 2:
        raise ValueError("X must have two dimensions, (samples, features); use X.reshape(1, -1) for one row.")
    if X.dtype.kind not in "biuf":
        raise ValueError(f"X must hold real numbers, not values of type {X.dtype}.")
    if X.shape[1] >= 2**31:
        raise ValueError(f"X has {X.shape[1]:,} columns, and the limit is 2**31 - 1. Drop the unused ones.")
    _check_structure(X)
    if X.dtype.kind in "iu":
        # Before duplicates are added up, which would overflow a small integer. Booleans add as `or`.
        X = _with_values(X, X.data.astype(_float_type(X))) if X.format == "coo" else X
    matrix = sp.csr_array(X)  # shares the caller's buffers, but none of its cached flags
    if X.format not in ("csr", "csc", "coo", "bsr"):
        _check_structure(matrix)
    if matrix.dtype.kind != "b":
        matrix = _with_values(matrix, matrix.data.astype(_float_type(matrix), copy=False))
    if not matrix.has_canonical_format or not matrix.data.all():
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return _with_values(matrix, matrix.data.astype(np.float32)) if matrix.dtype.kind == "b" else matrix


def _with_values(X: Any, values: np.ndarray) -> Any:
    if X.format == "coo":
        return sp.coo_array((values, (X.row, X.col)), X.shape)
    return sp.csr_array((values, X.indices, X.indptr), X.shape)


def _check_structure(X: Any) -> None:
    """SciPy's compiled code, like ours, trusts the indices, so look before either runs."""
    if X.format == "coo":
        sound = len(X.row) == len(X.col) == len(X.data)
        axes = [(X.row, X.shape[0]), (X.col, X.shape[1])]
    elif X.format in ("csr", "csc", "bsr"):
        major, minor = X.shape[::-1] if X.format == "csc" else X.shape
        if X.format == "bsr":
            major, minor = major // X.blocksize[0], minor // X.blocksize[1]
        starts = X.indptr
        sound = len(starts) == major + 1 and starts[0] == 0 and (starts[1:] >= starts[:-1]).all()
        sound = sound and starts[-1] <= len(X.indices) == len(X.data)
        axes = [(X.indices[: starts[-1]], minor)] if sound else []
    else:
        return
    if not sound:
        raise ValueError(
            "X is a malformed sparse matrix: its index arrays do not match its values. Rebuild it."
        )
    for indices, length in axes:
        if len(indices) and not 0 <= indices.min() <= indices.max() < length:
            raise ValueError(
                f"X is a sparse matrix of shape {X.shape} with indices out of range, from {indices.min()} to "
                f"{indices.max()}. Rebuild it with the right shape."
            )
