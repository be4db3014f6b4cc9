/* Fetching the next call's memory a little at a time, while this call computes. */
#ifndef FASTSDA_PREFETCH_H
#define FASTSDA_PREFETCH_H

#include "vector.h"

typedef struct {
    Upcoming upcoming;
    ptrdiff_t next_row, next_column, lines_a_turn;
} Prefetcher;

/* `prefetch_some` will be called at least `n_turns` times. */
INLINE Prefetcher start_prefetching(Upcoming upcoming, ptrdiff_t n_turns) {
    const ptrdiff_t lines = upcoming.n_rows * (upcoming.width / CACHE_LINE + 1);
    return (Prefetcher){upcoming, 0, 0, lines / (n_turns ? n_turns : 1) + 1};
}

INLINE void prefetch_some(Prefetcher *p) {
    for (ptrdiff_t line = 0; line < p->lines_a_turn && p->next_row < p->upcoming.n_rows; line++) {
        PREFETCH(row_of(p->upcoming.block, p->next_row) + p->next_column);
        p->next_column += CACHE_LINE;
        if (p->next_column >= p->upcoming.width + CACHE_LINE - 1) p->next_column = 0, p->next_row++;
    }
}

#endif
