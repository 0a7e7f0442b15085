/* A long recording is cut into slices, and each becomes a trace. Part of trace.h.
 *
 *     earlier calls | margin |          own time          | margin |
 *
 * The own times of all slices tile the run, and a slice answers only for the calls that start in
 * its own. The margins are its neighbours' time. They show what its first calls wait for, and what
 * follows its last. docs/internals/long-traces.md has the rest. */
#ifndef WHYWAIT_TRACE_SLICE_H
#define WHYWAIT_TRACE_SLICE_H

#include "api/api.h"
#include "base/map.h"

/* When in the run something first and last began, and how often. */
struct recurrence {
    int64_t first_ns, last_ns;
    uint64_t count;
};

/* Calls of one name on one stack. There may be several such for each. */
struct call_recurrence {
    uint32_t stack;
    uint64_t name_key; /* the hash of the name without its suffixes */
    struct recurrence seen;
};

struct range_recurrence {
    uint32_t name;
    struct recurrence seen;
};

/* What is known of the whole run before any slice is looked into. Names and frames have the same
 * indices in all its slices. */
struct outline {
    uint64_t calls;
    VEC(struct call_recurrence) statements;
    VEC(struct range_recurrence) ranges;
    struct recurrence profiler_starts;
    struct recurrence submissions; /* the calls that give the GPU work */
    bool has_collectives, has_samples;
    int64_t first_thread; /* the id of the one that made the first call, or 0 */
};

/* All zero for a trace that is whole. */
struct trace_slice {
    const struct outline *outline; /* borrowed */
    bool has_before, has_after;    /* whether there are such slices */
    int64_t offset_ns;             /* the run's time at this trace's 0 */
    int64_t own_start_ns, own_end_ns;
};

static inline bool is_own_time(const struct trace_slice *slice, int64_t ns)
{
    return (!slice->has_before || ns >= slice->own_start_ns) &&
           (!slice->has_after || ns < slice->own_end_ns);
}

static inline bool is_submission(enum api_kind kind)
{
    return kind == API_LAUNCH || kind == API_GRAPH_LAUNCH || kind == API_COPY || kind == API_MEMSET;
}

static inline void recurrence_add(struct recurrence *whole, struct recurrence part)
{
    if (!whole->count) {
        *whole = part;
        return;
    }

    whole->first_ns = min64(whole->first_ns, part.first_ns);
    whole->last_ns = max64(whole->last_ns, part.last_ns);
    whole->count += part.count;
}

#endif
