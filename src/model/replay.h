/* Runs a recorded program again under CUDA's rules, with something changed. */
#ifndef WHYWAIT_MODEL_REPLAY_H
#define WHYWAIT_MODEL_REPLAY_H

#include "model/model.h"

/* What a fix does to a call. */
enum replay_edit {
    EDIT_NONE,
    EDIT_NO_WAIT,    /* it does its own work, and waits for nothing */
    EDIT_ASYNC,      /* it only enqueues, and a copy runs at the speed of pinned memory */
    EDIT_REMOVE,     /* it is hoisted or deleted */
    EDIT_OWN_STREAM, /* its work no longer orders, or is ordered by, other streams */
};

/* All zero is the run as recorded. */
struct scenario {
    const uint32_t *fix_of;  /* by call: an index in `edits`, or NONE */
    const uint8_t *edits;    /* enum replay_edit */
    bool without_recorder;   /* take the profiler's own cost out */
    bool per_thread_streams; /* the default stream orders no other */
    bool blocking_launches;
    int64_t queue_depth;
    int64_t batch; /* work reaches the GPU so many at a time, or at a wait */
    double gpu_speed, host_speed;
};

/* When everything happened in a replay. */
struct timeline {
    int64_t *call_start_ns, *call_end_ns, *node_start_ns, *node_end_ns;
};

/* Returns when host and GPU have both finished. `timeline` may be NULL. */
int64_t replay(const struct model *m, const struct scenario *scenario, struct timeline *timeline);
void timeline_free(struct timeline *timeline);
/* The same. `pending_ns`, by step, gets how long a call waited, or would have without its fix. */
int64_t replay_pending(const struct model *m, const struct scenario *scenario, int64_t *pending_ns);

#endif
