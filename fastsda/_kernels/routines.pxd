"""The tables of simd/routines.h, and ways to build their arguments."""

from cython cimport floating
from libc.stdint cimport int32_t


cdef extern from "simd/routines.h" nogil:
    enum:
        IDENTITY
        TANH
        RECTIFIER

    ctypedef struct Block:
        void* data
        Py_ssize_t stride
        const int32_t* rows

    ctypedef struct Sparse:
        const void* values
        const int32_t* indices
        const int32_t* starts

    ctypedef struct Epilogue:
        const void* scale
        const void* x
        const void* gain
        const void* bias
        int activation

    ctypedef struct RankOne:
        double factor
        const double* vector

    ctypedef struct Upcoming:
        Block block
        Py_ssize_t n_rows
        Py_ssize_t width

    ctypedef struct Linear:
        void sparse_product(Sparse, Py_ssize_t, Block, Py_ssize_t, const void*, int, Block) noexcept nogil
        void ordered_product(Block, Py_ssize_t, Py_ssize_t, Block, Py_ssize_t, Block) noexcept nogil
        void scatter_row(
            Sparse, Py_ssize_t, Sparse, Py_ssize_t, RankOne, RankOne, double*, void*
        ) noexcept nogil
        void finish(void*, Py_ssize_t, Epilogue) noexcept nogil
        void column_sums(Block, Py_ssize_t, Py_ssize_t, double*, double*) noexcept nogil

    ctypedef struct Descent:
        void product(
            Py_ssize_t, Py_ssize_t, Py_ssize_t, Block, Py_ssize_t, Block, Block, Upcoming
        ) noexcept nogil
        float softplus_loss(float*, Py_ssize_t, float) noexcept nogil
        float squared_loss(float*, const float*, Py_ssize_t, float) noexcept nogil


cdef inline void* on_a_line(void* memory) noexcept nogil:
    return <char*> memory + (-<Py_ssize_t> memory & 63)


cdef inline const void* moved(const void* memory, Py_ssize_t n_bytes) noexcept nogil:
    """Null, for an operand that was left out, stays null."""
    return NULL if memory == NULL else <const char*> memory + n_bytes


cdef inline Block block(const void* data, Py_ssize_t stride, const int32_t* rows) noexcept nogil:
    cdef Block result
    result.data, result.stride, result.rows = <void*> data, stride, rows
    return result


cdef inline Block corner(Block rows, Py_ssize_t row, Py_ssize_t column, Py_ssize_t itemsize) noexcept nogil:
    """From a cell on, of a block that has no list of rows."""
    return block(moved(rows.data, (row * rows.stride + column) * itemsize), rows.stride, NULL)


cdef inline Block whole(const floating[:, :] matrix) noexcept nogil:
    """Its rows are contiguous. The caller keeps it alive."""
    if matrix is None or matrix.shape[0] == 0 or matrix.shape[1] == 0:
        return block(NULL, 0, NULL)
    return block(&matrix[0, 0], matrix.strides[0] // <Py_ssize_t> sizeof(floating), NULL)


cdef inline const void* start_of(const floating[::1] vector) noexcept nogil:
    if vector is None or vector.shape[0] == 0:
        return NULL
    return &vector[0]


cdef inline Sparse compressed(
    const void* values, const int32_t* indices, const int32_t* starts
) noexcept nogil:
    cdef Sparse result
    result.values, result.indices, result.starts = values, indices, starts
    return result


cdef inline Sparse borrow(matrix, size_t itemsize) except *:
    """Point into a Compressed matrix, which the caller keeps alive."""
    if matrix.values.itemsize != itemsize:
        raise TypeError("The sparse and the dense operand differ in precision.")
    cdef const unsigned char[::1] values = matrix.values.view("B")
    cdef const int32_t[::1] indices = matrix.indices, starts = matrix.starts
    if values.shape[0] == 0:
        return compressed(NULL, NULL, &starts[0])
    return compressed(&values[0], &indices[0], &starts[0])
