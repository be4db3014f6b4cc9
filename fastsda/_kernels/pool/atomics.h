/* An integer that threads share. MSVC has no <stdatomic.h> by default, so each compiler's own is used. */
#ifndef FASTSDA_ATOMICS_H
#define FASTSDA_ATOMICS_H

#include <stdint.h>

typedef volatile int64_t Atomic;

#ifdef __GNUC__

static inline int64_t load_atomic(Atomic *atomic) { return __atomic_load_n(atomic, __ATOMIC_ACQUIRE); }

static inline void store_atomic(Atomic *atomic, int64_t value) {
    __atomic_store_n(atomic, value, __ATOMIC_RELEASE);
}

static inline int64_t fetch_and_add(Atomic *atomic, int64_t amount) {
    return __atomic_fetch_add(atomic, amount, __ATOMIC_RELAXED);
}

static inline int compare_and_swap(Atomic *atomic, int64_t expected, int64_t value) {
    return __atomic_compare_exchange_n(atomic, &expected, value, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

#else

#include <intrin.h>

/* The build asks for /volatile:ms, under which a volatile read acquires and a volatile write releases. */
static inline int64_t load_atomic(Atomic *atomic) { return *atomic; }

static inline void store_atomic(Atomic *atomic, int64_t value) { *atomic = value; }

static inline int64_t fetch_and_add(Atomic *atomic, int64_t amount) {
    return _InterlockedExchangeAdd64(atomic, amount);
}

static inline int compare_and_swap(Atomic *atomic, int64_t expected, int64_t value) {
    return _InterlockedCompareExchange64(atomic, value, expected) == expected;
}

#endif

#endif
