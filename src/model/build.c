/* Builds the model of a trace in stages, and frees it. Each stage reads only what the stages before
 * it have written. */
#include <stdlib.h>

#include "model/block_reasons.h"
#include "model/complete.h"
#include "model/counted.h"
#include "model/graph.h"
#include "model/handovers.h"
#include "model/lockouts.h"
#include "model/model.h"
#include "model/pools.h"
#include "model/queues.h"
#include "model/timing.h"
#include "model/tool_pauses.h"
#include "model/untimed.h"

static void link_calls_of_threads(struct model *m)
{
    const struct trace *t = m->trace;

    m->first_call = new_indices(t->threads.count);
    m->next_call = new_indices(t->calls.count);

    for (uint32_t i = t->calls.count; i-- > 0;) {
        uint32_t *first = &m->first_call[t->calls.at[i].thread];

        m->next_call[i] = *first;
        *first = i;
    }
}

static int64_t host_end_ns(const struct trace *t)
{
    int64_t last_call_ns = 0;
    for (uint32_t i = 0; i < t->calls.count; i++)
        last_call_ns = max64(last_call_ns, t->calls.at[i].end_ns);

    if (t->exit_ns)
        return max64(last_call_ns, t->exit_ns);

    int64_t last_op_ns = 0;
    for (uint32_t i = 0; i < t->ops.count; i++)
        last_op_ns = max64(last_op_ns, t->ops.at[i].end_ns);

    /* The trace does not say when the program exited. If it goes on after the GPU's last work, only
     * the host can have kept it going. Otherwise the host is done with its last call. */
    if (t->end_ns > last_op_ns)
        return t->end_ns;
    return last_call_ns;
}

/* Notes the profiler's own work in the calls that it slowed, so that a replay can take it out. */
static void add_tool_time(struct model *m)
{
    const struct trace *t = m->trace;

    for (uint32_t i = 0; i < t->marks.count; i++) {
        const struct mark *mark = &t->marks.at[i];
        uint32_t length_us = (uint32_t)((mark->end_ns - mark->start_ns) / US);

        if (mark->kind == MARK_TOOL && mark->call != NONE)
            call_own_wait(m, mark->call)->tool_us += length_us;
    }
}

static struct call_class *classify_calls(const struct trace *t)
{
    struct call_class *classes = xmalloc(t->calls.count * sizeof *classes);

    for (uint32_t i = 0; i < t->calls.count; i++) {
        enum api_kind kind = call_kind(t, &t->calls.at[i]);
        bool is_polled = t->calls.at[i].flags & CALL_POLLED;

        classes[i] = (struct call_class){(uint8_t)kind, api_is_explicit_wait(kind) || is_polled};
    }
    return classes;
}

static struct model *empty_model(const struct trace *t, const struct profile *profile)
{
    struct model *m = xcalloc(1, sizeof *m);
    m->trace = t;
    m->profile = *profile;
    m->host_end_ns = host_end_ns(t);
    m->class_of = classify_calls(t);
    m->wait_of = xcalloc(t->calls.count, sizeof *m->wait_of);
    m->work_of = xmalloc(t->calls.count * sizeof *m->work_of);
    VEC_PUSH(&m->waits, (struct wait_info){.sync_node = NONE});

    return m;
}

/* The estimates need the order of the work, and the model proper needs the estimates. */
static void estimate_counted_work(struct trace *t, const struct profile *profile)
{
    struct model *draft = empty_model(t, profile);

    find_block_reasons(draft);
    graph_link(draft);
    add_counted_work(t, draft);
    model_free(draft);
}

struct model *model_new(struct trace *t, const struct profile *profile)
{
    complete_trace(t);
    if (has_counted_launches(t))
        estimate_counted_work(t, profile);

    struct model *m = empty_model(t, profile);

    /* What each call does and waits for. */
    link_calls_of_threads(m);
    find_lockouts(m, t);
    find_block_reasons(m);
    add_tool_time(m);

    /* The order of the work, and how long each piece takes. */
    graph_link(m);
    stretch_untimed_work(m);
    find_timing(m);
    graph_complete(m);

    /* What else can delay a thread in a replay. */
    find_handovers(m);
    find_tool_pauses(m);
    find_pool_refills(m);
    m->queue_limits = find_queue_limits(m, m->queue_depth);
    return m;
}

void model_free(struct model *m)
{
    if (!m)
        return;

    free(m->class_of);
    free(m->waits.at);
    free(m->wait_of);
    free(m->work_of);
    free(m->first_call);
    free(m->next_call);
    free(m->handovers.at);
    lockouts_free(&m->lockouts);
    map_free(&m->refill_of);
    free(m->segments.list.at);
    free(m->segments.call_bits);

    free(m->nodes.at);
    graph_free(&m->graph);
    map_free(&m->inferred);
    free(m->queue_limits);
    free(m->bare_end_ns);
    free(m);
}
