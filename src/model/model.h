/* A recorded run as CUDA's execution rules see it: which work must follow which, what each call
 * waited for, and how long each piece takes by itself. replay.h runs it again with changes.
 *
 * The GPU's side is a graph. A call owns up to two of its nodes: a sync node, which ends when all
 * that the call waits for has ended, and a work node, for what the call puts into a stream.
 *
 *     launch(A, s1)         0: work A
 *     launch(B, s2)         1: work B
 *     cudaFree(p)           2: sync, after 0 and 1
 *     launch(C, s1)         3: work C, after 0
 *
 * There is no edge from 2 to 3. C came after B only because the host was blocked, so a replay
 * without the free lets them overlap.
 *
 * Nodes are numbered in the order in which the driver took the calls, and every edge comes from a
 * lower number. So the graph has no cycle, and one pass visits it in order. */
#ifndef WHYWAIT_MODEL_MODEL_H
#define WHYWAIT_MODEL_MODEL_H

#include "model/kernels.h"
#include "model/profile.h"
#include "model/segment.h"
#include "trace/trace.h"

/* Why a call blocks its thread. */
enum block_reason {
    BLOCK_NONE,
    BLOCK_BY_RULE, /* api_waits_for() says so, or it is a polling loop */

    /* No rule says that these calls wait. The timeline shows that they did. */
    BLOCK_SYNC_LAUNCH, /* every launch waits for its kernel, as under CUDA_LAUNCH_BLOCKING=1 */
    BLOCK_QUEUE_FULL,  /* its stream had no room for more work */
    BLOCK_LOAD,        /* the driver loaded code */
    BLOCK_RECONFIGURE, /* the context changed a limit, or grew its threads' stacks */
    BLOCK_UNEXPLAINED,
};

/* How a call waits. It returns when it has done its own work on the host, but no sooner than
 * tail_ns after the end of what it waits for.
 *
 * Most calls of a long trace have nothing to note here, and share entry 0 of the model's `waits`. A
 * call that another thread waits for always has an entry of its own. */
struct wait_info {
    int64_t blocked_ns; /* spent waiting for the GPU; the rest of the call is its own work */
    int64_t tail_ns;
    uint32_t sync_node;     /* or NONE */
    uint32_t tool_us;       /* of the profiler's own work inside it */
    uint32_t pause_tool_us; /* likewise in the pause before it; see tool_pauses.c */
    uint32_t ahead;         /* BLOCK_QUEUE_FULL: the node whose end made room, or NONE */
    uint8_t block_reason;   /* enum block_reason */
    uint8_t scope;          /* enum wait_scope */
    bool is_from_timeline;  /* the rule has a condition that only the timeline shows to be met */

    /* The calls of other threads that had to end before this one could start. */
    uint8_t handovers;       /* how many */
    uint32_t first_handover; /* where they begin in the model's `handovers` */
};

enum node_flag {
    NODE_SYNC = 1 << 0,  /* it is a sync node, not work */
    NODE_TIMED = 1 << 1, /* the GPU recorded its times; else they follow from its neighbours */
    NODE_HAS_DURATION = 1 << 2,   /* it takes time, unlike an event record */
    NODE_OVERSUBSCRIBED = 1 << 3, /* it was seen to start on a unit that looked full */
    NODE_QUEUED = 1 << 4,         /* `delay_ns` is its gap, not its latency */
};

/* A node can start when two delays have passed: its latency, after its call has submitted it, and
 * its gap, after the nodes before it have ended. It then needs room on its unit, for work_ns.
 *
 * A recording shows only the delay that ended last, which is kept as delay_ns. The other is taken
 * to be the usual few microseconds, and is kept as usual_ns. */
