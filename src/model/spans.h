/* Stretches of time, and lists of them. */
#ifndef WHYWAIT_MODEL_SPANS_H
#define WHYWAIT_MODEL_SPANS_H

#include <stdbool.h>

#include "base/alloc.h"

struct span {
    int64_t start_ns, end_ns;
};

typedef VEC(struct span) spans;

static inline int64_t length_ns(struct span span)
{
    return span.end_ns - span.start_ns;
}

/* If they do not meet, the result ends before it starts. */
static inline struct span intersection(struct span a, struct span b)
{
    return (struct span){max64(a.start_ns, b.start_ns), min64(a.end_ns, b.end_ns)};
}

static inline int64_t overlap_ns(struct span a, struct span b)
{
    return max64(0, min64(a.end_ns, b.end_ns) - max64(a.start_ns, b.start_ns));
}

/* By their starts. */
void spans_sort(spans *list);
/* Sorts the spans, and makes one of those that touch. The functions below need that. */
void spans_join(spans *list);
int64_t spans_total_ns(const spans *list);
/* From the start of the first to the end of the last; empty if there is none. */
struct span spans_bounds(const spans *list);

/* Inline, since it is asked of every call and op, and most lists have one span. */
static inline bool spans_contain(const spans *list, int64_t ns)
{
    uint32_t next = list->count == 1 ? 0 : VEC_BELOW(list, end_ns, ns + 1);

    return next < list->count && list->at[next].start_ns <= ns && ns < list->at[next].end_ns;
}

#endif
