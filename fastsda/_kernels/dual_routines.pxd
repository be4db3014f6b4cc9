"""The table of simd/dual.h."""

from libc.stdint cimport int32_t


cdef extern from "simd/dual.h" nogil:
    enum:
        FEW_LANES
        MAX_LANES

    ctypedef struct Design:
        const float* values
        const int32_t* indices
        const int32_t* starts
        const float* dense
        const float* squared_lengths
        Py_ssize_t n_rows
        Py_ssize_t n_sparse
        Py_ssize_t n_dense

    ctypedef struct Problems:
        const float* positive
        const float* negative
        float* duals
        float* weights
        Py_ssize_t stride

    ctypedef struct Movement:
        pass

    ctypedef struct Dual:
        Movement (*sweep)(int lanes, Design, const int32_t* order, Problems) noexcept nogil
        void (*add_rows)(int lanes, Design, Problems) noexcept nogil
        void (*score_rows)(int lanes, Design, const float* weights, float* scores) noexcept nogil
        float (*fill_unit_row)(const int32_t*, Py_ssize_t, const float* sizes, float, float*) noexcept nogil

    bint is_settled(Movement, float tolerance)