struct node {
    int64_t start_ns, end_ns; /* as recorded */
    int64_t delay_ns;
    int64_t work_ns; /* how long it takes with its unit to itself */
    uint32_t call;
    uint32_t before; /* in its stream, or NONE */
    uint16_t usual_ns;
    uint16_t share; /* of its unit, in 1/WHOLE_UNIT; 0 if it needs none */
    uint8_t unit;   /* enum unit */
    uint8_t flags;  /* enum node_flag */
};

/* The parts of a device that work competes for: its multiprocessors and two copy engines. */
enum unit { UNIT_SMS, UNIT_UPLOAD, UNIT_DOWNLOAD, UNIT_COUNT };
enum { WHOLE_UNIT = 1 << 15 };

/* The rule that puts one node after another. */
enum edge_kind {
    EDGE_STREAM,   /* a stream runs in order */
    EDGE_EVENT,    /* a wait for an event follows the event's record */
    EDGE_LEGACY,   /* the legacy stream and blocking streams wait for each other */
    EDGE_DEVICE,   /* a wait for several streams follows each, and the last such wait */
    EDGE_INFERRED, /* no rule on record, but the timeline suggests it */
};

struct edge {
    uint32_t from;
    uint8_t kind; /* enum edge_kind */
} __attribute__((packed));

/* The edges into node n are edges[first_edge[n]] up to edges[first_edge[n + 1]]. The nodes that
 * follow it directly are after[first_after[n]] up to after[first_after[n + 1]]. */
struct graph {
    VEC(struct edge) edges;
    uint32_t *first_edge;
    uint32_t *after;
    uint32_t *first_after;
};

/* The calls that waited for the driver's lock, as lockouts.c describes. All zero if none did. */
struct lockouts {
    struct map owner_of;    /* by locked-out call: the call that held the lock */
    struct map total_of;    /* by call that held it: an index in totals_ns */
    VEC(int64_t) totals_ns; /* for which it locked others out */
    uint32_t *driver_order; /* all calls, in the order in which the driver took them */
};

/* Many passes look for calls of a few kinds. This is far less for them to read than the calls. */
struct call_class {
    uint8_t kind; /* enum api_kind */
    bool is_deliberate_wait;
};

struct model {
    const struct trace *trace;
    struct profile profile;

    /* The host's side. */
    struct call_class *class_of; /* by call */
    VEC(struct wait_info) waits;
    uint32_t *wait_of;       /* by call: its index in `waits` */
    uint32_t *work_of;       /* by call: its work node, or NONE */
    uint32_t *first_call;    /* by thread, or NONE */
    uint32_t *next_call;     /* by call: the next of the same thread, or NONE */
    VEC(uint32_t) handovers; /* calls; see struct wait_info */
    struct lockouts lockouts;
    struct map refill_of;     /* see call_refill() */
    struct segments segments; /* none until segments_find() */
    int64_t host_end_ns;
    bool launches_block; /* each launch waits for its kernel */

    /* The GPU's side. */
    VEC(struct node) nodes;
    struct graph graph;
    struct map inferred;    /* by node: the source of its EDGE_INFERRED */
    uint32_t *queue_limits; /* by call; see queues.h */
    int64_t queue_depth;    /* the profile's, or the deepest seen if that is more */
    int64_t *bare_end_ns;   /* by node: its end in a replay without the profiler's cost; or NULL */
    bool has_legacy_edges;
    bool may_fill_unit; /* the work of several streams could be more than some unit has room for */
    bool has_untimed;   /* some work takes time, and has no GPU record */

    /* Reasons to doubt a replay. */
    uint32_t free_threads;  /* that ran beside others, at a pace that the trace cannot explain */
    uint64_t untimed_work;  /* launches that have no GPU record */
    uint64_t broken_orders; /* times that the recording contradicts a guaranteed order */
    int64_t unexplained_ns; /* that ready work waited for a GPU that looked free */
};

/* Completes the trace as complete.h describes, and builds its model. The trace must outlive the
 * model, and can have only one. */
struct model *model_new(struct trace *t, const struct profile *profile);
void model_free(struct model *m);

