/* A wait is needed for what precedes it or for what follows it. One pass forwards finds the work
 * that each wait is the first of its thread to cover, and asks the account who else can see that
 * work's memory. One pass backwards finds what the host does next, and order_needs.c what the GPU
 * does. A wait is needless only if all three have nothing against that, in every round. */
#include "model/needs.h"

#include <stdlib.h>
#include <string.h>

#include "model/event_timers.h"
#include "model/line_needs.h"
#include "model/order_needs.h"
#include "model/timed_lines.h"
#include "model/unknown_calls.h"

/* A wait that finds nothing pending returns within microseconds, so one that lasts longer than this
 * has waited for work that the trace lacks. */
#define UNSEEN_WORK_CALL_NS (1 * MS)

struct search {
    const struct model *m;
    const struct trace *t;
    const struct sites *sites;
    uint32_t first_fault;

    struct needs needs;
    uint64_t *covered_for; /* by node: see thread_bit() */
    VEC(uint32_t) todo;    /* nodes */
};

/* What the work that a wait covers needs of it. */
struct coverage {
    enum need need;
    uint32_t last_needed; /* node, or NONE */
    bool needs_several_streams;
};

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

static enum need need_of_reach(enum reach reach)
{
    static const enum need needs[] = {
        [REACH_NOTHING] = NEED_NONE,
        [REACH_HOST] = NEED_SHARED_MEMORY,
        [REACH_PEER] = NEED_PEER,
        [REACH_STORED] = NEED_STORED_ADDRESS,
        [REACH_PAGEABLE] = NEED_PAGEABLE_ACCESS,
        [REACH_UNREAD] = NEED_UNREAD_ARGUMENTS,
    };

    return needs[reach];
}

/* The reason to name, of two. */
static enum need first_need(enum need a, enum need b)
{
    if (a == NEED_NONE || b == NEED_NONE)
        return a == NEED_NONE ? b : a;
    return a < b ? a : b;
}

/* What makes it matter to the host, or to another process, that a call's work is done. */
static enum need need_of_work(const struct search *s, uint32_t index)
{
    const struct model *m = s->m;
    const struct call *call = model_call(m, index);
    enum api_kind kind = model_kind(m, index);
    enum need of_memory = need_of_reach(s->needs.account.reach[index]);
    bool touches_host_memory = (kind == API_COPY || kind == API_MEMSET) &&
                               (call->memory == MEMORY_PINNED || call->memory == MEMORY_MANAGED);

    if (kind == API_HOST_FUNCTION)
        return NEED_HOST_FUNCTION;
    if (kind == API_GRAPH_LAUNCH)
        return first_need(need_of_graph(m->trace, index), of_memory);

    /* A blocking copy has waited for itself. */
    if (call_wait(m, index)->scope == WAIT_OWN && kind != API_LAUNCH &&
        !call_api(m->trace, call)->async)
        return NEED_NONE;
    if (touches_host_memory)
        return call->direction == COPY_H2D ? NEED_UPLOAD : NEED_DOWNLOAD;

    /* An Async download to pageable memory blocks too, but no program may rely on that. */
    if (is_download(m, index) && call_api(m->trace, call)->async)
        return NEED_DOWNLOAD;

    /* A stream may write a flag for the host. */
    if (kind == API_STREAM_TASK && call_api(m->trace, call)->safety != SAFETY_HARMLESS)
        return NEED_UNREAD_WORK;

    if (kernel_prints(m->trace, call->kernel))
        return first_need(NEED_PRINTF, of_memory);
    return of_memory;
}

/* Whether the thread can take for granted that the node has ended. It can if it has waited for the
 * node itself, or if another thread had done so before this one began. */
static bool is_covered_for(const struct search *s, uint32_t node, uint32_t wait)
{
    uint32_t first_wait = s->needs.covered_by[node];
    uint32_t first_call = s->m->first_call[model_call(s->m, wait)->thread];

    if (first_wait == NONE)
        return false;
    if (s->covered_for[node] & thread_bit(s->m, wait))
        return true;
    return s->needs.of_call[first_wait] != NEED_NONE &&
           model_call(s->m, first_wait)->end_ns < model_call(s->m, first_call)->start_ns;
}

