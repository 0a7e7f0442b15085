/* Puts what the survey has seen of the whole run into the terms of its slices' traces. */
#ifndef WHYWAIT_LOAD_WWT_OUTLINE_H
#define WHYWAIT_LOAD_WWT_OUTLINE_H

#include "load/wwt/survey.h"

/* `r` has the lasting records, with its stacks converted. The run starts at `start_ns`. */
struct outline outline_of(const struct survey *s, const struct recording *r, int64_t start_ns);
void outline_free(struct outline *outline);

/* A time of the file's, counted from another. Whatever they are, it is safe to add a few such. */
int64_t run_time_ns(int64_t start_ns, int64_t ns);

#endif
