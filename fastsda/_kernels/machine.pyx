"""What this build and this processor offer, and the instruction set that the kernels use."""

cdef extern from "simd/routines.h":
    ctypedef struct InstructionSet:
        const char* name
        const Linear* linear32
        const Linear* linear64
        const Linear* unfused
        const Descent* descent
        const Dual* dual
        const Bytes* bytes

    const InstructionSet* supported_instruction_set(int position)

cdef const InstructionSet* chosen = NULL


def instruction_sets():
    """The names of the sets that this processor runs, slowest first."""
    names = []
    while supported_instruction_set(len(names)) != NULL:
        names.append(supported_instruction_set(len(names)).name.decode())
    return names


def instruction_set():
    return chosen.name.decode()


def use_instruction_set(name):
    global chosen
    chosen = supported_instruction_set(instruction_sets().index(name))


def has_fast_bytes():
    """Whether products of bytes beat those of floats with the set in use."""
    return chosen.bytes.is_fast


cdef const Linear* linear_routines(size_t itemsize) noexcept nogil:
    return chosen.linear32 if itemsize == sizeof(float) else chosen.linear64


cdef const Linear* unfused_routines() noexcept nogil:
    return chosen.unfused


cdef const Bytes* byte_routines() noexcept nogil:
    return chosen.bytes


cdef const Descent* descent_routines() noexcept nogil:
    return chosen.descent


cdef const Dual* dual_routines() noexcept nogil:
    return chosen.dual


use_instruction_set(instruction_sets().pop())
