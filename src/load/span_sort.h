/* A span is the time for which one function or operator ran on a thread. */
#ifndef WHYWAIT_LOAD_SPAN_SORT_H
#define WHYWAIT_LOAD_SPAN_SORT_H

#include <stddef.h>
#include <stdint.h>

struct span {
    int64_t start_ns, end_ns;
    uint32_t label;  /* which frame it stands for */
    uint32_t serial; /* of two with equal times, the outer has the lower */
};

/* Sorts so that spans can be popped off the end in the order in which they open: by start, and
 * outer before inner. */
void sort_spans_last_first(struct span *spans, size_t count);

#endif
