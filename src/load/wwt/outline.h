/* Puts what the survey has seen of the whole run into the terms of its slices' traces. */
#ifndef WHYWAIT_LOAD_WWT_OUTLINE_H
#define WHYWAIT_LOAD_WWT_OUTLINE_H

#include "load/slices.h"
#include "load/wwt/survey.h"

/* `r` has the run's stacks as frames, and `start_ns` is its start on the file's clock. */
struct outline outline_of(const struct survey *s, const struct recording *r, int64_t start_ns);

#endif
