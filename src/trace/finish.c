/* Turns events in any order into the ordered, linked form that trace.h promises. */
#include "trace/finish.h"

#include <stdlib.h>

/* Times are cut off after about 13 days, so that sums of many of them cannot overflow. */
#define LONGEST_RUN_NS (INT64_C(1) << 50)

enum { FIRST_WORK_NS = 20000000, QUEUED_GAP_NS = 100000 };

/* A loop is this many queries in a row that found the GPU busy. */
enum { MIN_POLLS = 2 };

static void widen(struct trace *t, int64_t start_ns, int64_t end_ns)
{
    t->start_ns = min64(t->start_ns, start_ns);
    t->end_ns = max64(t->end_ns, max64(start_ns, end_ns));
}

static int64_t since_start(const struct trace *t, int64_t ns)
{
    uint64_t since = ns < t->start_ns ? 0 : (uint64_t)ns - (uint64_t)t->start_ns;
    return since < LONGEST_RUN_NS ? (int64_t)since : LONGEST_RUN_NS;
}

static void rebase(const struct trace *t, int64_t *start_ns, int64_t *end_ns)
{
    *start_ns = since_start(t, *start_ns);
    *end_ns = max64(*start_ns, since_start(t, *end_ns));
}

static void start_at_zero(struct trace *t)
{
    for (uint32_t i = 0; i < t->calls.count; i++)
        widen(t, t->calls.at[i].start_ns, t->calls.at[i].end_ns);
    for (uint32_t i = 0; i < t->ops.count; i++)
        widen(t, t->ops.at[i].start_ns, t->ops.at[i].end_ns);
    for (uint32_t i = 0; i < t->calls.count; i++)
        rebase(t, &t->calls.at[i].start_ns, &t->calls.at[i].end_ns);
    for (uint32_t i = 0; i < t->ops.count; i++)
        rebase(t, &t->ops.at[i].start_ns, &t->ops.at[i].end_ns);
    for (uint32_t i = 0; i < t->marks.count; i++)
        rebase(t, &t->marks.at[i].start_ns, &t->marks.at[i].end_ns);
    for (uint32_t i = 0; i < t->ranges.count; i++)
        rebase(t, &t->ranges.at[i].start_ns, &t->ranges.at[i].end_ns);
    for (uint32_t i = 0; i < t->reads.count; i++)
        t->reads.at[i].at_ns = since_start(t, t->reads.at[i].at_ns);
    t->end_ns = since_start(t, t->end_ns);
    t->start_ns = 0;
}

/* With coarse clocks, calls start together; the correlation then tells which was made first. */
static int compare_calls(const void *left, const void *right)
{
    const struct call *a = left, *b = right;
    if (a->start_ns != b->start_ns)
        return compare64(a->start_ns, b->start_ns);
    if (a->correlation != b->correlation)
        return compare64(a->correlation, b->correlation);
    return compare64(b->end_ns, a->end_ns);
}

static int compare_ops(const void *left, const void *right)
{
    const struct op *a = left, *b = right;
    return a->call != b->call ? compare64(a->call, b->call) : compare64(a->start_ns, b->start_ns);
}

static int compare_ops_in_streams(const void *left, const void *right)
{
    const struct op *a = *(const struct op *const *)left, *b = *(const struct op *const *)right;
    return a->stream != b->stream ? compare64(a->stream, b->stream)
                                  : compare64(a->start_ns, b->start_ns);
}

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return a->start_ns != b->start_ns ? compare64(a->start_ns, b->start_ns)
                                      : compare64(b->end_ns, a->end_ns);
}

static int compare_reads(const void *left, const void *right)
{
    return compare64(((const struct clock_read *)left)->at_ns,
                     ((const struct clock_read *)right)->at_ns);
}

static int compare_marks(const void *left, const void *right)
{
    return compare64(((const struct mark *)left)->start_ns, ((const struct mark *)right)->start_ns);
}

