/* The discrete-event simulation.
 *
 * A host thread runs on, call after call, until it needs the end of a node, or of another thread's
 * call, that is not known yet; it resumes when that is. Nodes start and end in the order of
 * simulated time. Everything is visited once, so the time is n log n in the events. */
#include "model/replay.h"

#include <stdlib.h>

#include "model/build.h"
#include "model/costs.h"
#include "model/unit.h"

/* In `unmet`, for a node that has ended. */
#define ENDED NONE

enum phase { BEFORE_CALL, AT_GATE, IN_CALL };

struct host {
    uint32_t call; /* the one that it is at, or NONE at the end */
    enum phase phase;
    struct call_cost cost;
    int64_t start_ns;
    int64_t free_ns, recorded_free_ns; /* when its last call ended, here and in the recording */
    bool has_endless_queue; /* a full queue was fixed, which the next launch must not undo */
    uint32_t awaited, next_parked;
    VEC(uint32_t) batch;
};

struct engine {
    struct unit_state state;
    heap waiting;
};

typedef VEC(uint32_t) list;

struct times {
    int64_t start_ns, end_ns;
};

/* A host waits for a vertex: the nodes are numbered first, then the calls. */
struct run {
    const struct model *m;
    const struct scenario *s;
    const struct graph *g;
    struct graph relinked;
    struct timeline *timeline;
    int64_t *node_ns; /* the earliest that it can start; once it has ended, its end */
    uint32_t *unmet;  /* a node's unfinished predecessors, and its own launch; or ENDED */
    struct times *step_times;
    uint32_t *queue_limits;
    uint32_t *parked, parked_mask; /* lists of hosts, by the low bits of what they wait for */
    struct host *hosts;
    struct engine *units;
    uint32_t unit_count;
    list runnable;
    heap starting, ending; /* `ending` holds what needs no unit */
    int64_t last_ns;
};

static inline void wake(struct run *r, uint32_t vertex, int64_t ns)
{
    for (uint32_t *link = &r->parked[vertex & r->parked_mask]; *link != NONE;) {
        struct host *h = &r->hosts[*link];
        if (h->awaited != vertex) {
            link = &h->next_parked;
            continue;
        }
        VEC_PUSH(&r->runnable, *link);
        *link = h->next_parked;
    }
    r->last_ns = max64(r->last_ns, ns);
}

static inline void meet(struct run *r, uint32_t node, int64_t ns)
{
    r->node_ns[node] = max64(r->node_ns[node], ns);
    if (--r->unmet[node] == 0)
        heap_push(&r->starting, r->node_ns[node], node);
}

static void finish_node(struct run *r, uint32_t node, int64_t ns)
{
    r->node_ns[node] = ns;
    r->unmet[node] = ENDED;
    wake(r, node, ns);
    for (uint32_t i = r->g->first_after[node]; i < r->g->first_after[node + 1]; i++)
        meet(r, r->g->after[i], ns + node_gap_ns(&r->m->nodes.at[r->g->after[i]]));
}

static void hand_over(struct run *r, uint32_t node, int64_t ns)
{
    meet(r, node, ns + latency_of(r->m, r->s, &r->m->nodes.at[node]));
}

static void flush_batch(struct run *r, struct host *h, int64_t ns)
{
    for (uint32_t i = 0; i < h->batch.count; i++)
        hand_over(r, h->batch.at[i], ns);
    h->batch.count = 0;
}

static bool park(struct run *r, struct host *h, uint32_t vertex)
{
    uint32_t *first = &r->parked[vertex & r->parked_mask];
    flush_batch(r, h, h->phase == BEFORE_CALL ? h->free_ns : h->start_ns);
    h->awaited = vertex;
    h->next_parked = *first;
    *first = (uint32_t)(h - r->hosts);
    return false;
}

/* Raises *ns to the node's end. If that is not known yet, the host is parked until it is. */
static inline bool reach(struct run *r, struct host *h, uint32_t node, int64_t *ns)
{
    if (node == NONE)
        return true;
    if (r->unmet[node] != ENDED)
        return park(r, h, node);
    *ns = max64(*ns, r->node_ns[node]);
    return true;
}

