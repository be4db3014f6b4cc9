"""SciPy's BLAS, for row-major results and operands that are contiguous along either axis.

SciPy's integers have 64 bits in an ILP64 build. Only 1.18 and later name their type, `blas_int`, so it is
taken from what `isamax` returns. That call is never made.
"""

from cython cimport floating, typeof
from libc.limits cimport INT_MAX
from scipy.linalg.cython_blas cimport dgemm, dgemv, dsyrk, isamax, sgemm, sgemv, ssyrk


cdef struct Operand:
    char* data
    Py_ssize_t row_bytes
    Py_ssize_t column_bytes
    int itemsize
    int leading
    char flag  # b"N" if row-major, else b"T": BLAS sees every matrix transposed


cdef inline Operand operand(const floating[:, :] matrix) except *:
    cdef Operand result
    cdef Py_ssize_t size = sizeof(floating), rows = matrix.shape[0], columns = matrix.shape[1]
    result.data = <char*> &matrix[0, 0]
    result.itemsize = size
    # The stride of an axis of length one is arbitrary.
    result.row_bytes = matrix.strides[0] if rows > 1 else columns * max(size, matrix.strides[1])
    result.column_bytes = matrix.strides[1] if columns > 1 else size
    if max(rows, columns, result.row_bytes // size, result.column_bytes // size) > INT_MAX:
        raise ValueError("BLAS takes no matrix with a side, or a step between rows, of 2**31 or more.")
    if result.column_bytes == size and result.row_bytes >= columns * size:
        result.flag, result.leading = b"N", result.row_bytes // size
    elif (rows == 1 or result.row_bytes == size) and result.column_bytes >= rows * size:
        result.flag, result.leading = b"T", result.column_bytes // size
    else:
        raise ValueError("A matrix must be contiguous along one axis.")
    return result


cdef inline Operand part(Operand matrix, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    matrix.data += row * matrix.row_bytes + column * matrix.column_bytes
    return matrix


cdef inline Operand transposed(Operand matrix) noexcept nogil:
    matrix.row_bytes, matrix.column_bytes = matrix.column_bytes, matrix.row_bytes
    matrix.flag = b"T" if matrix.flag == b"N" else b"N"
    return matrix


cdef inline void gemm(
    int m, int n, int k, double alpha, Operand a, Operand b, double beta, Operand c
) noexcept nogil:
    """c = alpha a b + beta c, where c is m by n."""
    if c.itemsize == sizeof(float):
        typed_gemm[float](m, n, k, alpha, a, b, beta, c)
    else:
        typed_gemm[double](m, n, k, alpha, a, b, beta, c)


cdef inline void typed_gemm(
    int m, int n, int k, floating alpha, Operand a, Operand b, floating beta, Operand c
) noexcept nogil:
    cdef floating* x = <floating*> a.data
    cdef floating* y = <floating*> b.data
    cdef floating* z = <floating*> c.data
    one: typeof(isamax(NULL, NULL, NULL)) = 1
    rows: typeof(one) = m
    columns: typeof(one) = n
    depth: typeof(one) = k
    lda: typeof(one) = a.leading
    ldb: typeof(one) = b.leading
    ldc: typeof(one) = c.leading
    step: typeof(one) = a.column_bytes // sizeof(floating)
    if m == 1:  # gemm would first copy all of b
        if b.flag == b"T":
            columns, depth = depth, columns
        if floating is float:
            sgemv(&b.flag, &columns, &depth, &alpha, y, &ldb, x, &step, &beta, z, &one)
        else:
            dgemv(&b.flag, &columns, &depth, &alpha, y, &ldb, x, &step, &beta, z, &one)
    elif floating is float:
        sgemm(&b.flag, &a.flag, &columns, &rows, &depth, &alpha, y, &ldb, x, &lda, &beta, z, &ldc)
    else:
        dgemm(&b.flag, &a.flag, &columns, &rows, &depth, &alpha, y, &ldb, x, &lda, &beta, z, &ldc)


cdef inline void syrk(int n, int k, double alpha, Operand a, Operand c) noexcept nogil:
    """The lower triangle of c += alpha a' a, where a is k by n."""
    if c.itemsize == sizeof(float):
        typed_syrk[float](n, k, alpha, a, c)
    else:
        typed_syrk[double](n, k, alpha, a, c)


cdef inline void typed_syrk(int n, int k, floating alpha, Operand a, Operand c) noexcept nogil:
    cdef floating one = 1
    side: typeof(isamax(NULL, NULL, NULL)) = n
    depth: typeof(side) = k
    lda: typeof(side) = a.leading
    ldc: typeof(side) = c.leading
    if floating is float:
        ssyrk(b"U", &a.flag, &side, &depth, &alpha, <float*> a.data, &lda, &one, <float*> c.data, &ldc)
    else:
        dsyrk(b"U", &a.flag, &side, &depth, &alpha, <double*> a.data, &lda, &one, <double*> c.data, &ldc)
