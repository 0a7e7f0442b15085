/* What a fix or a what-if does to the length of a call and of its work. */
#include "model/costs.h"

#include "model/build.h"

/* What recording adds to a call with a stack, by bench/overhead.py. */
#define RECORDER_NS 1400

static void take_out_recorder(const struct model *m, const struct call *call, int64_t tool_ns,
                              struct call_cost *cost)
{
    cost->own_ns = max64(0, cost->own_ns - tool_ns);
    if (!m->trace->own_format || !call->stack)
        return;
    int64_t before_ns = min64(cost->pause_ns, RECORDER_NS);
    cost->pause_ns -= before_ns;
    cost->own_ns = max64(0, cost->own_ns - (RECORDER_NS - before_ns));
}

void cost_of_call(const struct model *m, const struct scenario *s, uint32_t index, int64_t pause_ns,
                  struct call_cost *cost)
{
    const struct call *call = &m->trace->calls.at[index];
    const struct wait_info *step = call_wait(m, index);
    enum api_kind kind = call_kind(m->trace, call);
    enum replay_edit remedy = edit_of(s, index);
    *cost =
        (struct call_cost){pause_ns, call_ns(call) - step->blocked_ns,
                           step->block_reason ? step->tail_ns : min64(call_ns(call), USUAL_TAIL_NS),
                           .waits = step->block_reason != BLOCK_NONE};
    if (s->without_recorder)
        take_out_recorder(m, call, step->tool_us * US, cost);
    if (remedy == EDIT_ASYNC)
        cost->own_ns = min64(cost->own_ns, m->profile.launch_ns);
    else if (remedy == EDIT_REMOVE)
        cost->own_ns = 0;
    if ((remedy != EDIT_NONE && remedy != EDIT_OWN_STREAM) ||
        (s->queue_depth && step->block_reason == BLOCK_QUEUE_FULL))
        cost->waits = false;
    cost->waits_for_own = cost->waits && step->scope == WAIT_OWN;
    if (s->blocking_launches && kind == API_LAUNCH && m->work_of[index] != NONE)
        cost->waits_for_own = true;
    if (kind != API_INIT) { /* start-up is the driver's and the GPU's time */
        cost->pause_ns = faster(cost->pause_ns, s->host_speed);
        cost->own_ns = faster(cost->own_ns, s->host_speed);
    }
}

static int64_t pinned_ns(const struct model *m, const struct call *call)
{
    int64_t rate = call->direction == COPY_H2D ? m->profile.upload_bytes_per_ms
                                               : m->profile.download_bytes_per_ms;
    double ns = 2 * US + (double)call_bytes(m->trace, call) * MS / (double)max64(rate, 1);
    return ns < 1e15 ? (int64_t)ns : INT64_MAX;
}

int64_t latency_of(const struct model *m, const struct scenario *s, const struct node *node)
{
    int64_t ns = node_latency_ns(node);
    if (s->without_recorder) /* what held the call up also held its work up */
        ns = max64(0, ns - call_wait(m, node->call)->tool_us * US);
    return edit_of(s, node->call) == EDIT_ASYNC ? min64(ns, 2 * m->profile.launch_ns) : ns;
}

int64_t length_of(const struct model *m, const struct scenario *s, const struct node *node)
{
    if (node->unit == UNIT_SMS)
        return node->flags & NODE_TIMED ? faster(node->work_ns, s->gpu_speed) : node->work_ns;
    const struct call *call = &m->trace->calls.at[node->call];
    bool gets_pinned = edit_of(s, node->call) == EDIT_ASYNC && call->memory == MEMORY_PAGEABLE;
    return gets_pinned ? min64(node->work_ns, pinned_ns(m, call)) : node->work_ns;
}
