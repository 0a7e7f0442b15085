/* Decides for each wait whether the program needs it. One pass forwards finds what each wait is the
 * first to cover; one pass backwards finds what comes after it. */
#include <stdlib.h>

#include "diagnose/diagnosis.h"

#define MANY (NONE - 1)

/* A set of streams, reduced to what the legacy stream's rules ask of it. */
struct streams {
    uint32_t only;  /* NONE if empty, or MANY */
    bool has_apart; /* one that the legacy stream does not order */
};

static void add_stream(const struct trace *t, struct streams *set, uint32_t stream)
{
    enum stream_kind kind = t->streams.at[stream].kind;
    set->only = set->only == NONE || set->only == stream ? stream : MANY;
    set->has_apart |=
        kind == STREAM_NON_BLOCKING || kind == STREAM_UNKNOWN || t->contexts.count > 1;
}

static bool is_legacy(const struct trace *t, struct streams set)
{
    return set.only < MANY && t->streams.at[set.only].kind == STREAM_LEGACY;
}

static bool follows_anyway(const struct trace *t, struct streams before, struct streams after)
{
    return before.only == NONE || after.only == NONE ||
           (before.only == after.only && before.only != MANY) ||
           (!before.has_apart && !after.has_apart && (is_legacy(t, before) || is_legacy(t, after)));
}

/* What makes it matter to the host that this work is done. A blocking copy has seen to that. */
static enum need need_of_work(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);
    enum api_kind kind = kind_at(d, index);
    bool is_host_memory = call->memory == MEMORY_PINNED || call->memory == MEMORY_MANAGED;
    if (kind == API_HOST_FUNCTION)
        return NEED_HOST_FUNCTION;
    if ((kind == API_COPY || kind == API_MEMSET) && call_wait(d->m, index)->scope != WAIT_OWN &&
        is_host_memory)
        return call->direction == COPY_H2D ? NEED_UPLOAD : NEED_DOWNLOAD;
    if (kind == API_COPY && call->direction == COPY_D2H && call_api(d->t, call)->async)
        return NEED_DOWNLOAD; /* only by luck does a pageable one block */
    if (call->kernel != NONE && d->t->kernels.at[call->kernel].prints)
        return NEED_PRINTF;
    for (uint32_t i = 0; kind == API_GRAPH_LAUNCH && i < call_ops(d->t, index); i++) {
        const struct op *op = &d->t->ops.at[call->first_op + i];
        if (op->direction == COPY_D2H || op->direction == COPY_H2D)
            return op->direction == COPY_D2H ? NEED_DOWNLOAD : NEED_UPLOAD;
        if (op->kernel != NONE && d->t->kernels.at[op->kernel].prints)
            return NEED_PRINTF;
    }
    return NEED_NONE;
}

typedef VEC(uint32_t) node_list;

/* Marks all that wait `index` is the first to cover. */
static enum need cover(struct diagnosis *d, uint32_t index, node_list *todo,
                       struct streams *waited_on)
{
    const struct graph *g = &d->m->graph;
    uint32_t root = call_waits_at(d->m, index), covered = 0;
    enum need need = NEED_NONE;
    for (VEC_PUSH(todo, root); todo->count;) {
        uint32_t id = todo->at[--todo->count];
        const struct node *node = &d->m->nodes.at[id];
        enum need own =
            node->flags & NODE_HAS_DURATION && id != root ? need_of_work(d, node->call) : NEED_NONE;
        need = own && (!need || own < need) ? own : need;
        for (uint32_t e = g->first_edge[id]; e < g->first_edge[id + 1]; e++) {
            uint32_t from = g->edges.at[e].from;
            if (d->covered_by[from] != NONE)
                continue;
            d->covered_by[from] = index;
            covered++;
            VEC_PUSH(todo, from);
            if (id == root && !(d->m->nodes.at[from].flags & NODE_SYNC))
                add_stream(d->t, waited_on, call_at(d, d->m->nodes.at[from].call)->stream);
        }
    }
    d->covered_by[root] = index;
    bool waited_for_unseen =
        call_wait(d->m, index)->blocked_ns > 50 * US || call_ns(call_at(d, index)) > MS;
    return !covered && waited_for_unseen ? NEED_UNKNOWN : need;
}

