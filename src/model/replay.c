/* The host's half of a replay, and the loop that joins it to the GPU's half in replay_gpu.c.
 *
 * Each thread makes its recorded calls in order, on a clock of its own. A call has three phases:
 *
 *       pause              wait             own work, or a wait for what it submitted
 *     ..........|------------------------|-------------------------------------------|
 *             begin                    submit                                       end
 *
 * A thread runs on, call after call, until it needs an end that is not known yet: that of a node,
 * or of another thread's call. It is then parked. When no thread can run, the GPU is simulated up
 * to the next end of a node, which may wake some. A woken thread repeats the phase that it was in.
 *
 * So threads run ahead of the GPU's simulated time, and all work is submitted before the GPU gets
 * to it. Each call and node is visited once, and the heaps make the whole n log n. */
#include "model/replay.h"

#include <stdlib.h>

#include "model/changes.h"
#include "model/costs.h"
#include "model/graph.h"
#include "model/queues.h"
#include "model/replay_gpu.h"
#include "model/work.h"

/* The table of parked threads is kept sparse, so that most look-ups find an empty bucket. */
enum { BUCKETS_PER_THREAD = 4 };

/* Threads go through the calls together, so many at a time, which then are still in the cache for
 * the next thread. That changes no result, and halves the time with eight threads. */
enum { CALLS_PER_ROUND = 256 };

enum phase { PHASE_BEGIN, PHASE_SUBMIT, PHASE_END };

/* A thread of the replayed program. */
struct host {
    uint32_t call; /* the one that it is at, or NONE when it has made all */
    enum phase phase;
    struct call_cost cost; /* of that call, once it has begun */
    int64_t start_ns;      /* likewise */

    int64_t last_end_ns;          /* of its previous call */
    int64_t recorded_last_end_ns; /* the same in the recording */

    /* By how much its loader's workers deliver later than they did in the recording. */
    int64_t workers_shift_ns;

    VEC(uint32_t) batch; /* nodes that it has submitted, and the GPU has not been given yet */

    /* Once a fix has removed a wait at a full queue, the queue has no limit for this thread.
     * Otherwise the next launch would just wait instead. */
    bool has_endless_queue;

    /* While it is parked: */
    uint32_t awaited;     /* a node, or the key_of_call() of a call */
    uint32_t next_parked; /* the next thread in its bucket, or NONE */
};

struct call_times {
    int64_t start_ns, end_ns;
};

struct run {
    const struct model *m;
    const struct scenario *scenario;
    struct timeline *timeline; /* or NULL */

    struct gpu gpu;
    struct graph relinked;  /* used if the scenario changes the order of work */
    uint32_t *queue_limits; /* the model's, or our own if the scenario has another depth */

    bool has_plain_calls; /* see run_plain_calls() */

    struct host *hosts; /* by thread */
    VEC(uint32_t) runnable;
    VEC(uint32_t) next_round; /* threads that could run, and have come to `end_of_round` */
    uint32_t end_of_round;    /* a call, or NONE */
    uint32_t *parked;         /* lists of threads, hashed by the low bits of what they wait for */
    uint32_t parked_mask;

    /* Indexed like the model's `waits`, which is far shorter than the calls. Every call whose times
     * are looked up has an entry of its own there. */
    struct call_times *call_times;
};

/* Threads wait for nodes and for calls. The calls are numbered after the nodes. */
static uint32_t key_of_call(const struct run *r, uint32_t call)
{
    return r->m->nodes.count + call;
}

static void flush_batch(struct run *r, struct host *h, int64_t ns)
{
    for (uint32_t i = 0; i < h->batch.count; i++)
        gpu_submit(&r->gpu, h->batch.at[i], ns);
    h->batch.count = 0;
}

static void park(struct run *r, struct host *h, uint32_t key)
{
    uint32_t *bucket = &r->parked[key & r->parked_mask];

    /* What it waits for may depend on work that is still in its batch. */
    flush_batch(r, h, h->phase == PHASE_BEGIN ? h->last_end_ns : h->start_ns);

    r->gpu.waiting_threads++;
    h->awaited = key;
    h->next_parked = *bucket;
    *bucket = (uint32_t)(h - r->hosts);
}

