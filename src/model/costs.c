/* What a fix or a what-if does to the length of a pause, of a call and of its work. In the scenario
 * that is all zero, each keeps its recorded length. */
#include "model/costs.h"

#include "model/changes.h"
#include "model/timing.h"

/* What a copy from or to pinned memory takes on the GPU, however small it is. */
#define COPY_SETUP_NS (2 * US)

/* Longer than any run, and still safe to convert to an integer. */
#define MAX_TRANSFER_NS 1e15

/* A speed of 0 means "as recorded". */
static int64_t at_speed(int64_t ns, double speed)
{
    if (speed > 0)
        return (int64_t)((double)ns / speed);
    return ns;
}

bool has_profiler_cost(const struct model *m)
{
    for (uint32_t i = 0; i < m->waits.count; i++)
        if (m->waits.at[i].tool_us)
            return true;
    for (uint32_t call = 0; call < m->trace->calls.count; call++)
        if (profiler_cost_ns(m, call))
            return true;
    return false;
}

/* Starting CUDA is the driver's and the GPU's time, which a faster host does not shorten. */
static int64_t at_host_speed(const struct model *m, const struct scenario *s,
                             const struct call *call, int64_t ns)
{
    if (s->host_speed > 0 && call_kind(m->trace, call) != API_INIT)
        return at_speed(ns, s->host_speed);
    return ns;
}

int64_t dispatch_ns(const struct model *m, const struct scenario *s, uint32_t call,
                    int64_t recorded_ns)
{
    if (edit_of(s, call) == EDIT_GRAPH)
        return 0;
    return at_host_speed(m, s, &m->trace->calls.at[call], recorded_ns);
}

int64_t host_time_ns(const struct scenario *s, int64_t recorded_ns)
{
    return at_speed(recorded_ns, s->host_speed);
}

/* Whether a fix spares a copy the driver's staging. */
static bool skips_staging(enum replay_edit edit)
{
    return edit == EDIT_ASYNC || edit == EDIT_PINNED || edit == EDIT_MERGE;
}

/* Whether a call that waited in the recording does so in the scenario. */
static bool still_waits(const struct scenario *s, const struct wait_info *wait,
                        enum replay_edit edit)
{
    if (wait->block_reason == BLOCK_NONE)
        return false;

    /* With another depth, the replay finds by itself which launches meet a full queue. */
    if (wait->block_reason == BLOCK_QUEUE_FULL && s->queue_depth)
        return false;
    return edit == EDIT_NONE || edit == EDIT_OWN_STREAM || edit == EDIT_PINNED ||
           edit == EDIT_TAILORED;
}

void cost_of_call(const struct model *m, const struct scenario *s, uint32_t index,
                  int64_t recorded_pause_ns, struct call_cost *cost)
{
    const struct call *call = &m->trace->calls.at[index];
    const struct wait_info *wait = call_wait(m, index);
    enum replay_edit edit = edit_of(s, index);
    int64_t duration_ns = call_duration_ns(m, index);
    int64_t own_ns = duration_ns - wait->blocked_ns;
    int64_t pause_ns = recorded_pause_ns;

    /* The recorder's cost comes out of the pause as far as that goes, and then out of the call. */
    if (s->without_recorder) {
        int64_t cost_ns = profiler_cost_ns(m, index);

        own_ns = max64(0, own_ns - max64(0, cost_ns - pause_ns) - wait->tool_us * US);
        pause_ns = max64(0, pause_ns - cost_ns);
    }

    if (edit == EDIT_REMOVE || edit == EDIT_NO_COPY || edit == EDIT_GRAPH || edit == EDIT_MERGE)
        own_ns = 0;
    else if (skips_staging(edit))
        own_ns = min64(own_ns, m->profile.launch_ns);

    struct call_cost result = {
        .pause_ns = dispatch_ns(m, s, index, pause_ns),
        .own_ns = at_host_speed(m, s, call, own_ns),
        .tail_ns = wait->tail_ns,
        .waits = still_waits(s, wait, edit),
    };
    result.waits_for_own = result.waits && wait->scope == WAIT_OWN;

    /* A pool that keeps its memory has nothing to unmap in the wait. */
    uint32_t refill = call_refill(m, index);
    if (refill != NONE && edit_of(s, refill) != EDIT_NONE) {
        result.own_ns = min64(result.own_ns, USUAL_TAIL_NS);
        result.tail_ns = min64(result.tail_ns, USUAL_TAIL_NS);
    }

    /* With pinned memory, a blocking copy returns as soon as its transfer has ended. */
    if (edit == EDIT_PINNED) {
        result.waits_for_own = true;
        result.tail_ns = min64(result.tail_ns, USUAL_TAIL_NS);
    }

    /* The scenario can make a launch wait that did not, and so has no recorded tail. */
    if (s->blocking_launches && call_kind(m->trace, call) == API_LAUNCH &&
        m->work_of[index] != NONE) {
        result.waits_for_own = true;
        if (wait->block_reason == BLOCK_NONE)
            result.tail_ns = min64(duration_ns, USUAL_TAIL_NS);
    }
    *cost = result;
}

int64_t latency_of(const struct model *m, const struct scenario *s, const struct node *node)
{
    if (edit_of(s, node->call) == EDIT_NO_COPY)
        return 0;

    int64_t ns = max64(0, node_latency_ns(node) - delay_cut_ns(s, node));

    /* The profiler's work inside a call also delayed what the call submitted. */
    if (s->without_recorder)
        ns = max64(0, ns - call_wait(m, node->call)->tool_us * US);

    enum replay_edit edit = edit_of(s, node->call);

    if (skips_staging(edit) || edit == EDIT_GRAPH)
        ns = min64(ns, max_async_latency_ns(m));
    return ns;
}

/* How long a copy would take with pinned memory. */
static int64_t pinned_transfer_ns(const struct model *m, const struct call *call)
{
    int64_t bytes_per_ms = m->profile.download_bytes_per_ms;
    if (call->direction == COPY_H2D)
        bytes_per_ms = m->profile.upload_bytes_per_ms;

    double bytes = (double)call_bytes(m->trace, call);
    double ns = COPY_SETUP_NS + bytes * MS / (double)max64(bytes_per_ms, 1);
    if (ns >= MAX_TRANSFER_NS)
        return INT64_MAX;
    return (int64_t)ns;
}

int64_t length_of(const struct model *m, const struct scenario *s, const struct node *node)
{
    if (edit_of(s, node->call) == EDIT_NO_COPY)
        return 0;
    if (edit_of(s, node->call) == EDIT_TAILORED)
        return max64(0, node->work_ns - change_of(s, node->call)->work_cut_ns);

    /* A faster GPU shortens neither host functions nor transfers. */
    if (!(node->flags & NODE_TIMED))
        return node->work_ns;
    if (node->unit == UNIT_SMS && edit_of(s, node->call) == EDIT_GRAPH)
        return at_speed(length_in_graph_ns(node), s->gpu_speed);
    if (node->unit == UNIT_SMS)
        return at_speed(node->work_ns, s->gpu_speed);

    const struct call *call = &m->trace->calls.at[node->call];
    enum replay_edit edit = edit_of(s, node->call);

    if (edit == EDIT_MERGE)
        return min64(node->work_ns, pinned_transfer_ns(m, call) - COPY_SETUP_NS);
    if (skips_staging(edit) && call->memory == MEMORY_PAGEABLE)
        return min64(node->work_ns, pinned_transfer_ns(m, call));
    return node->work_ns;
}
