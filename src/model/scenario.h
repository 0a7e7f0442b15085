/* The changes with which a recorded run is replayed. */
#ifndef WHYWAIT_MODEL_SCENARIO_H
#define WHYWAIT_MODEL_SCENARIO_H

#include <stdbool.h>

#include "base/alloc.h"

/* What a fix does to a call. */
enum replay_edit {
    EDIT_NONE,
    EDIT_NO_WAIT,    /* it does its own work, and waits for nothing */
    EDIT_ASYNC,      /* it only enqueues, and a copy runs at the speed of pinned memory */
    EDIT_REMOVE,     /* it is hoisted or deleted */
    EDIT_OWN_STREAM, /* its work no longer orders, or is ordered by, other streams */
    EDIT_GRAPH,      /* a graph holds its work, so neither it nor the way to it takes any time */
    EDIT_PINNED,     /* a copy still blocks, and runs at the speed of pinned memory */
    EDIT_MERGE,      /* a copy's bytes travel with the next copy */
    EDIT_NO_COPY,    /* a copy is deleted, with its transfer */
    EDIT_TAILORED,   /* as its entry in `changes` says */
};

struct changes;

/* All zero is the run as recorded. */
struct scenario {
    const uint32_t *fix_of;         /* by call: an index in `edits`, or NONE */
    const uint32_t *fix_of_segment; /* likewise; any edit removes a segment */
    const uint8_t *edits;           /* enum replay_edit */
    const struct changes *changes;

    bool without_recorder;        /* take the profiler's own cost out */
    bool per_thread_streams;      /* the default stream orders no other */
    bool blocking_launches;       /* each launch waits for its kernel */
    int64_t queue_depth;          /* of every stream */
    int64_t batch;                /* work reaches the GPU so many pieces at a time, or at a wait */
    double gpu_speed, host_speed; /* 2 is twice as fast */

    /* So many calls only lead up to what is measured: the time that their work wins is left out. */
    uint32_t lead_in;
};

static inline enum replay_edit edit_of(const struct scenario *s, uint32_t call)
{
    if (!s->fix_of || s->fix_of[call] == NONE)
        return EDIT_NONE;
    return s->edits[s->fix_of[call]];
}

static inline bool is_segment_removed(const struct scenario *s, uint32_t segment)
{
    if (!s->fix_of_segment || s->fix_of_segment[segment] == NONE)
        return false;
    return s->edits[s->fix_of_segment[segment]] != EDIT_NONE;
}

#endif