/* Makes the threads that wait for `key` runnable. */
static inline void wake(struct run *r, uint32_t key)
{
    uint32_t *link = &r->parked[key & r->parked_mask];

    while (*link != NONE) {
        struct host *h = &r->hosts[*link];

        if (h->awaited == key) {
            VEC_PUSH(&r->runnable, *link);
            r->gpu.waiting_threads--;
            *link = h->next_parked;
        } else {
            link = &h->next_parked;
        }
    }
}

/* Raises *ns to the end of a node, unless that is NONE. If the end is not known yet, parks the
 * thread and returns false. */
static inline bool await_node(struct run *r, struct host *h, uint32_t node, int64_t *ns)
{
    if (node == NONE)
        return true;

    if (!gpu_has_ended(&r->gpu, node)) {
        park(r, h, node);
        return false;
    }

    *ns = max64(*ns, r->gpu.node_ns[node]);
    return true;
}

/* Likewise for another thread's call. */
static bool await_call(struct run *r, struct host *h, uint32_t call, int64_t *ns)
{
    const struct host *other = &r->hosts[r->m->trace->calls.at[call].thread];

    if (other->call <= call) {
        park(r, h, key_of_call(r, call));
        return false;
    }

    *ns = max64(*ns, r->call_times[r->m->wait_of[call]].end_ns);
    return true;
}

/* Likewise for the call that had locked this one out, unless a fix has removed its wait. */
static bool await_lock(struct run *r, struct host *h, int64_t *ns)
{
    uint32_t lock_owner = call_lock_owner(r->m, h->call);

    if (lock_owner == NONE || edit_of(r->scenario, lock_owner) != EDIT_NONE)
        return true;
    return await_call(r, h, lock_owner, ns);
}

/* Likewise for room in the stream's queue. */
static inline bool await_room(struct run *r, struct host *h, int64_t *ns)
{
    if (h->has_endless_queue)
        return true;
    return await_node(r, h, r->queue_limits[h->call], ns);
}

/* The node that the call waits for before it submits its own work, or NONE. */
static uint32_t awaited_first(const struct run *r, const struct host *h)
{
    if (!h->cost.waits)
        return NONE;

    uint32_t instead = change_of(r->scenario, h->call)->awaits;
    if (instead != NONE)
        return instead;
    return awaited_before_work(call_wait(r->m, h->call));
}

/* A place in a thread's pause, in the replay and in the recording. */
struct position {
    int64_t ns, recorded_ns;
};

/* Moves `at` from the start of a segment that stays to its end. */
static bool pass_segment(struct run *r, struct host *h, const struct segment *segment,
                         struct position *at, int64_t *workers_shift_ns)
{
    if (segment->awaited != NONE) {
        int64_t lead_ns = r->m->nodes.at[segment->awaited].end_ns - segment->span.end_ns;
        int64_t work_end_ns = 0;

        if (!await_node(r, h, segment->awaited, &work_end_ns))
            return false;
        at->ns = max64(at->ns, work_end_ns - lead_ns);
    } else if (segment->is_paced) {
        at->ns = max64(at->ns, segment->span.end_ns + *workers_shift_ns);
    } else {
        at->ns += host_time_ns(r->scenario, segment_ns(segment));
        if (waits_for_workers(segment))
            *workers_shift_ns = at->ns - segment->span.end_ns;
    }
    return true;
}

/* Moves `at` from the start of the call's pause to the end of its last segment. */
static bool pass_segments(struct run *r, struct host *h, struct position *at)
{
    const struct segments *all = &r->m->segments;
    int64_t workers_shift_ns = h->workers_shift_ns;

    for (uint32_t i = first_segment(all, h->call); is_segment_of(all, i, h->call); i++) {
        const struct segment *segment = &all->list.at[i];

        at->ns += dispatch_ns(r->m, r->scenario, h->call, segment->span.start_ns - at->recorded_ns);
        at->recorded_ns = segment->span.end_ns;

        if (!is_segment_removed(r->scenario, i) &&
            !pass_segment(r, h, segment, at, &workers_shift_ns))
            return false;
    }

    h->workers_shift_ns = workers_shift_ns;
    return true;
}

