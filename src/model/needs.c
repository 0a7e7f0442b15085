/* A wait is needed for what precedes it or for what follows it. One pass forwards finds the work
 * that each wait is the first to cover. One pass backwards finds what the program does next. */
#include "model/needs.h"
#include "model/unknown_calls.h"

#include <stdlib.h>

/* In place of a stream or a thread: more than one. */
#define SEVERAL (NONE - 1)

/* A wait that finds nothing pending returns within microseconds, so one that is blocked for longer
 * than the first, or lasts longer than the second, has waited for work that the trace lacks. */
#define UNSEEN_WORK_BLOCKED_NS (50 * US)
#define UNSEEN_WORK_CALL_NS (1 * MS)

/* A set of streams, reduced to what the rules of the legacy stream ask about it. */
struct stream_set {
    uint32_t only;        /* NONE if it is empty, or SEVERAL */
    bool has_independent; /* a stream that the legacy stream does not order */
};

static const struct stream_set no_streams = {.only = NONE};

struct search {
    const struct model *m;
    const struct trace *t;
    const struct sites *sites;
    uint32_t first_fault;

    struct needs needs;
    struct stream_set *waited_on; /* by call: the streams whose work it is the first to cover */
    VEC(uint32_t) todo;           /* nodes */
};

static void add_stream(const struct trace *t, struct stream_set *set, uint32_t stream)
{
    enum stream_kind kind = t->streams.at[stream].kind;

    if (set->only == NONE)
        set->only = stream;
    else if (set->only != stream)
        set->only = SEVERAL;

    if (kind == STREAM_NON_BLOCKING || kind == STREAM_UNKNOWN || t->contexts.count > 1)
        set->has_independent = true;
}

static bool is_legacy_only(const struct trace *t, struct stream_set set)
{
    return set.only < SEVERAL && t->streams.at[set.only].kind == STREAM_LEGACY;
}

/* Whether work on the streams `after` would follow that on `before` without a wait between. */
static bool follows_anyway(const struct trace *t, struct stream_set before, struct stream_set after)
{
    if (before.only == NONE || after.only == NONE)
        return true;
    if (before.only == after.only && before.only != SEVERAL)
        return true;
    if (before.has_independent || after.has_independent)
        return false;
    return is_legacy_only(t, before) || is_legacy_only(t, after);
}

static bool kernel_prints(const struct trace *t, uint32_t kernel)
{
    return kernel != NONE && t->kernels.at[kernel].prints;
}

static enum need need_of_whole_graph(const struct kernel *graph)
{
    if (graph->graph_content & GRAPH_DOWNLOADS)
        return NEED_DOWNLOAD;
    if (graph->graph_content & GRAPH_UPLOADS)
        return NEED_UPLOAD;
    if (graph->graph_content & GRAPH_CALLS_HOST)
        return NEED_HOST_FUNCTION;
    if (graph->prints)
        return NEED_PRINTF;
    if (graph->graph_content & GRAPH_HOLDS_UNKNOWN)
        return NEED_UNKNOWN;
    return NEED_NONE;
}

static enum need need_of_graph(const struct trace *t, uint32_t launch)
{
    if (!call_ops(t, launch))
        return NEED_UNKNOWN;

    for (uint32_t i = 0; i < call_ops(t, launch); i++) {
        const struct op *op = &t->ops.at[t->calls.at[launch].first_op + i];

        if (op->kernel != NONE && t->kernels.at[op->kernel].graph_content & GRAPH_IS_WHOLE)
            return need_of_whole_graph(&t->kernels.at[op->kernel]);
        if (op->direction == COPY_D2H)
            return NEED_DOWNLOAD;
        if (op->direction == COPY_H2D)
            return NEED_UPLOAD;
        if (kernel_prints(t, op->kernel))
            return NEED_PRINTF;
    }
    return NEED_NONE;
}

/* What makes it matter to the host that a call's work is done. */
static enum need need_of_work(const struct model *m, uint32_t index)
{
    const struct call *call = model_call(m, index);
    enum api_kind kind = model_kind(m, index);
    bool touches_host_memory = (kind == API_COPY || kind == API_MEMSET) &&
                               (call->memory == MEMORY_PINNED || call->memory == MEMORY_MANAGED);

