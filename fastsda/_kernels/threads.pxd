"""Sharing work among threads, and stopping it on Ctrl-C."""

cdef extern from "threads.h" nogil:
    ctypedef struct Interrupt:
        pass

    Interrupt start_polling()
    bint interrupted(Interrupt*)
    int end_polling(const Interrupt*) except -1


cdef inline Py_ssize_t ceil_div(Py_ssize_t total, Py_ssize_t size) noexcept nogil:
    return (total + size - 1) // size


cdef inline int threads_for(double operations, int n_threads) noexcept nogil:
    """Waking a thread takes about as long as this many operations, so small jobs get fewer."""
    return <int> max(1.0, min(<double> n_threads, operations / 250_000))
