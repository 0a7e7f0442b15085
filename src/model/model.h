/* A recorded run as CUDA's execution rules see it: which work must follow which, what each call
 * waited for, and how long each piece takes by itself. replay.h runs it again with changes.
 *
 * A call may own two nodes of a graph: its gate, which is done when all that the call waits for is
 * done, and its work. Nodes are numbered in the order of the calls, and every edge comes from a
 * lower number, so the graph has no cycle and one pass visits it in order. */
#ifndef WHYWAIT_MODEL_MODEL_H
#define WHYWAIT_MODEL_MODEL_H

#include "model/profile.h"
#include "trace/trace.h"

/* Why a call holds its thread. All but the first two are found from the timeline alone. */
enum block_reason {
    BLOCK_NONE,
    BLOCK_BY_RULE, /* api_waits_for() says so, or it is a polling loop */
    BLOCK_SYNC_LAUNCH,
    BLOCK_QUEUE_FULL,
    BLOCK_LOAD,
    BLOCK_RECONFIGURE,
    BLOCK_UNEXPLAINED,
};

/* How a call waits. It ends at the later of its own work's end and tail_ns after what it waits for.
 * Calls that wait for nothing, which are the bulk of a long trace, share step 0, unless
 * another thread waits for them. */
struct wait_info {
    int64_t blocked_ns; /* spent waiting for the GPU; the rest of the call is its own work */
    int64_t tail_ns;
    uint32_t sync_node;          /* or NONE */
    uint32_t tool_us;            /* of the profiler's own work inside it */
    uint32_t ahead;              /* BLOCK_QUEUE_FULL: the node whose end made room, or NONE */
    uint8_t block_reason, scope; /* enum block_reason, enum wait_scope */
    bool is_from_timeline; /* the rule has a condition that only the timeline shows to be met */
    uint8_t handovers;     /* calls of other threads that had to end before it could start */
    uint32_t first_handover;
};

enum node_flag {
    NODE_SYNC = 1 << 0,
    NODE_TIMED = 1 << 1, /* the GPU recorded its times; else they follow from its neighbours */
    NODE_HAS_DURATION = 1 << 2,   /* it takes time, unlike an event record */
    NODE_OVERSUBSCRIBED = 1 << 3, /* it was seen to start on a unit that looked full */
    NODE_QUEUED = 1 << 4,         /* `delay_ns` is its gap, not its latency */
};

/* It starts at the later of its latency after its call hands it over and its gap after the nodes
 * before it, once its unit has room, and then needs work_ns of that unit. Only the later of the two
 * shows in a recording, as delay_ns; the other is the usual few microseconds. */
struct node {
    int64_t start_ns, end_ns; /* as recorded */
    int64_t delay_ns, work_ns;
    uint32_t call;
    uint32_t before; /* in its stream, or NONE */
    uint16_t usual_ns;
    uint16_t share; /* of its unit, in 1/WHOLE_UNIT; 0 if it needs none */
    uint8_t unit, flags;
};

enum unit { UNIT_SMS, UNIT_UPLOAD, UNIT_DOWNLOAD, UNIT_COUNT }; /* of each device */
enum { WHOLE_UNIT = 1 << 15 };

enum edge_kind { EDGE_STREAM, EDGE_EVENT, EDGE_LEGACY, EDGE_DEVICE, EDGE_INFERRED };

struct edge {
    uint32_t from;
    uint8_t kind; /* enum edge_kind */
} __attribute__((packed));

/* Node n's edges are first_edge[n] up to first_edge[n + 1]; likewise the nodes after it. */
struct graph {
    VEC(struct edge) edges;
    uint32_t *first_edge, *first_after, *after;
};

struct model {
    const struct trace *trace;
    struct profile profile;
    VEC(struct wait_info) waits;
    uint32_t *wait_of; /* by call */
    uint32_t *work_of; /* by call: its node, or NONE */
    VEC(struct node) nodes;
    struct graph graph;
    struct map inferred; /* by node: one that it evidently followed, for a reason not on record */
    uint32_t *queue_limits;  /* see find_queue_limits() */
    VEC(uint32_t) handovers; /* calls; see struct wait_info */
    uint32_t *first_call;    /* by thread, or NONE */
    uint32_t *next_call;     /* of the same thread, or NONE */

    int64_t host_end_ns;
    int64_t queue_depth; /* the profile's, or the deepest seen if that is more */
    bool launches_block, has_legacy_edges;
    bool has_untimed;       /* work that takes time, and has no GPU record */
    uint32_t free_threads;  /* that ran beside others, at a pace that the trace cannot explain */
    uint64_t untimed_work;  /* launches and copies that have no GPU record */
    uint64_t broken_orders; /* times that the recording contradicts a guaranteed order */
    int64_t unexplained_ns; /* that ready work waited for a GPU that looked free */
};

struct model *model_new(struct trace *t, const struct profile *profile);
void model_free(struct model *m);

/* When the last of the nodes before `node` ended, and which that is (NONE if there are none).
 * `end_ns` is by node, or NULL for the recording. */
int64_t model_ready_ns(const struct model *m, const struct graph *g, const int64_t *end_ns,
                       uint32_t node, uint32_t *last);

enum { WARP = 32 };

/* The share of its device, from 0 to 1, that a kernel's blocks take up. */
double kernel_share(const struct kernel *k, const struct device *device);
/* How many of its blocks one multiprocessor holds at a time. */
uint32_t kernel_blocks_per_sm(const struct kernel *k, const struct device *device);

static inline int64_t call_ns(const struct call *call)
{
    return call->end_ns - call->start_ns;
}

/* When the driver took the call. That is its start, unless it was locked out. */
static inline int64_t call_start_ns(const struct model *m, uint32_t call)
{
    return m->trace->calls.at[call].start_ns;
}

/* From there to its end. */
static inline int64_t call_duration_ns(const struct model *m, uint32_t call)
{
    return m->trace->calls.at[call].end_ns - call_start_ns(m, call);
}

/* The call that the driver took as the process's nth, counted from 0. */
static inline uint32_t call_in_driver_order(const struct model *m, uint32_t nth)
{
    (void)m;
    return nth;
}

/* How long other threads' calls stood at the driver's lock, in all, while `call` held it. */
int64_t call_locked_out_ns(const struct model *m, uint32_t call);

static inline uint64_t volume(const uint32_t sizes[3])
{
    return (uint64_t)sizes[0] * sizes[1] * sizes[2];
}

static inline const struct wait_info *call_wait(const struct model *m, uint32_t call)
{
    return &m->waits.at[m->wait_of[call]];
}

/* The node for whose predecessors a call waits, or NONE. */
static inline uint32_t call_waits_at(const struct model *m, uint32_t call)
{
    const struct wait_info *step = call_wait(m, call);
    return step->scope == WAIT_OWN ? m->work_of[call] : step->sync_node;
}

static inline int64_t node_latency_ns(const struct node *node)
{
    return node->flags & NODE_QUEUED ? node->usual_ns : node->delay_ns;
}

static inline int64_t node_gap_ns(const struct node *node)
{
    return node->flags & NODE_QUEUED ? node->delay_ns : node->usual_ns;
}

#endif
