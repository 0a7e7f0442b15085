/* A loop whose rounds the program or a profiler has marked with ranges. */
#ifndef WHYWAIT_MODEL_MARKED_LOOP_H
#define WHYWAIT_MODEL_MARKED_LOOP_H

#include "model/loop.h"
#include "model/regions.h"

/* Its `call` is NONE. */
struct loop marked_loop(const struct trace *t, const struct regions *regions);

/* In a slice: the rounds of the loop with that key, however few. */
struct loop marked_rounds(const struct trace *t, const struct regions *regions, uint64_t key);
/* When in the whole run they begin. */
struct recurrence marked_recurrence(const struct trace *t, uint64_t key);

#endif