/* Marks the nodes right before `node` that are not covered yet, and queues them. */
static void cover_predecessors(struct search *s, uint32_t node, uint32_t wait)
{
    const struct graph *g = &s->m->graph;

    for (uint32_t e = g->first_edge[node]; e < g->first_edge[node + 1]; e++) {
        uint32_t from = g->edges.at[e].from;

        if (is_covered_for(s, from, wait))
            continue;

        if (s->needs.covered_by[from] == NONE)
            s->needs.covered_by[from] = wait;
        s->covered_for[from] |= thread_bit(s->m, wait);
        VEC_PUSH(&s->todo, from);
    }
}

static void add_need(const struct search *s, struct coverage *coverage, uint32_t node)
{
    const struct node *nodes = s->m->nodes.at;
    enum need need = need_of_work(s, nodes[node].call);
    uint32_t last = coverage->last_needed;

    if (need == NEED_NONE)
        return;
    coverage->need = first_need(coverage->need, need);

    if (last != NONE &&
        model_call(s->m, nodes[last].call)->stream != model_call(s->m, nodes[node].call)->stream)
        coverage->needs_several_streams = true;
    if (last == NONE || node > last)
        coverage->last_needed = node;
}

/* Marks all the work that `wait` is the first of its thread to cover. */
static struct coverage cover(struct search *s, uint32_t wait)
{
    const struct model *m = s->m;
    uint32_t root = call_waits_at(m, wait);
    struct coverage coverage = {.need = NEED_NONE, .last_needed = NONE};

    s->needs.covered_by[root] = wait;
    s->covered_for[root] |= thread_bit(m, wait);
    cover_predecessors(s, root, wait);
    if (!s->todo.count && call_duration_ns(m, wait) > UNSEEN_WORK_CALL_NS)
        coverage.need = NEED_UNKNOWN;

    while (s->todo.count) {
        uint32_t node = s->todo.at[--s->todo.count];

        if (m->nodes.at[node].flags & NODE_HAS_DURATION)
            add_need(s, &coverage, node);
        cover_predecessors(s, node, wait);
    }
    return coverage;
}

