"""Sharing work among threads, and stopping it on Ctrl-C."""

from libc.stdint cimport int64_t


cdef extern from "pool/atomics.h" nogil:
    ctypedef int64_t Atomic

cdef extern from "pool/interrupt.h" nogil:
    ctypedef struct Interrupt:
        pass

    Interrupt start_polling()
    bint interrupted(Interrupt*)
    int end_polling(Interrupt*) except -1


cdef class Loop:
    cdef Interrupt interrupt
    cdef Py_ssize_t n_items, chunk
    cdef Atomic next_item

    cdef void process(self, Py_ssize_t item, int thread) noexcept nogil
    cdef int run(self, Py_ssize_t n_items, int n_threads, Py_ssize_t chunk=*) except -1
    cdef int share(self, Py_ssize_t n_items, int n_threads, Py_ssize_t chunk) except -1 nogil
    cdef void work(self, int thread) noexcept nogil
    cdef bint claim(self, Py_ssize_t* start, Py_ssize_t* stop) noexcept nogil
    cdef void cancel(self) noexcept nogil


cdef inline Py_ssize_t ceil_div(Py_ssize_t total, Py_ssize_t size) noexcept nogil:
    return (total + size - 1) // size


cdef inline Py_ssize_t even_chunk(Py_ssize_t n_items, int n_threads) noexcept nogil:
    """For many small items of one size: a few chunks for each thread, in case one is slow or late."""
    return n_items // (8 * n_threads) + 1


cdef inline int threads_for(double operations, int n_threads) noexcept nogil:
    """Waking a thread takes about as long as this many operations, so small jobs get fewer."""
    return <int> max(1.0, min(<double> n_threads, operations / 250_000))
