"""The table of simd/bytes.h."""

from libc.stdint cimport int8_t, int32_t, uint8_t

from fastsda._kernels.routines cimport Block, RankOne, Upcoming


cdef extern from "simd/bytes.h" nogil:
    enum:
        MAX_CODE
        ZERO_CODE
        MAX_DEPTH
        SLAB
        STRIP
        LINE_BYTES

    ctypedef struct Packed:
        int8_t* data
        Py_ssize_t depth
        Py_ssize_t width
        uint8_t* runs

    Packed packed(void* data, Py_ssize_t depth, Py_ssize_t width)

    ctypedef struct Unquantized:
        Block block
        Py_ssize_t depth
        const float* row_scales
        const uint8_t* centres
        bint skips_diagonal

    ctypedef struct Quantized:
        Packed packed
        float* steps
        int32_t* offsets

    ctypedef struct Finish:
        const int32_t* offsets
        const float* steps
        float row_step
        const float* x
        const uint8_t* x_codes
        const float* gain
        const float* bias
        bint squashes

    ctypedef struct Bytes:
        bint is_fast
        void multiply(
            Block, Py_ssize_t, Packed, Py_ssize_t, Py_ssize_t, Py_ssize_t, Block, Upcoming
        ) noexcept nogil
        void widen_ranges(const float*, Py_ssize_t, float*, float*) noexcept nogil
        void quantize(const float*, Py_ssize_t, const float*, const float*, uint8_t*) noexcept nogil
        void dequantize(const uint8_t*, Py_ssize_t, const float*, const float*, float*) noexcept nogil
        void add_code_sums(const uint8_t*, Py_ssize_t, int32_t*, int32_t*) noexcept nogil
        float quantize_row(const float*, Py_ssize_t, bint, uint8_t*) noexcept nogil
        void quantize_columns(Unquantized, Py_ssize_t, Py_ssize_t, Quantized) noexcept nogil
        void pack_codes(Block, Py_ssize_t, const uint8_t*, Py_ssize_t, Py_ssize_t, Packed) noexcept nogil
        void transpose_codes(Block, Py_ssize_t, Py_ssize_t, Py_ssize_t, Block) noexcept nogil
        void add_sums(const int32_t*, Py_ssize_t, const int32_t*, const float*, float, float*) noexcept nogil
        void finish_sums(const int32_t*, Py_ssize_t, Finish, float*) noexcept nogil
        void add_scatter_row(const int32_t*, Py_ssize_t, RankOne, RankOne, RankOne, float*) noexcept nogil


cdef inline Py_ssize_t packed_size(Py_ssize_t depth, Py_ssize_t width) noexcept nogil:
    cdef Packed padded = packed(NULL, depth, width)
    return padded.depth * padded.width


cdef inline Upcoming nothing_upcoming() noexcept nogil:
    return Upcoming(Block(NULL, 0, NULL), 0, 0)