/* Likewise for another thread's call. */
static bool reach_call(struct run *r, struct host *h, uint32_t call, int64_t *ns)
{
    if (r->hosts[r->m->trace->calls.at[call].thread].call <= call)
        return park(r, h, r->m->nodes.count + call);
    *ns = max64(*ns, r->step_times[r->m->wait_of[call]].end_ns);
    return true;
}

static bool begin_call(struct run *r, struct host *h)
{
    const struct model *m = r->m;
    int64_t free_ns = h->free_ns, recorded_ns = h->recorded_free_ns;
    const struct wait_info *step = call_wait(m, h->call);
    for (uint32_t i = 0; i < step->handovers; i++) {
        uint32_t from = m->handovers.at[step->first_handover + i];
        if (!reach_call(r, h, from, &free_ns))
            return false;
        recorded_ns = max64(recorded_ns, m->trace->calls.at[from].end_ns);
    }
    const struct lockout *lockout =
        m->trace->lockouts.count ? trace_lockout(m->trace, h->call) : NULL;
    int64_t made_ns = lockout ? lockout->since_ns : m->trace->calls.at[h->call].start_ns,
            let_in_ns = 0;
    if (lockout && !edit_of(r->s, lockout->holder) &&
        !reach_call(r, h, lockout->holder, &let_in_ns))
        return false;
    cost_of_call(m, r->s, h->call, max64(0, made_ns - recorded_ns), &h->cost);
    h->has_endless_queue |= step->block_reason == BLOCK_QUEUE_FULL && edit_of(r->s, h->call);
    h->start_ns = max64(free_ns + h->cost.pause_ns, let_in_ns);
    if (h->cost.waits || h->cost.waits_for_own)
        flush_batch(r, h, h->start_ns);
    return true;
}

/* The node that a call waits for before it hands over its own work, or NONE. */
static uint32_t gate_of(const struct run *r, const struct host *h)
{
    const struct wait_info *step = call_wait(r->m, h->call);
    if (!h->cost.waits)
        return NONE;
    return step->block_reason == BLOCK_QUEUE_FULL ? step->ahead : step->sync_node;
}

static uint32_t queue_limit_of(const struct run *r, const struct host *h)
{
    return h->has_endless_queue ? NONE : r->queue_limits[h->call];
}

static bool pass_gate(struct run *r, struct host *h)
{
    uint32_t work = r->m->work_of[h->call];
    int64_t open_ns = h->start_ns;
    if (!reach(r, h, gate_of(r, h), &open_ns) || !reach(r, h, queue_limit_of(r, h), &open_ns))
        return false;
    if (work != NONE && r->s->batch)
        VEC_PUSH(&h->batch, work);
    else if (work != NONE)
        hand_over(r, work, open_ns);
    if (h->batch.count && (h->batch.count >= r->s->batch || h->cost.waits_for_own ||
                           r->m->next_call[h->call] == NONE))
        flush_batch(r, h, open_ns);
    return true;
}

static bool end_call(struct run *r, struct host *h)
{
    uint32_t awaited = h->cost.waits_for_own ? r->m->work_of[h->call] : gate_of(r, h);
    int64_t awaited_ns = 0, admitted_ns = h->start_ns;
    if (!reach(r, h, awaited, &awaited_ns) || !reach(r, h, queue_limit_of(r, h), &admitted_ns))
        return false;
    h->free_ns =
        max64(admitted_ns + h->cost.own_ns, awaited == NONE ? 0 : awaited_ns + h->cost.tail_ns);
    h->recorded_free_ns = r->m->trace->calls.at[h->call].end_ns;
    r->step_times[r->m->wait_of[h->call]] = (struct times){h->start_ns, h->free_ns};
    if (r->timeline) {
        r->timeline->call_start_ns[h->call] = h->start_ns;
        r->timeline->call_end_ns[h->call] = h->free_ns;
    }
    wake(r, r->m->nodes.count + h->call, h->free_ns);
    h->call = r->m->next_call[h->call];
    return true;
}