/* Returns when the last of the nodes before `node` ended, and puts that node in *last. If there are
 * none, these are 0 and NONE. `end_ns` is by node, or NULL for the recorded times. */
int64_t model_ready_ns(const struct model *m, const struct graph *g, const int64_t *end_ns,
                       uint32_t node, uint32_t *last);

/* The same for the recording, where it does not matter which node was last. */
static inline int64_t node_ready_ns(const struct model *m, uint32_t node)
{
    const struct graph *g = &m->graph;
    int64_t ready_ns = 0;

    for (uint32_t e = g->first_edge[node]; e < g->first_edge[node + 1]; e++)
        ready_ns = max64(ready_ns, m->nodes.at[g->edges.at[e].from].end_ns);
    return ready_ns;
}

static inline int64_t node_latency_ns(const struct node *node)
{
    if (node->flags & NODE_QUEUED)
        return node->usual_ns;
    return node->delay_ns;
}

static inline int64_t node_gap_ns(const struct node *node)
{
    if (node->flags & NODE_QUEUED)
        return node->delay_ns;
    return node->usual_ns;
}

/* The other thread's call that held the driver's lock when `call` was made, or NONE. */
static inline uint32_t call_lock_owner(const struct model *m, uint32_t call)
{
    if (!(m->trace->calls.at[call].flags & CALL_LOCKED_OUT))
        return NONE;
    return map_get(&m->lockouts.owner_of, call);
}

/* When the driver took the call. That is its recorded start, unless it was locked out. */
static inline int64_t call_start_ns(const struct model *m, uint32_t call)
{
    const struct call *calls = m->trace->calls.at;

    if (calls[call].flags & CALL_LOCKED_OUT)
        return min64(calls[call_lock_owner(m, call)].end_ns, calls[call].end_ns);
    return calls[call].start_ns;
}

/* From there to its end. */
static inline int64_t call_duration_ns(const struct model *m, uint32_t call)
{
    return m->trace->calls.at[call].end_ns - call_start_ns(m, call);
}

/* The call that the driver took as the process's nth, counted from 0. */
static inline uint32_t call_in_driver_order(const struct model *m, uint32_t nth)
{
    if (m->lockouts.driver_order)
        return m->lockouts.driver_order[nth];
    return nth;
}

/* The reverse: how many calls the driver took before this one. */
uint32_t call_driver_position(const struct model *m, uint32_t call);

/* How long other threads' calls waited for the driver's lock, in all, while `call` held it. */
static inline int64_t call_locked_out_ns(const struct model *m, uint32_t call)
{
    uint32_t total = map_get(&m->lockouts.total_of, call);

    if (total == NONE)
        return 0;
    return m->lockouts.totals_ns.at[total];
}

/* If a pool gave its memory back in this wait, the allocation that mapped it again. Else NONE. */
static inline uint32_t call_refill(const struct model *m, uint32_t call)
{
    return map_get(&m->refill_of, call);
}

static inline const struct wait_info *call_wait(const struct model *m, uint32_t call)
{
    return &m->waits.at[m->wait_of[call]];
}

/* The node for whose predecessors a call waits, or NONE. */
static inline uint32_t call_waits_at(const struct model *m, uint32_t call)
{
    const struct wait_info *wait = call_wait(m, call);

    if (wait->scope == WAIT_OWN)
        return m->work_of[call];
    return wait->sync_node;
}

/* The node whose end a call waits for before it submits its own work, or NONE. */
static inline uint32_t awaited_before_work(const struct wait_info *wait)
{
    if (wait->block_reason == BLOCK_QUEUE_FULL)
        return wait->ahead;
    return wait->sync_node;
}

/* For building the model: gives the call an entry in `waits` that it does not share, and returns
 * it. The pointer is valid until the next use of this function. */
struct wait_info *call_own_wait(struct model *m, uint32_t call);

#endif
