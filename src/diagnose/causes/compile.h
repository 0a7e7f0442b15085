/* When a run compiles. */
#ifndef WHYWAIT_DIAGNOSE_CAUSES_COMPILE_H
#define WHYWAIT_DIAGNOSE_CAUSES_COMPILE_H

#include "diagnose/diagnosis.h"

/* How many of the trace's steps after warm-up have begun when it first and last compiles. */
struct compiling {
    bool happens;
    uint32_t first_step, last_step;
};

struct compiling compiling_of(const struct diagnosis *d);
bool compiling_is_once(struct compiling when);

#endif