/* Only calls that are sure to wait in every run of the program cover work. */
static bool covers_work(const struct model *m, uint32_t call)
{
    enum block_reason reason = call_wait(m, call)->block_reason;

    return (reason == BLOCK_BY_RULE || reason == BLOCK_SYNC_LAUNCH) &&
           call_waits_at(m, call) != NONE;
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

/* MPI reads the device's memory behind the driver's back, and a recording names every library. */
static bool may_hand_to_mpi(const struct trace *t)
{
    return t->waits_for_ranks && t->touches.shows_handed && t->hazards & HAZARD(KEEP_LIBRARY);
}

/* An event after the last needed work would do in the wait's place. Only a recording of launch
 * arguments can show that the rest is not needed, and printf is flushed by whatever wait comes. */
static bool can_be_narrowed(const struct search *s, uint32_t wait, struct coverage coverage)
{
    bool is_for_memory = coverage.need != NEED_PRINTF && !need_is_unknown(coverage.need);

    return s->t->touches.shows_handed && !may_hand_to_mpi(s->t) && is_for_memory &&
           api_is_explicit_wait(model_kind(s->m, wait)) && coverage.last_needed != NONE &&
           !coverage.needs_several_streams;
}

/* When the call's work ends, if the host can talk to it in place meanwhile; else 0. */
static int64_t listens_until_ns(const struct search *s, uint32_t call)
{
    const struct node *work = call_work(s->m, call);

    if (!work || !launches_kernels(model_kind(s->m, call)) ||
        !reach_may_hear_host(s->needs.account.reach[call]))
        return 0;
    return work->end_ns;
}

static void find_needs_of_earlier_work(struct search *s)
{
    int64_t listened_until_ns = 0;
    const struct model *m = s->m;
    uint8_t *carried = xcalloc(s->t->threads.count, sizeof *carried);

    /* A thread's first wait may be for work from before the recording began. */
    if (s->t->touches.has_unread_past)
        memset(carried, NEED_UNKNOWN, s->t->threads.count);

    for (uint32_t nth = 0; nth < s->t->calls.count; nth++) {
        uint32_t i = call_in_driver_order(m, nth);
        uint8_t *own_carried = &carried[model_call(m, i)->thread];
        struct coverage coverage = {.need = NEED_NONE, .last_needed = NONE};

        if (i >= s->first_fault)
            continue;

        if (covers_work(m, i))
            coverage = cover(s, i);

        /* As in: server<<<s1>>>(mailbox); fill<<<s2>>>(x); wait for s2; mailbox->next = x. */
        listened_until_ns = max64(listened_until_ns, listens_until_ns(s, i));
        if (coverage.need == NEED_NONE && is_deliberate_wait(m, i) &&
            model_call(m, i)->end_ns < listened_until_ns)
            coverage.need = NEED_LISTENER;

        if (can_be_narrowed(s, i, coverage) && *own_carried == NEED_NONE)
            map_set(&s->needs.enough, i, coverage.last_needed);

        s->needs.of_call[i] = carry_need(coverage.need, is_deliberate_wait(m, i), own_carried);
        if (is_unknown_call(s->t, model_call(m, i)) && *own_carried == NEED_NONE)
            *own_carried = NEED_UNKNOWN;

        /* A window does not show whether anything has waited for the work before it. */
        if (model_call(m, i)->flags & CALL_EARLIER && need_of_work(s, i) != NEED_NONE)
            memset(carried, NEED_UNKNOWN, s->t->threads.count);
    }
    free(carried);
}

/* What follows some point in the run, on one thread or on all. */
struct future {
    bool has_launch, has_wait;
    bool reads_timer;              /* before the next launch or wait for the whole device */
    const struct clock_read *read; /* the first of those timers; NULL if one is made of events */
};

/* Moves the point back to before a call. */
static void prepend_call(const struct model *m, uint32_t index, struct future *future)
{
    const struct call *call = model_call(m, index);
    enum api_kind kind = model_kind(m, index);

    if (is_deliberate_wait(m, index))
        future->has_wait = true;
    if (call->direction == COPY_D2H && call_wait(m, index)->scope == WAIT_OWN)
        future->has_wait = true;

    if (launches_kernels(kind))
        future->has_launch = true;
    if (launches_kernels(kind) || kind == API_SYNC_DEVICE)
        future->reads_timer = false;
    if (kind == API_EVENT_ELAPSED) {
        future->reads_timer = true;
        future->read = NULL;
    }
}

/* Likewise to before a timer's clock read. */
static void prepend_read(const struct clock_read *read, struct future *future)
{
    bool has_event_timer = future->reads_timer && !future->read;

    future->reads_timer = true;
    if (!has_event_timer)
        future->read = read;
}

static enum need need_of_hidden_wait(const struct search *s, uint32_t index,
                                     const struct future *all)
{
    const struct call *call = model_call(s->m, index);
    bool fetches_results = call->direction == COPY_D2H &&
                           (!call_api(s->t, call)->async || wait_after(s->m, index).is_at_once);

    if (!all->has_launch && (fetches_results || !all->has_wait))
        return NEED_LAST;
    return s->needs.of_call[index];
}

static enum need need_of_deliberate_wait(const struct search *s, uint32_t index,
                                         const struct future *all, const struct future *own)
{
    enum need need = s->needs.of_call[index];

    /* After its last wait, a thread may be joined for its results. */
    if (!own->has_wait || (need == NEED_DOWNLOAD && !all->has_launch))
        return NEED_LAST;
    if (own->reads_timer)
        return first_need(need, NEED_TIMER);
    if (need == NEED_NONE && may_hand_to_mpi(s->t))
        return NEED_MPI;
    return need;
}

/* A timer, or the end of the thread, relies on all that the wait covers. */
static void judge_deliberate_wait(struct search *s, uint32_t index, const struct future *all,
                                  const struct future *own)
{
    bool has_other_need = s->needs.of_call[index] != NEED_NONE || may_hand_to_mpi(s->t);

    s->needs.of_call[index] = need_of_deliberate_wait(s, index, all, own);
    if (s->needs.of_call[index] == NEED_TIMER && own->read && !has_other_need)
        map_set(&s->needs.only_timer, index, (uint32_t)(own->read - s->t->reads.at));

    if ((own->reads_timer || !own->has_wait) && map_get(&s->needs.enough, index) != NONE)
        map_set(&s->needs.enough, index, NONE);
}

static void find_needs_of_later_work(struct search *s, const bool *is_timer)
{
    const struct model *m = s->m;
    const struct trace *t = s->t;
    struct future all = {0};
    struct future *threads = xcalloc(t->threads.count, sizeof *threads);
    uint32_t read = t->reads.count;

    for (uint32_t nth = t->calls.count; nth-- > 0;) {
        uint32_t i = call_in_driver_order(m, nth);
        const struct call *call = model_call(m, i);
        struct future *own = &threads[call->thread];
        bool waits = call_wait(m, i)->block_reason != BLOCK_NONE;

        if (i >= s->first_fault)
            continue;

        for (; read && t->reads.at[read - 1].at_ns >= call->end_ns; read--)
            if (is_timer[read - 1])
                prepend_read(&t->reads.at[read - 1], &threads[t->reads.at[read - 1].thread]);

        if (waits && is_deliberate_wait(m, i))
            judge_deliberate_wait(s, i, &all, own);
        else if (waits)
            s->needs.of_call[i] = need_of_hidden_wait(s, i, &all);

        prepend_call(m, i, &all);
        prepend_call(m, i, own);
    }

    free(threads);
}

/* What all rounds of one line of the user's have in common. */
struct rounds {
    enum need need;
    uint64_t enough_site; /* of the work that each needed round could wait for instead */
    bool is_narrow;       /* some round needs more than that, or other work */
};

static void add_round(const struct search *s, struct rounds *rounds, uint32_t wait)
{
    uint32_t node = map_get(&s->needs.enough, wait);
    uint64_t site = node == NONE ? 0 : line_key(s->m, s->sites, s->m->nodes.at[node].call);

    if (node == NONE || (rounds->need != NEED_NONE && site != rounds->enough_site))
        rounds->is_narrow = true;
    rounds->enough_site = site;
    rounds->need = first_need(rounds->need, s->needs.of_call[wait]);
}

/* A line cannot be changed for only some of its rounds, so one that is ever needed is needed. The
 * last wait of a thread is no such round: the advice is to keep that one, after the loop. */
static void unify_rounds(struct search *s)
{
    VEC(struct rounds) lines = {0};
    struct map index_of = {0};
    uint8_t *needs = s->needs.of_call;

    for (uint32_t i = 0; i < s->first_fault; i++) {
        if (!is_deliberate_wait(s->m, i) || needs[i] == NEED_NONE || needs[i] == NEED_LAST ||
            !is_own_time(&s->t->slice, model_call(s->m, i)->start_ns))
            continue;

        uint32_t line = map_get(&index_of, line_key(s->m, s->sites, i));
        if (line == NONE) {
            line = VEC_PUSH(&lines, (struct rounds){0});
            map_set(&index_of, line_key(s->m, s->sites, i), line);
        }
        add_round(s, &lines.at[line], i);
    }

    for (uint32_t i = 0; i < s->first_fault && lines.count; i++) {
        uint32_t line =
            is_deliberate_wait(s->m, i) ? map_get(&index_of, line_key(s->m, s->sites, i)) : NONE;
        if (line == NONE)
            continue;

        if (needs[i] == NEED_NONE)
            needs[i] = lines.at[line].need;
        if (lines.at[line].is_narrow && map_get(&s->needs.enough, i) != NONE)
            map_set(&s->needs.enough, i, NONE);
    }

    map_free(&index_of);
    free(lines.at);
}

struct needs needs_find(const struct model *m, const struct sites *sites, const bool *is_timer,
                        uint32_t first_fault)
{
    struct search s = {
        .m = m,
        .t = m->trace,
        .sites = sites,
        .first_fault = first_fault,
        .needs.account = account_find(m),
        .needs.of_call = xcalloc(m->trace->calls.count, sizeof *s.needs.of_call),
        .needs.covered_by = new_indices(m->nodes.count),
        .covered_for = xcalloc(m->nodes.count, sizeof *s.covered_for),
    };

    find_needs_of_earlier_work(&s);
    free(s.covered_for);
    free(s.todo.at);

    find_needs_of_later_work(&s, is_timer);
    find_event_timers(&s.needs, m, first_fault);
    struct map timed_lines = release_timed_lines(&s.needs, m, sites, first_fault);

    /* A line that stays for one round orders work in the others too. */
    unify_rounds(&s);
    find_order_needs(&s.needs, m, sites, first_fault);
    unify_rounds(&s);

    mark_timed_lines(&timed_lines, &s.needs, m, sites, first_fault);
    map_free(&timed_lines);
    return s.needs;
}

void needs_free(struct needs *needs)
{
    account_free(&needs->account);
    map_free(&needs->enough);
    map_free(&needs->only_timer);
    free(needs->of_call);
    free(needs->covered_by);
}
