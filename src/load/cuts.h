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

/* How much each stretch of a run's time holds. Start with `launches` alone. */
struct density {
    int64_t launches; /* of a slice */

    /* A tick is the time of an event after each so many. A cut is the start of a call, about as
     * often. */
    ticks ticks, cuts;
    int64_t since_tick, since_cut; /* in weight */
};

/* Events may come in any order. */
void density_add(struct density *d, int64_t start_ns, bool is_call);
void density_free(struct density *d);

/* The first slice has no start, and the last no end. */
struct slice_cut {
    struct extent own;
    struct extent seen;  /* that and the margins */
    int64_t work_end_ns; /* the work of its last calls is sought until then */
    uint32_t thinning;   /* it takes one in so many of the host's samples */
};

typedef VEC(struct slice_cut) slice_cuts;

slice_cuts cut_slices(struct density *d);

#endif
