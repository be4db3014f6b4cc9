"""Parallel loops, on a pool of our own. A second OpenMP runtime would clash with scikit-learn's on macOS."""

cdef extern from "pool/atomics.h" nogil:
    int64_t fetch_and_add(Atomic*, int64_t)
    void store_atomic(Atomic*, int64_t)

cdef extern from "pool/pool.h" nogil:
    bint open_pool()
    void share_work(void (*)(void*, int) noexcept nogil, void*, int)

if not open_pool():
    raise MemoryError


cdef void work_on(void* loop, int thread) noexcept nogil:
    (<Loop> loop).work(thread)


cdef class Loop:
    """Numbered items that threads take a chunk at a time. A subclass holds the operands, and has `process`.

    Which thread gets an item is chance, so a result must not depend on it. Threads are numbered from 0, for
    their scratch space.
    """

    cdef void process(self, Py_ssize_t item, int thread) noexcept nogil:
        pass

    cdef int run(self, Py_ssize_t n_items, int n_threads, Py_ssize_t chunk=1) except -1:
        """Process every item, without the GIL. Ctrl-C leaves some undone, and raises."""
        self.interrupt = start_polling()
        with nogil:
            self.share(n_items, n_threads, chunk)
        return 0

    cdef int share(self, Py_ssize_t n_items, int n_threads, Py_ssize_t chunk) except -1 nogil:
        """The same, for a caller that has started polling and released the GIL, to run many short loops."""
        self.n_items = n_items
        self.chunk = chunk
        self.next_item = 0
        share_work(work_on, <void*> self, min(<Py_ssize_t> n_threads, ceil_div(n_items, chunk)))
        return end_polling(&self.interrupt)

    cdef void work(self, int thread) noexcept nogil:
        cdef Py_ssize_t start, stop, item
        while self.claim(&start, &stop):
            for item in range(start, stop):
                self.process(item, thread)

    cdef bint claim(self, Py_ssize_t* start, Py_ssize_t* stop) noexcept nogil:
        """Take the next chunk, if there is one."""
        start[0] = fetch_and_add(&self.next_item, self.chunk)
        stop[0] = min(start[0] + self.chunk, self.n_items)
        return start[0] < self.n_items and not interrupted(&self.interrupt)

    cdef void cancel(self) noexcept nogil:
        store_atomic(&self.next_item, self.n_items)
