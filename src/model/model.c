/* Builds and frees the model. */
#include <stdlib.h>

#include "model/build.h"

static void chain_calls(struct model *m)
{
    const struct trace *t = m->trace;
    uint32_t *next = m->first_call = new_indices(t->threads.count);
    m->next_call = new_indices(t->calls.count);
    for (uint32_t i = t->calls.count; i-- > 0;) {
        m->next_call[i] = next[t->calls.at[i].thread];
        next[t->calls.at[i].thread] = i;
    }
}

/* Where the trace does not say when the host ended, it ended with its last call unless the trace
 * goes on after the GPU's last work. */
static int64_t host_end_ns(const struct trace *t)
{
    int64_t calls_ns = 0, ops_ns = 0;
    for (uint32_t i = 0; i < t->calls.count; i++)
        calls_ns = max64(calls_ns, t->calls.at[i].end_ns);
    for (uint32_t i = 0; i < t->ops.count; i++)
        ops_ns = max64(ops_ns, t->ops.at[i].end_ns);
    return max64(calls_ns, t->exit_ns ? t->exit_ns : t->end_ns > ops_ns ? t->end_ns : 0);
}

struct wait_info *own_step(struct model *m, uint32_t call)
{
    if (!m->wait_of[call])
        m->wait_of[call] = VEC_PUSH(&m->waits, m->waits.at[0]);
    return &m->waits.at[m->wait_of[call]];
}

static void add_tool_time(struct model *m)
{
    const struct trace *t = m->trace;
    for (const struct mark *mark = t->marks.at; mark && mark < t->marks.at + t->marks.count; mark++)
        if (mark->kind == MARK_TOOL && mark->call != NONE)
            own_step(m, mark->call)->tool_us += (uint32_t)((mark->end_ns - mark->start_ns) / US);
}

struct model *model_new(struct trace *t, const struct profile *profile)
{
    struct model *m = xcalloc(1, sizeof *m);
    m->trace = t;
    m->profile = *profile;
    m->wait_of = xcalloc(t->calls.count, sizeof *m->wait_of);
    m->work_of = xmalloc(t->calls.count * sizeof *m->work_of);
    VEC_PUSH(&m->waits, (struct wait_info){.sync_node = NONE});
    m->host_end_ns = host_end_ns(t);
    chain_calls(m);
    find_holds(m);
    add_tool_time(m);
    graph_link(m);
    find_timing(m);
    graph_complete(m);
    find_handovers(m);
    m->queue_limits = find_queue_limits(m, m->queue_depth);
    return m;
}

void model_free(struct model *m)
{
    if (!m)
        return;
    graph_free(&m->graph);
    map_free(&m->inferred);
    free(m->queue_limits);
    free(m->waits.at);
    free(m->wait_of);
    free(m->work_of);
    free(m->nodes.at);
    free(m->handovers.at);
    free(m->first_call);
    free(m->next_call);
    free(m);
}

int64_t model_ready_ns(const struct model *m, const struct graph *g, const int64_t *end_ns,
                       uint32_t node, uint32_t *last)
{
    int64_t ready_ns = 0;
    *last = NONE;
    for (uint32_t e = g->first_edge[node]; e < g->first_edge[node + 1]; e++) {
        uint32_t from = g->edges.at[e].from;
        int64_t ns = end_ns ? end_ns[from] : m->nodes.at[from].end_ns;
        if (*last == NONE || ns > ready_ns) {
            ready_ns = ns;
            *last = from;
        }
    }
    return ready_ns;
}

int64_t call_locked_out_ns(const struct model *m, uint32_t call)
{
    const struct trace *t = m->trace;
    int64_t total_ns = 0;

    for (uint32_t i = 0; i < t->lockouts.count; i++)
        if (t->lockouts.at[i].holder == call)
            total_ns += t->calls.at[t->lockouts.at[i].call].start_ns - t->lockouts.at[i].since_ns;
    return total_ns;
}
