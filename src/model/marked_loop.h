/* A loop whose rounds the program or a profiler has marked with ranges. */
#ifndef WHYWAIT_MODEL_MARKED_LOOP_H
#define WHYWAIT_MODEL_MARKED_LOOP_H

#include "model/loop.h"
#include "model/regions.h"

/* Its `call` is NONE. */
struct loop marked_loop(const struct trace *t, const struct regions *regions);

#endif
