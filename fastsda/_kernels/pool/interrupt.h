/* Ctrl-C inside a loop that runs without the GIL, on any number of threads. */
#ifndef FASTSDA_INTERRUPT_H
#define FASTSDA_INTERRUPT_H

#include <Python.h>
#include <time.h>

#include "atomics.h"

typedef struct {
    unsigned long caller;
    time_t checked;
    Atomic raised;
} Interrupt;

static inline Interrupt start_polling(void) { return (Interrupt){PyThread_get_thread_ident(), time(NULL), 0}; }

/* Once a second the thread that started polling runs Python's signal handlers. If one raises, every thread
   sees true from then on, and the exception is left set for the kernel to return. */
static inline int interrupted(Interrupt *interrupt) {
    if (load_atomic(&interrupt->raised)) return 1;
    if (PyThread_get_thread_ident() != interrupt->caller || time(NULL) == interrupt->checked) return 0;
    PyGILState_STATE gil = PyGILState_Ensure();
    int raised = PyErr_CheckSignals() < 0;
    PyGILState_Release(gil);
    store_atomic(&interrupt->raised, raised);
    interrupt->checked = time(NULL);
    return raised;
}

static inline int end_polling(Interrupt *interrupt) { return load_atomic(&interrupt->raised) ? -1 : 0; }

#endif