/* Correlations to calls. CUPTI counts them up, so an array holds nearly all, and a map the rest. */
struct correlations {
    uint32_t least, room, *dense;
    struct map sparse;
};

static struct correlations new_correlations(const struct trace *t)
{
    struct correlations c = {.least = NONE};
    uint32_t most = 0;
    for (uint32_t i = 0; i < t->calls.count; i++) {
        uint32_t id = t->calls.at[i].correlation;
        c.least = id && id < c.least ? id : c.least;
        most = id > most ? id : most;
    }
    c.room = most ? (uint32_t)min64((int64_t)most - c.least + 1, 8 * (int64_t)t->calls.count) : 0;
    c.dense = new_indices(c.room);
    return c;
}

static void free_correlations(struct correlations *c)
{
    free(c->dense);
    map_free(&c->sparse);
}

static void correlate(struct correlations *c, uint32_t id, uint32_t call)
{
    if (id - c->least < c->room)
        c->dense[id - c->least] = call;
    else if (id)
        map_set(&c->sparse, id, call);
}

static uint32_t correlated(const struct correlations *c, uint32_t id)
{
    return id - c->least < c->room ? c->dense[id - c->least] : map_get(&c->sparse, id);
}

/* A loop that asks about several things may hear "ready" of one, and go on. */
static bool asks_again(const struct trace *t, const struct call *last, const struct call *call)
{
    bool goes_on = last->result == RESULT_NOT_READY || last->flags & CALL_POLLED_MANY;
    return api_is_query(call_kind(t, call)) && api_is_query(call_kind(t, last)) && goes_on &&
           call->start_ns - last->end_ns <= POLL_PAUSE_NS;
}

/* Folds `call` into its thread's `last` call if it lies inside that one or repeats its query.
 * `polls` counts the queries that `last` stands for. */
static bool fold(const struct trace *t, struct call *last, const struct call *call, uint32_t *polls)
{
    if (call->start_ns < last->end_ns && call->end_ns <= last->end_ns) {
        if (call_kind(t, call) == API_LOAD)
            last->flags |= CALL_LOADED;
        return true;
    }
    if (!asks_again(t, last, call))
        return false;
    if (call_object(t, last) != call_object(t, call) || last->stream != call->stream)
        last->flags |= CALL_POLLED_MANY;
    last->end_ns = call->end_ns;
    last->result = call->result;
    last->flags |= call->flags | (++*polls > MIN_POLLS ? CALL_POLLED : 0);
    return true;
}

static void fold_calls(struct trace *t, struct correlations *c)
{
    uint32_t *last = new_indices(t->threads.count), kept = 0;
    uint32_t *polls = xcalloc(t->threads.count, sizeof *polls);
    for (uint32_t i = 0; i < t->calls.count; i++) {
        struct call call = t->calls.at[i];
        uint32_t *before = &last[call.thread];
        if (*before == NONE || !fold(t, &t->calls.at[*before], &call, &polls[call.thread])) {
            if (*before != NONE)
                t->calls.at[*before].end_ns = min64(t->calls.at[*before].end_ns, call.start_ns);
            polls[call.thread] = 1;
            *before = kept;
            t->calls.at[kept++] = call;
        }
        correlate(c, call.correlation, *before);
    }
    t->calls.count = kept;
    free(last);
    free(polls);
}

static void link_marks(struct trace *t, const struct correlations *c)
{
    uint32_t *last = new_indices(t->threads.count), next = 0;
    VEC_SORT(&t->marks, compare_marks);
    for (uint32_t i = 0; i < t->marks.count; i++) {
        struct mark *mark = &t->marks.at[i];
        for (; next < t->calls.count && t->calls.at[next].start_ns <= mark->start_ns; next++)
            last[t->calls.at[next].thread] = next;
        mark->call = correlated(c, mark->correlation);
        uint32_t around = mark->thread < t->threads.count ? last[mark->thread] : NONE;
        if (mark->call == NONE && around != NONE && t->calls.at[around].end_ns > mark->start_ns)
            mark->call = around;
        if (mark->call != NONE && mark->kind != MARK_TOOL)
            t->calls.at[mark->call].flags |=
                mark->kind == MARK_QUEUE_FULL ? CALL_QUEUE_FULL : CALL_LOADED;
    }
    free(last);
}

