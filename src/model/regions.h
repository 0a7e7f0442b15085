/* The parts of a run that the program or the user marks: what the report is about, and where a
 * thread must not wait. */
#ifndef WHYWAIT_MODEL_REGIONS_H
#define WHYWAIT_MODEL_REGIONS_H

#include "model/spans.h"
#include "trace/trace.h"

struct regions {
    spans selected; /* joined; empty if the report is about the whole run */
    spans *no_wait; /* by thread; sorted and disjoint */
    uint32_t threads;
};

/* Selects the ranges named `range`. If that is NULL, it selects what lies between
 * cudaProfilerStart and cudaProfilerStop. */
struct regions regions_find(const struct trace *t, const char *range);
void regions_free(struct regions *regions);

/* In a slice: when in the whole run such a selection begins. In a whole trace, never. */
struct recurrence selection_recurrence(const struct trace *t, const char *range);

/* All of a whole trace, or a slice's own time. */
struct span own_span(const struct trace *t);

bool is_selected_time(const struct regions *regions, int64_t ns);
bool must_not_wait(const struct regions *regions, uint32_t thread, int64_t ns);

#endif
