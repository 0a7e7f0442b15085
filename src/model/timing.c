/* Splits recorded times into the parts that a replay keeps and the parts that it works out anew.
 *
 * Work starts after the later of two things: its launch, and the work before it. A call returns
 * after the later of two things as well: its own work on the host, and what it waits for. Only the
 * later one shows its true delay in a recording. The other is given the usual delay, cut down to
 * what the recording allows, so that an unchanged replay gives the recorded times. */
#include "model/timing.h"

#include <stdlib.h>

#include "model/heap.h"
#include "model/shares.h"
#include "model/work.h"
#include "trace/links.h"

#define USUAL_LATENCY_NS (5 * US) /* from a launch to its start on an idle H100 */

/* After a longer gap than this, the work was probably not in the queue yet. */
#define MAX_QUEUED_GAP_NS (2 * US)

/* Such delays hint that another process uses the GPU. On an H100, two processes that take turns
 * delay each other's work by about 250 µs. */
#define UNEXPLAINED_DELAY_NS (100 * US)

/* An inferred predecessor is sought among so many of the latest ends. It keeps the pass linear. */
enum { MAX_INFERENCE_CANDIDATES = 8 };

static int64_t clamp(int64_t ns, int64_t max_ns)
{
    return max64(0, min64(ns, max_ns));
}

/* When the node's call gave it to the GPU. A call that waits does so after the wait. */
static int64_t submit_time_ns(const struct model *m, const struct node *node)
{
    const struct wait_info *wait = call_wait(m, node->call);
    int64_t start_ns = call_start_ns(m, node->call);
    uint32_t awaited = awaited_before_work(wait);

    if (awaited == NONE)
        return start_ns;
    return max64(start_ns, m->nodes.at[awaited].end_ns);
}

/* The timed nodes, sorted by end, from which edges can be inferred. A trace that shows the events
 * by which streams wait for each other needs no such edges, and gets an empty list. */
static heap ends_for_inference(const struct model *m)
{
    heap ends = {0};

    if (m->trace->evidence & SHOWS_ARGUMENTS)
        return ends;

    for (uint32_t id = 0; id < m->nodes.count; id++)
        if (m->nodes.at[id].flags & NODE_TIMED)
            VEC_PUSH(&ends, (struct due){.ns = m->nodes.at[id].end_ns, .node = id});
    VEC_SORT(&ends, compare_dues);
    return ends;
}

/* Work that was launched before node `id` and ended just before it started, or NONE. */
static uint32_t ended_just_before(const struct model *m, const heap *ends, uint32_t id)
{
    if (!ends->count)
        return NONE;

    int64_t start_ns = m->nodes.at[id].start_ns;
    uint32_t ended = VEC_BELOW(ends, ns, start_ns + 1);
    uint32_t candidates = (uint32_t)min64(ended, MAX_INFERENCE_CANDIDATES);

    for (uint32_t back = 1; back <= candidates; back++) {
        struct due end = ends->at[ended - back];

        if (start_ns - end.ns >= SIGNIFICANT_DELAY_NS)
            break;
        if (end.node < id)
            return end.node;
    }
    return NONE;
}

/* When the work before a node had ended. If the node started much later, and just after other work
 * had ended, it is taken to have waited for that work, through an event that the trace lacks. */
static int64_t infer_ready_ns(struct model *m, uint32_t id, int64_t submitted_ns, const heap *ends)
{
    int64_t ready_ns = node_ready_ns(m, id);

    if (m->nodes.at[id].start_ns - max64(ready_ns, submitted_ns) <= SIGNIFICANT_DELAY_NS)
        return ready_ns;

    uint32_t inferred = ended_just_before(m, ends, id);
    if (inferred == NONE)
        return ready_ns;

    map_set(&m->inferred, id, inferred);
    return max64(ready_ns, m->nodes.at[inferred].end_ns);
}

static void set_delays(struct node *node, int64_t latency_ns, int64_t gap_ns, bool was_queued)
{
    if (was_queued) {
        node->flags |= NODE_QUEUED;
        node->delay_ns = max64(0, gap_ns);
        node->usual_ns = (uint16_t)clamp(latency_ns, USUAL_LATENCY_NS);
    } else {
        node->delay_ns = max64(0, latency_ns);
        node->usual_ns = (uint16_t)clamp(gap_ns, USUAL_GAP_NS);
    }
}