static struct call stand_in_for(struct trace *t, const struct op *op, int64_t at_ns)
{
    static const char *const names[] = {[OP_KERNEL] = "cudaLaunchKernel",
                                        [OP_COPY] = "cudaMemcpyAsync",
                                        [OP_MEMSET] = "cudaMemsetAsync"};
    struct call call = new_call();
    call.start_ns = call.end_ns = at_ns;
    call.name = trace_call_name(t, names[op->kind]);
    call.thread = trace_thread(t, INT64_MIN);
    call.flags = CALL_UNSEEN;
    t->threads.at[call.thread].name = trace_name(t, "launches that the trace lacks");
    return call;
}

/* Gives each op without a call a stand-in, no later than its stream's next launch, so that the
 * order of calls stays the order of the stream. Work that runs on without a gap from the start of a
 * trace was launched before that. */
static void add_stand_ins(struct trace *t)
{
    struct op **ops = xmalloc(t->ops.count * sizeof *ops);
    for (uint32_t i = 0; i < t->ops.count; i++)
        ops[i] = &t->ops.at[i];
    sort(ops, t->ops.count, sizeof *ops, compare_ops_in_streams);
    int64_t *due_ns = xmalloc(t->ops.count * sizeof *due_ns), next_ns = INT64_MAX;
    for (uint32_t i = t->ops.count; i-- > 0;) {
        if (i + 1 < t->ops.count && ops[i]->stream != ops[i + 1]->stream)
            next_ns = INT64_MAX;
        int64_t launch_ns =
            ops[i]->call == NONE ? ops[i]->start_ns : t->calls.at[ops[i]->call].start_ns;
        due_ns[i] = next_ns = min64(next_ns, launch_ns);
    }
    for (uint32_t i = 0; i < t->ops.count && !(t->evidence & SHOWS_START); i++) {
        bool is_first = !i || ops[i - 1]->stream != ops[i]->stream;
        bool was_queued = is_first ? ops[i]->start_ns < FIRST_WORK_NS
                                   : ops[i - 1]->call == NONE && !due_ns[i - 1] &&
                                         ops[i]->start_ns - ops[i - 1]->end_ns < QUEUED_GAP_NS;
        due_ns[i] = was_queued ? 0 : due_ns[i];
    }
    for (uint32_t i = 0; i < t->ops.count; i++)
        if (ops[i]->call == NONE)
            ops[i]->call = VEC_PUSH(&t->calls, stand_in_for(t, ops[i], due_ns[i]));
    free(due_ns);
    free(ops);
}

/* While the calls are sorted again, first_op holds each call's former index. */
static int compare_linked_calls(const void *left, const void *right)
{
    const struct call *a = left, *b = right;
    if (a->start_ns != b->start_ns)
        return compare64(a->start_ns, b->start_ns);
    if ((a->flags ^ b->flags) & CALL_UNSEEN)
        return a->flags & CALL_UNSEEN ? -1 : 1;
    return compare64(a->first_op, b->first_op);
}

static void sort_linked_calls(struct trace *t)
{
    for (uint32_t i = 0; i < t->calls.count; i++)
        t->calls.at[i].first_op = i;
    VEC_SORT(&t->calls, compare_linked_calls);
    uint32_t *moved_to = new_indices(t->calls.count);
    for (uint32_t i = 0; i < t->calls.count; i++)
        moved_to[t->calls.at[i].first_op] = i;
    for (uint32_t i = 0; i < t->ops.count; i++)
        t->ops.at[i].call = moved_to[t->ops.at[i].call];
    for (uint32_t i = 0; i < t->marks.count; i++)
        if (t->marks.at[i].call != NONE)
            t->marks.at[i].call = moved_to[t->marks.at[i].call];
    for (uint32_t i = 0; i < t->lockouts.count; i++) {
        t->lockouts.at[i].call = moved_to[t->lockouts.at[i].call];
        t->lockouts.at[i].holder = moved_to[t->lockouts.at[i].holder];
    }
    VEC_SORT(&t->lockouts, compare_lockouts);
    free(moved_to);
}

