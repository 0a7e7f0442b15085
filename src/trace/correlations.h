/* A table from correlations to the indices of calls.
 *
 * CUPTI counts correlations up, so an array holds nearly all of them. A map takes the outliers,
 * which keeps the memory proportional to the number of calls whatever a file says. */
#ifndef WHYWAIT_TRACE_CORRELATIONS_H
#define WHYWAIT_TRACE_CORRELATIONS_H

#include "trace/trace.h"

struct correlations {
    uint32_t *dense; /* for the `dense_count` correlations from `first` on */
    uint32_t first, dense_count;
    struct map sparse;
};

/* An empty table with room for the correlations of the trace's calls. */
struct correlations correlations_new(const struct trace *t);
void correlations_free(struct correlations *c);

/* A correlation below `first` wraps around, and so is not dense either. */
static inline bool correlation_is_dense(const struct correlations *c, uint32_t correlation)
{
    return correlation - c->first < c->dense_count;
}

/* Correlation 0 refers to nothing, and is not stored. */
static inline void correlations_set(struct correlations *c, uint32_t correlation, uint32_t call)
{
    if (correlation_is_dense(c, correlation))
        c->dense[correlation - c->first] = call;
    else if (correlation)
        map_set(&c->sparse, correlation, call);
}

/* NONE if no call has that correlation. */
static inline uint32_t correlations_get(const struct correlations *c, uint32_t correlation)
{
    if (correlation_is_dense(c, correlation))
        return c->dense[correlation - c->first];
    return map_get(&c->sparse, correlation);
}

#endif