/* `got_room_ns` is when the node's unit last ceased to be full before the node started. */
static void time_node(struct model *m, uint32_t id, int64_t got_room_ns, const heap *ends)
{
    struct node *node = &m->nodes.at[id];
    int64_t submitted_ns = submit_time_ns(m, node);
    int64_t ready_ns = infer_ready_ns(m, id, submitted_ns, ends);
    int64_t latency_ns = node->start_ns - submitted_ns;
    int64_t gap_ns = node->start_ns - ready_ns;

    /* A wait for room is one that the replay works out anew, so neither delay includes it. */
    bool waited_for_room = got_room_ns > max64(ready_ns, submitted_ns) &&
                           node->start_ns - got_room_ns < SIGNIFICANT_DELAY_NS;
    if (waited_for_room) {
        set_delays(node, min64(latency_ns, USUAL_LATENCY_NS), gap_ns, false);
        return;
    }

    /* A slow call may submit its work as late as its return, unless it waits for that work. */
    int64_t surely_submitted_ns = m->trace->calls.at[node->call].end_ns;
    if (call_wait(m, node->call)->scope == WAIT_OWN)
        surely_submitted_ns = submitted_ns;

    bool found_stream_idle = submitted_ns + USUAL_LATENCY_NS >= ready_ns;
    bool was_submitted_late = surely_submitted_ns > ready_ns && gap_ns > MAX_QUEUED_GAP_NS;
    set_delays(node, latency_ns, gap_ns, !found_stream_idle && !was_submitted_late);

    int64_t idle_ns = node->start_ns - max64(ready_ns, surely_submitted_ns);
    if (idle_ns > UNEXPLAINED_DELAY_NS && !call_was_queued(m->trace, model_call(m, node->call)))
        m->unexplained_ns += idle_ns;
}

/* All that exceeds a usual launch was spent waiting for room. */
static void time_full_queue(const struct model *m, uint32_t call, struct wait_info *wait)
{
    int64_t room_ns = 0;
    if (wait->ahead != NONE)
        room_ns = m->nodes.at[wait->ahead].end_ns;

    wait->blocked_ns = max64(0, call_duration_ns(m, call) - m->profile.launch_ns);
    wait->tail_ns = max64(0, m->trace->calls.at[call].end_ns - room_ns);
}

static void time_wait(const struct model *m, uint32_t call, struct wait_info *wait)
{
    uint32_t id = call_waits_at(m, call);
    const struct node *awaited = &m->nodes.at[id];
    int64_t start_ns = call_start_ns(m, call);
    int64_t duration_ns = call_duration_ns(m, call);

    /* A blocking launch is blocked by its own kernel too. A copy's own transfer does not count. */
    int64_t blocked_ns = max64(0, node_ready_ns(m, id) - start_ns);
    if (wait->scope == WAIT_OWN && launches_kernels(model_kind(m, call)))
        blocked_ns += awaited->end_ns - awaited->start_ns;
    wait->blocked_ns = clamp(blocked_ns, duration_ns);

    /* If the work was done before the call began, the recording does not show the tail. */
    if (awaited->end_ns > start_ns)
        wait->tail_ns = max64(0, start_ns + duration_ns - awaited->end_ns);
    else
        wait->tail_ns = min64(duration_ns, USUAL_TAIL_NS);
}

void find_timing(struct model *m)
{
    int64_t *got_room_ns = xcalloc(m->nodes.count, sizeof *got_room_ns);
    heap ends = ends_for_inference(m);

    find_shares(m, got_room_ns);
    for (uint32_t id = 0; id < m->nodes.count; id++)
        if (m->nodes.at[id].flags & NODE_TIMED)
            time_node(m, id, got_room_ns[id], &ends);

    free(ends.at);
    free(got_room_ns);

    for (uint32_t call = 0; call < m->trace->calls.count; call++) {
        enum block_reason reason = call_wait(m, call)->block_reason;

        if (reason == BLOCK_QUEUE_FULL)
            time_full_queue(m, call, call_own_wait(m, call));
        else if (reason != BLOCK_NONE)
            time_wait(m, call, call_own_wait(m, call));
    }
}