/* Each of the three phases returns false if it has parked the thread. It has then changed nothing
 * that would keep it from being repeated. */

/* Finds when the call starts: after its pause, and once it has the driver's lock. */
static bool begin_call(struct run *r, struct host *h)
{
    const struct model *m = r->m;
    const struct wait_info *wait = call_wait(m, h->call);

    /* The pause begins when the thread's previous call and all handovers have ended. */
    struct position at = {h->last_end_ns, h->recorded_last_end_ns};
    for (uint32_t i = 0; i < wait->handovers; i++) {
        uint32_t from = m->handovers.at[wait->first_handover + i];

        if (!await_call(r, h, from, &at.ns))
            return false;
        at.recorded_ns = max64(at.recorded_ns, m->trace->calls.at[from].end_ns);
    }

    int64_t unlocked_ns = 0;
    if (!await_lock(r, h, &unlocked_ns))
        return false;
    if (has_segments(&m->segments, h->call) && !pass_segments(r, h, &at))
        return false;

    int64_t recorded_pause_ns = m->trace->calls.at[h->call].start_ns - at.recorded_ns;
    cost_of_call(m, r->scenario, h->call, max64(0, recorded_pause_ns), &h->cost);
    int64_t start_ns = at.ns + h->cost.pause_ns;
    if (edit_of(r->scenario, h->call) == EDIT_TAILORED)
        start_ns = max64(h->last_end_ns, start_ns - change_of(r->scenario, h->call)->pause_cut_ns);
    h->start_ns = max64(start_ns, unlocked_ns);

    if (wait->block_reason == BLOCK_QUEUE_FULL && edit_of(r->scenario, h->call) != EDIT_NONE)
        h->has_endless_queue = true;
    if (h->cost.waits || h->cost.waits_for_own)
        flush_batch(r, h, h->start_ns);
    return true;
}

/* Holds work back until the batch is full, the thread waits for it, or the thread is done. */
static void submit_in_batch(struct run *r, struct host *h, uint32_t work, int64_t ns)
{
    bool is_last_call = r->m->next_call[h->call] == NONE;

    if (work != NONE)
        VEC_PUSH(&h->batch, work);
    if (h->batch.count >= r->scenario->batch || h->cost.waits_for_own || is_last_call)
        flush_batch(r, h, ns);
}

/* Waits for what must come first, and gives the call's work to the GPU. */
static bool submit_work(struct run *r, struct host *h)
{
    uint32_t work = r->m->work_of[h->call];
    int64_t submit_ns = h->start_ns;

    if (!await_node(r, h, awaited_first(r, h), &submit_ns))
        return false;
    if (!await_room(r, h, &submit_ns))
        return false;

    if (r->scenario->batch)
        submit_in_batch(r, h, work, submit_ns);
    else if (work != NONE)
        gpu_submit(&r->gpu, work, submit_ns);
    return true;
}

static void move_to_next_call(struct run *r, struct host *h, int64_t end_ns)
{
    uint32_t call = h->call;

    r->call_times[r->m->wait_of[call]] =
        (struct call_times){.start_ns = h->start_ns, .end_ns = end_ns};
    if (r->timeline) {
        r->timeline->call_start_ns[call] = h->start_ns;
        r->timeline->call_end_ns[call] = end_ns;
    }

    h->last_end_ns = end_ns;
    h->recorded_last_end_ns = r->m->trace->calls.at[call].end_ns;
    h->call = r->m->next_call[call];
    wake(r, key_of_call(r, call));
}

