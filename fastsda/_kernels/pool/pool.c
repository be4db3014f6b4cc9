/* A caller borrows idle workers, or starts new ones, and gives them back when its work is done. So callers
   on several threads never wait for each other.

   A worker goes from IDLE to OFFERED by the caller's hand, and to WORKING and back to IDLE by its own. A
   caller that has run out of work takes back the offers that are still open, so that on a busy machine it
   does not wait for a thread that has yet to get a core. */
#define _POSIX_C_SOURCE 200809L

#include "pool.h"

#include <stdlib.h>

#include "atomics.h"
#include "system.h"

/* A thread spins for this long before it sleeps. That spans the gaps within a step of gradient descent. */
#define SPIN_SECONDS 500e-6

enum { IDLE, OFFERED, WORKING };
enum { SPINS_BETWEEN_CLOCKS = 64 };

typedef struct Worker {
    Atomic state;
    Work work;
    void *context;
    int thread;
    Lock lock;
    Condition changed;
    struct Worker *next; /* among the idle, or in one caller's team */
    char gap[128];       /* keeps two workers off one cache line */
} Worker;

static Lock idle_lock = NEW_LOCK;
static Worker *idle;

static void set_state(Worker *worker, int state) {
    acquire(&worker->lock);
    store_atomic(&worker->state, state);
    release(&worker->lock);
    wake_all(&worker->changed);
}

/* It may return early. A worker whose offer was taken back before it woke then spins, ready for the next. */
static void await_state(Worker *worker, int state) {
    for (double start = seconds(); seconds() - start < SPIN_SECONDS;) {
        for (int spin = 0; spin < SPINS_BETWEEN_CLOCKS; spin++) {
            if (load_atomic(&worker->state) == state) return;
            relax();
        }
    }
    acquire(&worker->lock);
    if (load_atomic(&worker->state) != state) sleep_on(&worker->changed, &worker->lock);
    release(&worker->lock);
}

static THREAD_RESULT serve(void *argument) {
    for (Worker *worker = argument;;) {
        await_state(worker, OFFERED);
        if (compare_and_swap(&worker->state, OFFERED, WORKING)) {
            worker->work(worker->context, worker->thread);
            set_state(worker, IDLE);
        }
    }
    return 0;
}

/* Null if the system allows no more threads. */
static Worker *new_worker(void) {
    Worker *worker = calloc(1, sizeof *worker);
    if (!worker) return NULL;
    open_lock(&worker->lock);
    open_condition(&worker->changed);
    if (start_thread(serve, worker)) return worker;
    free(worker);
    return NULL;
}

static Worker *borrow(void) {
    acquire(&idle_lock);
    Worker *worker = idle;
    if (worker) idle = worker->next;
    release(&idle_lock);
    return worker ? worker : new_worker();
}

static void give_back(Worker *worker) {
    acquire(&idle_lock);
    worker->next = idle;
    idle = worker;
    release(&idle_lock);
}

void share_work(Work work, void *context, int n_threads) {
    Worker *team = NULL, *worker;
    for (int thread = 1; thread < n_threads && (worker = borrow()); thread++) {
        worker->work = work;
        worker->context = context;
        worker->thread = thread;
        worker->next = team;
        team = worker;
        set_state(worker, OFFERED);
    }
    work(context, 0);
    while ((worker = team)) {
        team = worker->next;
        if (!compare_and_swap(&worker->state, OFFERED, IDLE))
            while (load_atomic(&worker->state) != IDLE) await_state(worker, IDLE);
        give_back(worker);
    }
}

/* A forked child has none of its parent's threads, and starts its own. */
static void forget_workers(void) {
    open_lock(&idle_lock);
    idle = NULL;
}

int open_pool(void) { return call_in_forked_children(forget_workers); }
