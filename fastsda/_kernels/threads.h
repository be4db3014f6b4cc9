/* What the kernels need to know of OpenMP, with or without it, and Ctrl-C inside a parallel loop. */
#ifndef FASTSDA_THREADS_H
#define FASTSDA_THREADS_H

#include <Python.h>
#include <time.h>

#ifdef _OPENMP
#include <omp.h>
#define HAS_OPENMP 1
#else
#define HAS_OPENMP 0
#define omp_get_thread_num() 0
#define omp_get_max_threads() 1
#endif

typedef struct {
    time_t checked;
    volatile int raised;
} Interrupt;

static inline Interrupt start_polling(void) { return (Interrupt){time(NULL), 0}; }

/* Once a second the calling thread runs Python's signal handlers. If one raises, every thread sees true
   from then on, and the exception is left set for the kernel to return. */
static inline int interrupted(Interrupt *interrupt) {
    if (!interrupt->raised && omp_get_thread_num() == 0 && time(NULL) != interrupt->checked) {
        PyGILState_STATE gil = PyGILState_Ensure();
        interrupt->raised = PyErr_CheckSignals() < 0;
        PyGILState_Release(gil);
        interrupt->checked = time(NULL);
    }
    return interrupt->raised;
}

static inline int end_polling(const Interrupt *interrupt) { return interrupt->raised ? -1 : 0; }

#endif