/* Finds when the call returns: after its own work, and a tail after what it waits for. */
static bool end_call(struct run *r, struct host *h)
{
    uint32_t awaited = awaited_first(r, h);
    if (h->cost.waits_for_own)
        awaited = r->m->work_of[h->call];

    int64_t awaited_end_ns = 0;
    if (!await_node(r, h, awaited, &awaited_end_ns))
        return false;

    int64_t own_start_ns = h->start_ns;
    if (!await_room(r, h, &own_start_ns))
        return false;

    int64_t end_ns = own_start_ns + h->cost.own_ns;
    if (awaited != NONE)
        end_ns = max64(end_ns, awaited_end_ns + h->cost.tail_ns);

    move_to_next_call(r, h, end_ns);
    return true;
}

/* What cost_of_call() gives for a plain call: its pause and its own work, in *own_ns. */
static inline int64_t plain_pause_ns(const struct run *r, uint32_t index, int64_t last_end_ns,
                                     int64_t *own_ns)
{
    const struct call *call = &r->m->trace->calls.at[index];
    int64_t pause_ns = max64(0, call->start_ns - last_end_ns);
    int64_t cost_ns = r->scenario->without_recorder ? usual_profiler_cost_ns(r->m, index) : 0;

    *own_ns = max64(0, call->end_ns - call->start_ns - max64(0, cost_ns - pause_ns));
    return max64(0, pause_ns - cost_ns);
}

/* What gpu_submit() does for the work of a plain call. Returns the chain's new end. */
static inline struct chain_end submit_plain(struct run *r, struct chain_end chain, uint32_t work,
                                            enum replay_edit edit, int64_t ns)
{
    const struct node *node = &r->m->nodes.at[work];
    int64_t latency_ns = node_latency_ns(node);
    int64_t gap_ns = node_gap_ns(node);
    int64_t work_ns = node->work_ns;

    if (edit == EDIT_GRAPH) {
        latency_ns = min64(latency_ns, max_async_latency_ns(r->m));
        gap_ns = 0;
        work_ns = length_in_graph_ns(node);
    }
    if (gpu_continues_chain(&r->gpu, chain.node, work))
        return gpu_run_link(&r->gpu, work, max64(ns + latency_ns, chain.ns + gap_ns), work_ns);

    gpu_end_chain(&r->gpu, chain);
    if (gpu_can_begin_chain(&r->gpu, work))
        return gpu_run_link(&r->gpu, work, ns + latency_ns, work_ns);

    gpu_submit(&r->gpu, work, ns);
    return (struct chain_end){.node = NONE};
}

/* Nearly all calls of a long trace are plain: they wait for nothing but room in their queue, nobody
 * waits for them, and no fix but a graph changes them. This is all three phases for a row of such,
 * in a third of the time. */
static void run_plain_calls(struct run *r, struct host *h)
{
    const struct model *m = r->m;
    const struct call *calls = m->trace->calls.at;
    int64_t end_ns = h->last_end_ns;
    int64_t recorded_end_ns = h->recorded_last_end_ns;
    uint32_t call = h->call;
    struct chain_end chain = {.node = NONE};

    for (; call < r->end_of_round; call = m->next_call[call]) {
        enum replay_edit edit = edit_of(r->scenario, call);
        uint32_t ahead = h->has_endless_queue ? NONE : r->queue_limits[call];

        if (m->wait_of[call] || calls[call].flags & CALL_LOCKED_OUT ||
            has_segments(&m->segments, call) || (edit != EDIT_NONE && edit != EDIT_GRAPH) ||
            (ahead != NONE && !gpu_has_ended(&r->gpu, ahead)))
            break;

        int64_t own_ns = 0;
        if (edit == EDIT_NONE)
            end_ns += plain_pause_ns(r, call, recorded_end_ns, &own_ns);
        if (ahead != NONE)
            end_ns = max64(end_ns, r->gpu.node_ns[ahead]);

        if (m->work_of[call] != NONE)
            chain = submit_plain(r, chain, m->work_of[call], edit, end_ns);

        end_ns += own_ns;
        recorded_end_ns = calls[call].end_ns;
    }

    gpu_end_chain(&r->gpu, chain);
    h->call = call;
    h->last_end_ns = end_ns;
    h->recorded_last_end_ns = recorded_end_ns;
}

