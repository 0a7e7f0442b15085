/* Where a long trace is cut into slices. */
#ifndef WHYWAIT_LOAD_CUTS_H
#define WHYWAIT_LOAD_CUTS_H

#include <stdbool.h>

#include "base/alloc.h"

/* On the file's clock. */
struct extent {
    int64_t start_ns, end_ns;
};

static inline bool overlaps(struct extent event, int64_t start_ns, int64_t end_ns)
{
    return event.end_ns >= start_ns && event.start_ns < end_ns;
}

/* The launches of a slice, for a trace with so many bytes of events; 0 if it is taken whole. */
int64_t slice_launches(uint64_t event_bytes);

typedef VEC(int64_t) ticks;

struct long_call {
    int64_t start_ns; /* or that of the call before it, if they belong together */
    uint64_t ns;
};

/* How much each stretch of a run's time holds. Start with `launches` alone. */
struct density {
    int64_t launches; /* of a slice */

    /* A tick is the time of an event after each so many. A cut is the start of a call, about as
     * often. */
    ticks ticks, cuts;
    int64_t since_tick, since_cut; /* in weight */

    VEC(struct long_call) long_calls; /* the longest from each cut to the next */
    struct long_call longest;         /* since the last */
    struct extent last_call;
};

/* Events may come in any order. */
void density_add(struct density *d, struct extent event, bool is_call);
void density_free(struct density *d);

/* The first slice has no start, and the last no end. */
struct slice_cut {
    struct extent own;
    struct extent seen;  /* that and the margins */
    int64_t work_end_ns; /* the work of its last calls is sought until then */
    uint32_t thinning;   /* it takes one in so many of the host's samples */
};

static inline bool is_last_cut(const struct slice_cut *cut)
{
    return cut->own.end_ns == INT64_MAX;
}

typedef VEC(struct slice_cut) slice_cuts;

slice_cuts cut_slices(struct density *d);

#endif