/* Counts the allocations through which kernels and the host share memory without a copy. */
static void count_shared(const struct diagnosis *d, const struct call *call, struct map *live,
                         uint32_t *count)
{
    enum api_kind kind = call_kind(d->t, call);
    bool is_shared = call_api(d->t, call)->memory == MEMORY_MANAGED || call->flags & CALL_MAPPED;
    if (call->result)
        return;
    if ((kind == API_ALLOC && is_shared) || (kind == API_SHARE && !call_object(d->t, call))) {
        map_set(live, call_object(d->t, call), true);
        ++*count;
    } else if (kind == API_FREE && call_object(d->t, call) &&
               map_get(live, call_object(d->t, call)) != NONE) {
        map_set(live, call_object(d->t, call), NONE);
        --*count;
    }
}

static bool is_deliberate_wait(const struct diagnosis *d, uint32_t index)
{
    return api_is_explicit_wait(kind_at(d, index)) || call_at(d, index)->flags & CALL_POLLED;
}

/* Only these are sure to wait in every version of the program, so only they cover work. */
static bool covers(const struct diagnosis *d, uint32_t index)
{
    const struct wait_info *step = call_wait(d->m, index);
    return call_waits_at(d->m, index) != NONE &&
           (step->block_reason == BLOCK_BY_RULE || step->block_reason == BLOCK_SYNC_LAUNCH);
}

/* A hidden wait may be removed, so the thread's next deliberate one inherits what it guarded. */
static void look_back(struct diagnosis *d, struct streams *waited_on)
{
    node_list todo = {0};
    struct map shared = {0};
    uint32_t shared_count = 0;
    uint8_t *inherited = xcalloc(d->t->threads.count, sizeof *inherited);
    for (uint32_t i = 0; i < d->fault; i++) {
        uint8_t *need = &d->needs[i], *heir = &inherited[call_at(d, i)->thread];
        waited_on[i].only = NONE;
        if (covers(d, i))
            *need = cover(d, i, &todo, &waited_on[i]);
        if (is_deliberate_wait(d, i)) {
            *need = *need ? *need : *heir;
            *heir = NEED_NONE;
        } else if (*need && *need != NEED_UNKNOWN) {
            *heir = *need;
        }
        if (!*need && shared_count && (is_deliberate_wait(d, i) || kind_at(d, i) == API_FREE))
            *need = NEED_SHARED_MEMORY;
        count_shared(d, call_at(d, i), &shared, &shared_count);
    }
    free(todo.at);
    free(inherited);
    map_free(&shared);
}

/* What lies ahead, for one thread or for all. */
struct future {
    struct streams next; /* that get work before the host waits again */
    bool wait_comes_first, launches, waits;
    bool reads_timer; /* before the next launch or wait for the whole device */
};

/* The sites at which more than one thread waits. Such threads are peers, each at its own work; any
 * other thread may be consuming what this one has waited for. */
static struct map find_shared_sites(const struct diagnosis *d)
{
    struct map threads = {0};
    for (uint32_t i = 0; i < d->fault && d->t->threads.count > 1; i++) {
        uint64_t site =
            is_deliberate_wait(d, i) ? site_of(&d->sites, call_at(d, i)->stack)->key : 0;
        uint32_t thread = call_at(d, i)->thread, known = map_get(&threads, site);
        if (site)
            map_set(&threads, site, known == NONE || known == thread ? thread : MANY);
    }
    return threads;
}