    if (kind == API_HOST_FUNCTION)
        return NEED_HOST_FUNCTION;
    if (kind == API_GRAPH_LAUNCH)
        return need_of_graph(m->trace, index);

    /* A blocking copy has waited for itself. */
    if (touches_host_memory && call_wait(m, index)->scope != WAIT_OWN)
        return call->direction == COPY_H2D ? NEED_UPLOAD : NEED_DOWNLOAD;

    /* An Async download to pageable memory blocks too, but no program may rely on that. */
    if (is_download(m, index) && call_api(m->trace, call)->async)
        return NEED_DOWNLOAD;

    if (kernel_prints(m->trace, call->kernel))
        return NEED_PRINTF;
    return NEED_NONE;
}

/* Marks the nodes right before `node` that no wait covers yet, and queues them. */
static void cover_predecessors(struct search *s, uint32_t node, uint32_t wait)
{
    const struct graph *g = &s->m->graph;

    for (uint32_t e = g->first_edge[node]; e < g->first_edge[node + 1]; e++) {
        uint32_t from = g->edges.at[e].from;

        if (s->needs.covered_by[from] == NONE) {
            s->needs.covered_by[from] = wait;
            VEC_PUSH(&s->todo, from);
        }
    }
}

static bool waited_for_unseen_work(const struct model *m, uint32_t wait)
{
    return call_wait(m, wait)->blocked_ns > UNSEEN_WORK_BLOCKED_NS ||
           call_duration_ns(m, wait) > UNSEEN_WORK_CALL_NS;
}

/* Marks all the work that `wait` is the first to cover, and returns what that work needs. */
static enum need cover(struct search *s, uint32_t wait)
{
    const struct model *m = s->m;
    uint32_t root = call_waits_at(m, wait);
    enum need need = NEED_NONE;

    s->needs.covered_by[root] = wait;
    cover_predecessors(s, root, wait);
    if (!s->todo.count && waited_for_unseen_work(m, wait))
        return NEED_UNKNOWN;

    for (uint32_t i = 0; i < s->todo.count; i++) {
        const struct node *last = &m->nodes.at[s->todo.at[i]];

        if (!(last->flags & NODE_SYNC))
            add_stream(s->t, &s->waited_on[wait], model_call(m, last->call)->stream);
    }

    while (s->todo.count) {
        uint32_t node = s->todo.at[--s->todo.count];

        if (m->nodes.at[node].flags & NODE_HAS_DURATION) {
            enum need own = need_of_work(m, m->nodes.at[node].call);

            if (own != NEED_NONE && (need == NEED_NONE || own < need))
                need = own;
        }
        cover_predecessors(s, node, wait);
    }
    return need;
}

/* Only calls that are sure to wait in every run of the program cover work. */
static bool covers_work(const struct model *m, uint32_t call)
{
    enum block_reason reason = call_wait(m, call)->block_reason;

    return (reason == BLOCK_BY_RULE || reason == BLOCK_SYNC_LAUNCH) &&
           call_waits_at(m, call) != NONE;
}

/* The live allocations through which kernels and the host share memory without a copy. */
struct shared_memory {
    struct map addresses;
    uint32_t count;
};

static void track_shared_memory(const struct trace *t, const struct call *call,
                                struct shared_memory *shared)
{
    enum api_kind kind = call_kind(t, call);

    if (call->result || (kind != API_ALLOC && kind != API_SHARE && kind != API_FREE))
        return;

    uint64_t address = call_object(t, call);
    bool is_shared = call_api(t, call)->memory == MEMORY_MANAGED || call->flags & CALL_MAPPED;

    if ((kind == API_ALLOC && is_shared) || (kind == API_SHARE && !address)) {
        map_set(&shared->addresses, address, true);
        shared->count++;
    } else if (kind == API_FREE && address && map_get(&shared->addresses, address) != NONE) {
        map_set(&shared->addresses, address, NONE);
        shared->count--;
    }
}

/* A hidden wait, such as a free, may be removed. So the thread's next deliberate wait is needed for
 * what the hidden one covered, which `carried` holds until then. */
