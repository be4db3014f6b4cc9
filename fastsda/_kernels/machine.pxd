from fastsda._kernels.routines cimport Descent, Linear


cdef const Linear* linear_routines(size_t itemsize) noexcept nogil
cdef const Descent* descent_routines() noexcept nogil
