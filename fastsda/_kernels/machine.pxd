from fastsda._kernels.byte_routines cimport Bytes
from fastsda._kernels.dual_routines cimport Dual
from fastsda._kernels.routines cimport Descent, Linear


cdef const Linear* linear_routines(size_t itemsize) noexcept nogil
cdef const Linear* unfused_routines() noexcept nogil
cdef const Bytes* byte_routines() noexcept nogil
cdef const Dual* dual_routines() noexcept nogil
cdef const Descent* descent_routines() noexcept nogil