static enum need carry_need(enum need need, bool is_deliberate, uint8_t *carried)
{
    if (is_deliberate) {
        if (need == NEED_NONE)
            need = *carried;
        *carried = NEED_NONE;
    } else if (need != NEED_NONE && need != NEED_UNKNOWN) {
        *carried = need;
    }
    return need;
}

static void find_needs_of_earlier_work(struct search *s)
{
    const struct model *m = s->m;
    struct shared_memory shared = {0};
    uint8_t *carried = xcalloc(s->t->threads.count, sizeof *carried);

    for (uint32_t nth = 0; nth < s->t->calls.count; nth++) {
        uint32_t i = call_in_driver_order(m, nth);
        const struct call *call = model_call(m, i);
        bool is_deliberate = is_deliberate_wait(m, i);
        enum need need = NEED_NONE;

        if (i >= s->first_fault)
            continue;

        if (call_wait(m, i)->block_reason != BLOCK_NONE)
            s->waited_on[i] = no_streams;
        if (covers_work(m, i))
            need = cover(s, i);
        need = carry_need(need, is_deliberate, &carried[call->thread]);
        if (is_unknown_call(s->t, call) && carried[call->thread] == NEED_NONE)
            carried[call->thread] = NEED_UNKNOWN;

        /* Any kernel may have written to shared memory, which the host may read next. */
        if (need == NEED_NONE && shared.count && (is_deliberate || model_kind(m, i) == API_FREE))
            need = NEED_SHARED_MEMORY;

        s->needs.of_call[i] = need;
        track_shared_memory(s->t, call, &shared);
    }

    free(carried);
    map_free(&shared.addresses);
}

/* What follows some point in the run, on one thread or on all. */
struct future {
    struct stream_set next; /* the streams that get work before the host waits again */
    bool wait_comes_first;  /* before that work */
    bool has_launch, has_wait;
    bool reads_timer; /* before the next launch or wait for the whole device */
};

/* Moves the point back to before a call. */
static void prepend_call(const struct model *m, uint32_t index, struct future *future)
{
    const struct call *call = model_call(m, index);
    const struct node *work = call_work(m, index);
    enum api_kind kind = model_kind(m, index);

    if (is_deliberate_wait(m, index))
        future->wait_comes_first = future->has_wait = true;
    if (call->direction == COPY_D2H && call_wait(m, index)->scope == WAIT_OWN)
        future->has_wait = true;

    if (work && work->flags & NODE_HAS_DURATION) {
        if (future->wait_comes_first)
            future->next = no_streams;
        future->wait_comes_first = false;
        add_stream(m->trace, &future->next, call->stream);
    }

    if (launches_kernels(kind))
        future->has_launch = true;
    if (launches_kernels(kind) || kind == API_SYNC_DEVICE)
        future->reads_timer = false;
    if (kind == API_EVENT_ELAPSED)
        future->reads_timer = true;
}

/* By site: the thread that waits there, or SEVERAL. Threads that wait at one site are peers, each
 * at its own work. Any other thread may be consuming what the waiting one has produced. */
static struct map find_waiting_threads(const struct search *s)
{
    struct map threads = {0};

    if (s->t->threads.count == 1)
        return threads;

    for (uint32_t i = 0; i < s->first_fault; i++) {
        if (!is_deliberate_wait(s->m, i))
            continue;

        const struct call *call = model_call(s->m, i);
        uint64_t site = site_of(s->sites, call->stack)->key;
        uint32_t known = map_get(&threads, site);

        if (site)
            map_set(&threads, site,
                    known == NONE || known == call->thread ? call->thread : SEVERAL);
    }
    return threads;
}

static enum need need_of_hidden_wait(const struct search *s, uint32_t index,
                                     const struct future *all)
{
    const struct call *call = model_call(s->m, index);
    bool fetches_results = call->direction == COPY_D2H &&
                           (!call_api(s->t, call)->async || wait_right_after(s->m, index) != NONE);

    if (!all->has_launch && (fetches_results || !all->has_wait))
        return NEED_LAST;
    return s->needs.of_call[index];
}

