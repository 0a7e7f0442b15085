/* A line that only timers rely on, and only in a few of its rounds, need not wait in the others:
 *
 *     for (...) { step<<<g, b>>>(); cudaDeviceSynchronize(); }
 *     stop = now();
 *
 * Its wait can move to the timer. Such a line is released before order_needs.c runs, so that no
 * other advice relies on it, and marked afterwards if it has found no other need. */
#ifndef WHYWAIT_MODEL_TIMED_LINES_H
#define WHYWAIT_MODEL_TIMED_LINES_H

#include "frames/sites.h"
#include "model/need.h"

/* Takes the need from all rounds of such lines. Returns the set of their sites. */
struct map release_timed_lines(struct needs *needs, const struct model *m,
                               const struct sites *sites, uint32_t first_fault);
/* Gives NEED_RARE_TIMER to those of their rounds that still have no need. */
void mark_timed_lines(const struct map *released, struct needs *needs, const struct model *m,
                      const struct sites *sites, uint32_t first_fault);

#endif
