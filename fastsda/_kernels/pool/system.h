/* Threads, locks and a clock, from Win32 or from POSIX. */
#ifndef FASTSDA_SYSTEM_H
#define FASTSDA_SYSTEM_H

#include <stdint.h>

/* A thread may call BLAS or Python, for which the default on macOS and with musl is too small. */
enum { STACK_BYTES = 8 << 20 };

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <process.h>
#include <windows.h>

typedef SRWLOCK Lock;
typedef CONDITION_VARIABLE Condition;
#define NEW_LOCK SRWLOCK_INIT
#define THREAD_RESULT unsigned __stdcall

static inline void open_lock(Lock *lock) { InitializeSRWLock(lock); }
static inline void acquire(Lock *lock) { AcquireSRWLockExclusive(lock); }
static inline void release(Lock *lock) { ReleaseSRWLockExclusive(lock); }
static inline void open_condition(Condition *condition) { InitializeConditionVariable(condition); }
static inline void wake_all(Condition *condition) { WakeAllConditionVariable(condition); }

static inline void sleep_on(Condition *condition, Lock *lock) {
    SleepConditionVariableSRW(condition, lock, INFINITE, 0);
}

static inline void relax(void) { YieldProcessor(); }

static inline double seconds(void) {
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (double)ticks.QuadPart / (double)frequency.QuadPart;
}

static inline int start_thread(unsigned(__stdcall *function)(void *), void *argument) {
    uintptr_t thread =
        _beginthreadex(NULL, STACK_BYTES, function, argument, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (thread) CloseHandle((HANDLE)thread);
    return thread != 0;
}

static inline int call_in_forked_children(void (*function)(void)) {
    (void)function;
    return 1;
}

#else

#include <pthread.h>
#include <time.h>

typedef pthread_mutex_t Lock;
typedef pthread_cond_t Condition;
#define NEW_LOCK PTHREAD_MUTEX_INITIALIZER
#define THREAD_RESULT void *

static inline void open_lock(Lock *lock) { pthread_mutex_init(lock, NULL); }
static inline void acquire(Lock *lock) { pthread_mutex_lock(lock); }
static inline void release(Lock *lock) { pthread_mutex_unlock(lock); }
static inline void open_condition(Condition *condition) { pthread_cond_init(condition, NULL); }
static inline void wake_all(Condition *condition) { pthread_cond_broadcast(condition); }
static inline void sleep_on(Condition *condition, Lock *lock) { pthread_cond_wait(condition, lock); }

static inline void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static inline double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline int start_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes)) return 0;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int failed = pthread_create(&thread, &attributes, function, argument);
    pthread_attr_destroy(&attributes);
    return !failed;
}

static inline int call_in_forked_children(void (*function)(void)) {
    return pthread_atfork(NULL, NULL, function) == 0;
}

#endif

#endif