/* Runs a thread until it is parked, or has made all its calls of this round. */
static void run_host(struct run *r, struct host *h)
{
    for (;;) {
        if (h->phase == PHASE_BEGIN && r->has_plain_calls)
            run_plain_calls(r, h);
        if (h->call == NONE)
            return;
        if (h->call >= r->end_of_round) {
            VEC_PUSH(&r->next_round, (uint32_t)(h - r->hosts));
            return;
        }

        if (h->phase == PHASE_BEGIN) {
            if (!begin_call(r, h))
                return;
            h->phase = PHASE_SUBMIT;
        }

        if (h->phase == PHASE_SUBMIT) {
            if (!submit_work(r, h))
                return;
            h->phase = PHASE_END;
        }

        if (!end_call(r, h))
            return;
        h->phase = PHASE_BEGIN;
    }
}

/* After its last call, the host goes on for as long as it did in the recording. */
static int64_t end_of_run_ns(const struct run *r)
{
    int64_t last_call_ns = 0;
    int64_t recorded_last_call_ns = 0;

    for (uint32_t i = 0; i < r->m->trace->threads.count; i++) {
        last_call_ns = max64(last_call_ns, r->hosts[i].last_end_ns);
        recorded_last_call_ns = max64(recorded_last_call_ns, r->hosts[i].recorded_last_end_ns);
    }

    int64_t pause_ns = host_time_ns(r->scenario, r->m->host_end_ns - recorded_last_call_ns);
    return max64(r->gpu.last_end_ns, last_call_ns + pause_ns);
}

/* How much sooner than in the recording the work of the lead-in has ended. Work that runs for
 * longer than all of it, as a server's kernel does, sets no pace. */
static int64_t gain_of_lead_in_ns(const struct run *r)
{
    int64_t end_ns = 0;
    int64_t recorded_end_ns = 0;

    for (uint32_t call = 0; call < r->scenario->lead_in; call++) {
        const struct node *work = call_work(r->m, call);
        int64_t lead_in_ns = model_call(r->m, r->scenario->lead_in - 1)->end_ns;

        if (work && work->work_ns < lead_in_ns && gpu_has_ended(&r->gpu, r->m->work_of[call])) {
            end_ns = max64(end_ns, r->gpu.node_ns[r->m->work_of[call]]);
            recorded_end_ns = max64(recorded_end_ns, work->end_ns);
        }
    }
    return recorded_end_ns - end_ns;
}

static void begin_round(struct run *r)
{
    r->end_of_round += CALLS_PER_ROUND;

    while (r->next_round.count)
        VEC_PUSH(&r->runnable, r->next_round.at[--r->next_round.count]);
}

static int64_t simulate(struct run *r)
{
    for (;;) {
        while (r->runnable.count) {
            uint32_t thread = r->runnable.at[--r->runnable.count];

            run_host(r, &r->hosts[thread]);
        }

        if (r->next_round.count) {
            begin_round(r);
            continue;
        }

        uint32_t ended = gpu_run_to_next_end(&r->gpu);
        if (ended == NONE)
            return end_of_run_ns(r) + gain_of_lead_in_ns(r);
        wake(r, ended);
    }
}

/* A copy that is made Async is given a stream too. */
static bool leaves_legacy(const void *closure, uint32_t call)
{
    const struct scenario *s = closure;
    enum replay_edit edit = edit_of(s, call);

    return s->per_thread_streams || edit == EDIT_OWN_STREAM || edit == EDIT_ASYNC;
}

static bool changes_order(const struct model *m, const struct scenario *s)
{
    if (!m->has_legacy_edges)
        return false;

    for (uint32_t call = 0; call < m->trace->calls.count; call++)
        if (leaves_legacy(s, call))
            return true;
    return false;
}