static enum need need_ahead(const struct diagnosis *d, uint32_t index, const struct future *all,
                            const struct future *own, bool has_peers, struct streams waited_on)
{
    const struct call *call = call_at(d, index);
    bool downloads = call->direction == COPY_D2H &&
                     (!call_api(d->t, call)->async || wait_at_once(d, index) != NONE);
    if (!is_deliberate_wait(d, index))
        return !all->launches && (downloads || !all->waits) ? NEED_LAST : d->needs[index];
    /* After its last wait, a thread may be joined for its results. */
    if (!own->waits || (d->needs[index] == NEED_DOWNLOAD && !all->launches))
        return NEED_LAST;
    if (d->needs[index])
        return d->needs[index];
    if (own->reads_timer)
        return NEED_TIMER;
    return follows_anyway(d->t, waited_on, (has_peers ? own : all)->next) ? NEED_NONE : NEED_ORDER;
}

static void step_back(const struct diagnosis *d, uint32_t index, struct future *f)
{
    const struct call *call = call_at(d, index);
    const struct wait_info *step = call_wait(d->m, index);
    enum api_kind kind = kind_at(d, index);
    f->wait_comes_first |= is_deliberate_wait(d, index);
    f->waits |=
        is_deliberate_wait(d, index) || (step->scope == WAIT_OWN && call->direction == COPY_D2H);
    if (d->m->work_of[index] != NONE &&
        d->m->nodes.at[d->m->work_of[index]].flags & NODE_HAS_DURATION) {
        if (f->wait_comes_first)
            f->next = (struct streams){NONE, false};
        f->wait_comes_first = false;
        add_stream(d->t, &f->next, call->stream);
    }
    f->launches |= launches_kernels(kind);
    if (launches_kernels(kind) || kind == API_SYNC_DEVICE || kind == API_EVENT_ELAPSED)
        f->reads_timer = kind == API_EVENT_ELAPSED;
}

static void look_ahead(struct diagnosis *d, const struct streams *waited_on)
{
    const struct trace *t = d->t;
    struct future all = {.next = {NONE, false}},
                  *threads = xcalloc(t->threads.count, sizeof *threads);
    struct map shared_sites = find_shared_sites(d);
    for (uint32_t i = 0; i < t->threads.count; i++)
        threads[i] = all;
    for (uint32_t i = d->fault, read = t->reads.count; i-- > 0;) {
        const struct call *call = call_at(d, i);
        for (; read && t->reads.at[read - 1].at_ns >= call->end_ns; read--)
            threads[t->reads.at[read - 1].thread].reads_timer |= d->is_timer[read - 1];
        if (call_wait(d->m, i)->block_reason != BLOCK_NONE) {
            bool has_peers = map_get(&shared_sites, site_of(&d->sites, call->stack)->key) == MANY;
            d->needs[i] = need_ahead(d, i, &all, &threads[call->thread], has_peers, waited_on[i]);
        }
        step_back(d, i, &all);
        step_back(d, i, &threads[call->thread]);
    }
    map_free(&shared_sites);
    free(threads);
}

/* A line cannot be removed for some of its rounds, so one that is mostly needed is needed. */
static void join_rounds(struct diagnosis *d)
{
    struct votes {
        int32_t balance;
        enum need need;
    } *by_stack = xcalloc(d->t->frames.count, sizeof *by_stack);
    for (uint32_t i = 0; i < d->fault; i++) {
        struct votes *votes = &by_stack[call_at(d, i)->stack];
        if (!is_deliberate_wait(d, i) || d->needs[i] == NEED_LAST)
            continue;
        votes->balance += d->needs[i] ? 1 : -1;
        votes->need = d->needs[i] ? d->needs[i] : votes->need;
    }
    for (uint32_t i = 0; i < d->fault; i++) {
        uint32_t stack = call_at(d, i)->stack;
        if (stack && is_deliberate_wait(d, i) && !d->needs[i] && by_stack[stack].balance > 0)
            d->needs[i] = by_stack[stack].need;
    }
    free(by_stack);
}

void find_needs(struct diagnosis *d)
{
    struct streams *waited_on = xcalloc(d->t->calls.count, sizeof *waited_on);
    d->covered_by = new_indices(d->m->nodes.count);
    d->needs = xcalloc(d->t->calls.count, sizeof *d->needs);
    look_back(d, waited_on);
    look_ahead(d, waited_on);
    join_rounds(d);
    free(waited_on);
}