static enum need need_of_deliberate_wait(const struct search *s, uint32_t index,
                                         const struct future *all, const struct future *own,
                                         bool has_peers)
{
    enum need need = s->needs.of_call[index];

    /* After its last wait, a thread may be joined for its results. */
    if (!own->has_wait || (need == NEED_DOWNLOAD && !all->has_launch))
        return NEED_LAST;
    if (need != NEED_NONE)
        return need;
    if (own->reads_timer)
        return NEED_TIMER;
    if (!follows_anyway(s->t, s->waited_on[index], has_peers ? own->next : all->next))
        return NEED_ORDER;
    return NEED_NONE;
}

static void find_needs_of_later_work(struct search *s, const bool *is_timer)
{
    const struct model *m = s->m;
    const struct trace *t = s->t;
    struct map waiting_threads = find_waiting_threads(s);
    struct future all = {.next = no_streams};
    struct future *threads = xcalloc(t->threads.count, sizeof *threads);
    uint32_t read = t->reads.count;

    for (uint32_t i = 0; i < t->threads.count; i++)
        threads[i] = all;

    for (uint32_t nth = t->calls.count; nth-- > 0;) {
        uint32_t i = call_in_driver_order(m, nth);
        const struct call *call = model_call(m, i);
        struct future *own = &threads[call->thread];
        bool waits = call_wait(m, i)->block_reason != BLOCK_NONE;

        if (i >= s->first_fault)
            continue;

        for (; read && t->reads.at[read - 1].at_ns >= call->end_ns; read--)
            if (is_timer[read - 1])
                threads[t->reads.at[read - 1].thread].reads_timer = true;

        if (waits && is_deliberate_wait(m, i)) {
            uint64_t site = site_of(s->sites, call->stack)->key;
            bool has_peers = map_get(&waiting_threads, site) == SEVERAL;

            s->needs.of_call[i] = need_of_deliberate_wait(s, i, &all, own, has_peers);
        } else if (waits) {
            s->needs.of_call[i] = need_of_hidden_wait(s, i, &all);
        }

        prepend_call(m, i, &all);
        prepend_call(m, i, own);
    }

    map_free(&waiting_threads);
    free(threads);
}

/* A line cannot be removed for only some of its rounds, so one that is mostly needed is needed. */
static void unify_rounds(struct search *s)
{
    struct votes {
        int32_t surplus; /* rounds that need the wait, less those that do not */
        enum need need;
    } *by_stack = xcalloc(s->t->frames.count, sizeof *by_stack);
    uint8_t *needs = s->needs.of_call;

    for (uint32_t i = 0; i < s->first_fault; i++) {
        struct votes *votes = &by_stack[model_call(s->m, i)->stack];

        if (!is_deliberate_wait(s->m, i) || needs[i] == NEED_LAST)
            continue;

        if (needs[i] == NEED_NONE) {
            votes->surplus--;
        } else {
            votes->surplus++;
            votes->need = needs[i];
        }
    }

    for (uint32_t i = 0; i < s->first_fault; i++) {
        uint32_t stack = model_call(s->m, i)->stack;
        bool is_mostly_needed = stack && by_stack[stack].surplus > 0;

        if (is_mostly_needed && needs[i] == NEED_NONE && is_deliberate_wait(s->m, i))
            needs[i] = by_stack[stack].need;
    }
    free(by_stack);
}

struct needs needs_find(const struct model *m, const struct sites *sites, const bool *is_timer,
                        uint32_t first_fault)
{
    struct search s = {
        .m = m,
        .t = m->trace,
        .sites = sites,
        .first_fault = first_fault,
        .needs.of_call = xcalloc(m->trace->calls.count, sizeof *s.needs.of_call),
        .needs.covered_by = new_indices(m->nodes.count),
        .waited_on = xcalloc(m->trace->calls.count, sizeof *s.waited_on),
    };

    find_needs_of_earlier_work(&s);
    find_needs_of_later_work(&s, is_timer);
    unify_rounds(&s);

    free(s.waited_on);
    free(s.todo.at);
    return s.needs;
}

void needs_free(struct needs *needs)
{
    free(needs->of_call);
    free(needs->covered_by);
}