static void run_host(struct run *r, struct host *h)
{
    for (; h->call != NONE; h->phase = BEFORE_CALL) {
        if (h->phase == BEFORE_CALL && begin_call(r, h))
            h->phase = AT_GATE;
        if (h->phase == AT_GATE && pass_gate(r, h))
            h->phase = IN_CALL;
        if (h->phase != IN_CALL || !end_call(r, h))
            return;
    }
}

static void start_node(struct run *r, uint32_t id, int64_t ns)
{
    const struct node *node = &r->m->nodes.at[id];
    struct engine *u = node->share ? &r->units[unit_of(r->m, node)] : NULL;
    if (u && !unit_has_room(&u->state) && !(node->flags & NODE_OVERSUBSCRIBED)) {
        heap_push(&u->waiting, ns, id);
        return;
    }
    int64_t work_ns = length_of(r->m, r->s, node);
    if (r->timeline)
        r->timeline->node_start_ns[id] = ns;
    if (!u) {
        if (work_ns)
            heap_push(&r->ending, ns + work_ns, id);
        else
            finish_node(r, id, ns);
        return;
    }
    unit_advance(&u->state, ns);
    u->state.load += node->share;
    heap_push(&u->state.running, u->state.done_ns + work_ns, id);
}

static int64_t next_end_ns(const struct unit_state *u)
{
    if (!u->running.count)
        return INT64_MAX;
    int64_t left_ns = max64(0, heap_first_ns(&u->running) - u->done_ns);
    if (u->load > WHOLE_UNIT)
        left_ns = (int64_t)((double)left_ns * (double)u->load / WHOLE_UNIT);
    return u->at_ns + left_ns;
}

static void end_on_unit(struct run *r, struct engine *u, int64_t ns)
{
    unit_advance(&u->state, ns);
    uint32_t id = heap_pop(&u->state.running).node;
    u->state.load -= r->m->nodes.at[id].share;
    finish_node(r, id, ns);
    while (u->waiting.count && unit_has_room(&u->state))
        start_node(r, heap_pop(&u->waiting).node, ns);
}

/* Returns false when nothing is left to happen. At one time, ends come before starts. */
static bool next_event(struct run *r)
{
    struct engine *first = NULL;
    int64_t ns = heap_first_ns(&r->ending);
    for (struct engine *u = r->units; u < r->units + r->unit_count; u++) {
        if (next_end_ns(&u->state) < ns) {
            ns = next_end_ns(&u->state);
            first = u;
        }
    }
    if (heap_first_ns(&r->starting) < ns) {
        struct due due = heap_pop(&r->starting);
        start_node(r, due.node, due.ns);
    } else if (first) {
        end_on_unit(r, first, ns);
    } else if (r->ending.count) {
        finish_node(r, heap_pop(&r->ending).node, ns);
    } else {
        return false;
    }
    return true;
}

static bool is_apart(const void *scenario, uint32_t call)
{
    const struct scenario *s = scenario;
    enum replay_edit remedy = edit_of(s, call); /* an Async copy is given a stream too */
    return s->per_thread_streams || remedy == EDIT_OWN_STREAM || remedy == EDIT_ASYNC;
}

static bool changes_order(const struct model *m, const struct scenario *s)
{
    for (uint32_t i = 0; m->has_legacy_edges && i < m->trace->calls.count; i++)
        if (is_apart(s, i))
            return true;
    return false;
}

