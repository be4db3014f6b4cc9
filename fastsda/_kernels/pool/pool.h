/* The threads that all kernels share. */
#ifndef FASTSDA_POOL_H
#define FASTSDA_POOL_H

typedef void (*Work)(void *context, int thread);

/* Call it once, before `share_work`. Returns false if there is no memory. */
int open_pool(void);

/* Call `work` on this thread, which is number 0, and offer it to `n_threads` - 1 others. Returns when all
   that took it up are done. Any of the others may never start, so `work` must go on while any is left. */
void share_work(Work work, void *context, int n_threads);

#endif