static void init_hosts(struct run *r)
{
    uint32_t threads = r->m->trace->threads.count;

    r->hosts = xcalloc(threads, sizeof *r->hosts);
    for (uint32_t thread = 0; thread < threads; thread++) {
        r->hosts[thread].call = r->m->first_call[thread];
        VEC_PUSH(&r->runnable, thread);
    }

    while (r->parked_mask < BUCKETS_PER_THREAD * threads)
        r->parked_mask = r->parked_mask * 2 + 1;
    r->parked = new_indices(r->parked_mask + 1);
}

static void init_run(struct run *r, const struct model *m, const struct scenario *scenario)
{
    *r = (struct run){.m = m, .scenario = scenario, .queue_limits = m->queue_limits};

    r->has_plain_calls = !scenario->batch && !scenario->blocking_launches &&
                         !(scenario->host_speed > 0) && !(scenario->gpu_speed > 0);

    /* A batch goes out when its thread is parked, so there the order of threads matters. */
    r->end_of_round = scenario->batch ? NONE : CALLS_PER_ROUND;

    const struct graph *graph = &m->graph;
    if (changes_order(m, scenario)) {
        graph_relink(&r->relinked, m, leaves_legacy, scenario);
        graph = &r->relinked;
    }
    if (scenario->changes && scenario->changes->has_new_order) {
        changes_reorder(&r->relinked, graph, m, scenario);
        graph = &r->relinked;
    }
    gpu_init(&r->gpu, m, scenario, graph);

    if (scenario->queue_depth)
        r->queue_limits = find_queue_limits(m, scenario->queue_depth);
    r->call_times = xcalloc(m->waits.count, sizeof *r->call_times);
    init_hosts(r);
}

static void free_run(struct run *r)
{
    for (uint32_t i = 0; i < r->m->trace->threads.count; i++)
        free(r->hosts[i].batch.at);
    free(r->hosts);
    free(r->runnable.at);
    free(r->next_round.at);
    free(r->parked);
    free(r->call_times);

    if (r->queue_limits != r->m->queue_limits)
        free(r->queue_limits);
    gpu_free(&r->gpu);
    graph_free(&r->relinked);
}

int64_t replay(const struct model *m, const struct scenario *scenario, struct timeline *timeline)
{
    struct run r;
    init_run(&r, m, scenario);

    if (timeline) {
        timeline->call_start_ns = xcalloc(m->trace->calls.count, sizeof(int64_t));
        timeline->call_end_ns = xcalloc(m->trace->calls.count, sizeof(int64_t));
        timeline->node_start_ns = xcalloc(m->nodes.count, sizeof(int64_t));
        r.timeline = timeline;
        r.has_plain_calls = false;
        r.gpu.start_ns = timeline->node_start_ns;
    }

    int64_t end_ns = simulate(&r);

    /* The GPU has the ends of the nodes anyway, so the timeline takes that array over. */
    if (timeline) {
        timeline->node_end_ns = r.gpu.node_ns;
        r.gpu.node_ns = NULL;
    }

    free_run(&r);
    return end_ns;
}

int64_t replay_ends(const struct model *m, const struct scenario *scenario, int64_t **node_end_ns)
{
    struct run r;
    init_run(&r, m, scenario);
    int64_t end_ns = simulate(&r);

    for (uint32_t node = 0; node < m->nodes.count; node++)
        if (!gpu_has_ended(&r.gpu, node))
            r.gpu.node_ns[node] = m->nodes.at[node].end_ns;

    *node_end_ns = r.gpu.node_ns;
    r.gpu.node_ns = NULL;

    free_run(&r);
    return end_ns;
}

int64_t replay_pending(const struct model *m, const struct scenario *scenario, int64_t *pending_ns)
{
    struct run r;
    init_run(&r, m, scenario);
    int64_t end_ns = simulate(&r);

    for (uint32_t call = 0; call < m->trace->calls.count; call++) {
        uint32_t node = call_waits_at(m, call);
        if (node == NONE)
            continue;

        uint32_t last;
        int64_t ready_ns = model_ready_ns(m, r.gpu.graph, r.gpu.node_ns, node, &last);
        uint32_t wait = m->wait_of[call];
        pending_ns[wait] = max64(0, ready_ns - r.call_times[wait].start_ns);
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