static void index_ops(struct trace *t)
{
    VEC_SORT(&t->ops, compare_ops);
    for (uint32_t i = 0, op = 0; i < t->calls.count; i++) {
        t->calls.at[i].first_op = op;
        while (op < t->ops.count && t->ops.at[op].call == i)
            op++;
    }
}

static void link_ops(struct trace *t, const struct correlations *c)
{
    bool orphans = false;
    for (uint32_t i = 0; i < t->ops.count; i++) {
        t->ops.at[i].call = correlated(c, t->ops.at[i].call);
        orphans |= t->ops.at[i].call == NONE;
    }
    if (orphans) {
        add_stand_ins(t);
        sort_linked_calls(t);
    }
    index_ops(t);
}

static void learn_from_ops(struct trace *t, struct call *call, uint32_t count)
{
    const struct op *first = &t->ops.at[call->first_op];
    if (call->stream == NONE)
        call->stream = first->stream;
    if (call_kind(t, call) == API_GRAPH_LAUNCH)
        return;
    if (first->kernel != NONE)
        call->kernel = first->kernel;
    if (first->direction)
        call->direction = first->direction;
    if (first->memory)
        call->memory = first->memory;
    if (call_bytes(t, call))
        return;
    struct operands operands = {call_object(t, call), 0};
    for (uint32_t i = 0; i < count; i++)
        operands.bytes += first[i].bytes;
    trace_set_operands(t, call, operands);
}

/* Completes each call from its ops and its name, and each op from its call. */
static void fill_in(struct trace *t)
{
    if (!t->contexts.count)
        trace_context(t, 0, 0);
    uint16_t *current = xcalloc(t->threads.count, sizeof *current);
    for (uint32_t i = 0; i < t->calls.count; i++) {
        struct call *call = &t->calls.at[i];
        uint32_t count = call_ops(t, i);
        if (count)
            learn_from_ops(t, call, count);
        if (!call->direction)
            call->direction = call_api(t, call)->direction;
        if (!call->memory)
            call->memory = call_api(t, call)->memory;
        if (call->stream != NONE)
            call->context = t->streams.at[call->stream].context;
        else if (call->context == NO_CONTEXT)
            call->context = current[call->thread];
        current[call->thread] = call->context;
        if (count && call->stream == NONE)
            call->stream = trace_stream(t, call->context, UINT64_MAX);
        for (uint32_t op = call->first_op; op < call->first_op + count; op++)
            if (t->ops.at[op].stream == NONE)
                t->ops.at[op].stream = call->stream;
    }
    free(current);
}

void trace_sort_calls(struct trace *t)
{
    VEC_SORT(&t->calls, compare_calls);
}

void trace_finish(struct trace *t)
{
    start_at_zero(t);
    trace_sort_calls(t);
    VEC_SORT(&t->ranges, compare_ranges);
    VEC_SORT(&t->reads, compare_reads);
    struct correlations correlations = new_correlations(t);
    fold_calls(t, &correlations);
    link_marks(t, &correlations);
    link_ops(t, &correlations);
    free_correlations(&correlations);
    fill_in(t);
    for (uint32_t i = 0; i < t->kernels.count; i++)
        t->uses_mpi |= kernel_is_collective(t, &t->kernels.at[i]);
    find_lockouts(t);
    if (t->lockouts.count) {
        sort_linked_calls(t);
        index_ops(t);
    }
}