static void prepare(struct run *r)
{
    const struct model *m = r->m;
    const struct trace *t = m->trace;
    r->g = &m->graph;
    if (changes_order(m, r->s)) {
        graph_relink(&r->relinked, m, is_apart, r->s);
        r->g = &r->relinked;
    }
    r->node_ns = xcalloc(m->nodes.count, sizeof *r->node_ns);
    r->unmet = xmalloc(m->nodes.count * sizeof *r->unmet);
    r->step_times = xcalloc(m->waits.count, sizeof *r->step_times);
    r->queue_limits = r->s->queue_depth ? find_queue_limits(m, r->s->queue_depth) : m->queue_limits;
    while (r->parked_mask < 4 * t->threads.count)
        r->parked_mask = r->parked_mask * 2 + 1;
    r->parked = new_indices(r->parked_mask + 1);
    r->unit_count = t->devices.count * UNIT_COUNT;
    r->units = xcalloc(r->unit_count, sizeof *r->units);
    r->hosts = xcalloc(t->threads.count, sizeof *r->hosts);
    for (uint32_t i = 0; i < t->threads.count; i++) {
        r->hosts[i].call = m->first_call[i];
        VEC_PUSH(&r->runnable, i);
    }
    for (uint32_t id = 0; id < m->nodes.count; id++)
        r->unmet[id] = r->g->first_edge[id + 1] - r->g->first_edge[id] + 1;
    for (uint32_t i = 0; i < m->waits.count; i++)
        if (m->waits.at[i].sync_node != NONE)
            meet(r, m->waits.at[i].sync_node, 0);
}

/* After its last call the host goes on for as long as it did in the recording. */
static int64_t end_of_run_ns(const struct run *r)
{
    int64_t free_ns = 0, recorded_ns = 0;
    for (uint32_t i = 0; i < r->m->trace->threads.count; i++) {
        free_ns = max64(free_ns, r->hosts[i].free_ns);
        recorded_ns = max64(recorded_ns, r->hosts[i].recorded_free_ns);
    }
    return max64(r->last_ns, free_ns + faster(r->m->host_end_ns - recorded_ns, r->s->host_speed));
}

static int64_t simulate(struct run *r)
{
    prepare(r);
    do {
        while (r->runnable.count)
            run_host(r, &r->hosts[r->runnable.at[--r->runnable.count]]);
    } while (next_event(r));
    return end_of_run_ns(r);
}

static void free_run(struct run *r)
{
    for (uint32_t i = 0; i < r->m->trace->threads.count; i++)
        free(r->hosts[i].batch.at);
    for (uint32_t i = 0; i < r->unit_count; i++) {
        free(r->units[i].state.running.at);
        free(r->units[i].waiting.at);
    }
    void *arrays[] = {r->node_ns, r->unmet,       r->step_times,  r->parked,   r->hosts,
                      r->units,   r->runnable.at, r->starting.at, r->ending.at};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    if (r->queue_limits != r->m->queue_limits)
        free(r->queue_limits);
    graph_free(&r->relinked);
}

int64_t replay(const struct model *m, const struct scenario *scenario, struct timeline *timeline)
{
    struct run r = {m, scenario, .timeline = timeline};
    if (timeline) {
        timeline->call_start_ns = xcalloc(m->trace->calls.count, sizeof(int64_t));
        timeline->call_end_ns = xcalloc(m->trace->calls.count, sizeof(int64_t));
        timeline->node_start_ns = xcalloc(m->nodes.count, sizeof(int64_t));
    }
    int64_t end_ns = simulate(&r);
    if (timeline) {
        timeline->node_end_ns = r.node_ns;
        r.node_ns = NULL;
    }
    free_run(&r);
    return end_ns;
}

int64_t replay_pending(const struct model *m, const struct scenario *scenario, int64_t *pending_ns)
{
    struct run r = {m, scenario, .timeline = NULL};
    int64_t end_ns = simulate(&r);
    for (uint32_t i = 0, last; i < m->trace->calls.count; i++) {
        uint32_t at = call_waits_at(m, i), step = m->wait_of[i];
        if (at != NONE)
            pending_ns[step] = max64(0, model_ready_ns(m, r.g, r.node_ns, at, &last) -
                                            r.step_times[step].start_ns);
    }
    free_run(&r);
    return end_ns;
}

void timeline_free(struct timeline *timeline)
{
    free(timeline->call_start_ns);
    free(timeline->call_end_ns);
    free(timeline->node_start_ns);
    free(timeline->node_end_ns);
    *timeline = (struct timeline){0};
}
