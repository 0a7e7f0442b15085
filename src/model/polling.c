/* `while (cudaStreamQuery(s) == cudaErrorNotReady);` is one wait, however many calls it makes.
 *
 * Such a loop can make millions of calls. They are folded in place, so the arrays that the model
 * and the diagnosis keep by call are as short as the folded trace. */
#include "model/polling.h"

#include <stdlib.h>

#include "frames/frameworks/pytorch.h"
#include "model/clocks.h"
#include "model/heap.h"
#include "trace/links.h"

/* Two queries in a row may be a look before and after some other work. A third makes it a loop. */
enum { MIN_QUERIES_IN_LOOP = 3 };

/* Where results are unknown, a row of queries must last this long to count as a loop. PyTorch's
 * allocator asks about dozens of events in a row, for a microsecond or two each. */
#define MIN_INFERRED_LOOP_NS (500 * US)

/* The work that ended a loop is sought among so many ends. It keeps the pass linear. */
enum { MAX_ENDS_BACK = 64 };

/* A thread's latest call, and how many recorded calls that stands for. */
struct latest_call {
    struct call *call;
    uint32_t count;
};

static bool has_queries(const struct trace *t)
{
    for (uint32_t i = 0; i < t->call_names.count; i++)
        if (api_is_query(t->call_names.at[i].api->kind))
            return true;
    return false;
}

static bool repeats_query(const struct trace *t, const struct call *previous,
                          const struct call *call)
{
    if (!api_is_query(call_kind(t, call)) || !api_is_query(call_kind(t, previous)))
        return false;

    if (!(previous->flags & CALL_POLLED) &&
        looks_for_free_buffer((struct stack_part){t, call->stack, 0}))
        return false;

    /* A loop over several streams or events goes on after one of them is ready. */
    bool loop_goes_on = previous->result == RESULT_NOT_READY || previous->flags & CALL_POLLED_MANY;
    return loop_goes_on && call->start_ns - previous->end_ns <= POLL_PAUSE_NS;
}

static void extend_loop(const struct trace *t, struct latest_call *latest, const struct call *query)
{
    struct call *loop = latest->call;

    if (call_object(t, loop) != call_object(t, query) || loop->stream != query->stream)
        loop->flags |= CALL_POLLED_MANY;

    loop->end_ns = query->end_ns;
    loop->result = query->result;
    loop->flags |= query->flags;

    latest->count++;
    if (latest->count >= MIN_QUERIES_IN_LOOP)
        loop->flags |= CALL_POLLED;
}

/* Queries that one thread made in a row. */
struct query_row {
    VEC(uint32_t) calls;
};

/* Whether work that was pending when the row began ended between its last two queries. `ends` has
 * the ops by their ends. */
static bool stopped_when_work_ended(const struct trace *t, const heap *ends,
                                    const struct query_row *row)
{
    const struct call *first = &t->calls.at[row->calls.at[0]];
    const struct call *last = &t->calls.at[row->calls.at[row->calls.count - 1]];
    const struct call *before_last = &t->calls.at[row->calls.at[row->calls.count - 2]];
    if (last->end_ns - first->start_ns < MIN_INFERRED_LOOP_NS)
        return false;

    uint32_t ended = VEC_BELOW(ends, ns, last->end_ns + CLOCK_SKEW_NS);
    for (uint32_t back = 1; back <= ended && back <= MAX_ENDS_BACK; back++) {
        struct due end = ends->at[ended - back];
        uint32_t launch = t->ops.at[end.node].call;

        if (end.ns < before_last->start_ns - CLOCK_SKEW_NS)
            break;
        if (launch == NONE || launch < row->calls.at[0])
            return true;
    }
    return false;
}

static void end_row(struct trace *t, const heap *ends, struct query_row *row)
{
    if (row->calls.count >= MIN_QUERIES_IN_LOOP && stopped_when_work_ended(t, ends, row))
        for (uint32_t i = 0; i + 1 < row->calls.count; i++)
            t->calls.at[row->calls.at[i]].result = RESULT_NOT_READY;

    row->calls.count = 0;
}

/* PyTorch's traces do not say what a query returned. But a row of queries that stops just when
 * work ends was a loop, and all but the last of them were told that it was not ready. */
static void infer_results(struct trace *t)
{
    struct query_row *rows = xcalloc(t->threads.count, sizeof *rows);
    heap ends = {0};

    for (uint32_t i = 0; i < t->ops.count; i++)
        VEC_PUSH(&ends, (struct due){.ns = t->ops.at[i].end_ns, .node = i});
    VEC_SORT(&ends, compare_dues);

    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        struct query_row *row = &rows[call->thread];
        bool is_query = api_is_query(call_kind(t, call));

        if (row->calls.count) {
            const struct call *previous = &t->calls.at[row->calls.at[row->calls.count - 1]];
            if (!is_query || call->start_ns - previous->end_ns > POLL_PAUSE_NS)
                end_row(t, &ends, row);
        }
        if (is_query)
            VEC_PUSH(&row->calls, i);
    }

    for (uint32_t i = 0; i < t->threads.count; i++) {
        end_row(t, &ends, &rows[i]);
        free(rows[i].calls.at);
    }
    free(rows);
    free(ends.at);
}

/* A loop whose stream or event the trace does not name may have asked about any. */
static void widen_unnamed_loops(struct trace *t)
{
    for (uint32_t i = 0; i < t->calls.count; i++) {
        struct call *call = &t->calls.at[i];

        if (call->flags & CALL_POLLED && call->stream == NONE && !call_object(t, call))
            call->flags |= CALL_POLLED_MANY;
    }
}

void fold_polling_loops(struct trace *t)
{
    if (!has_queries(t))
        return;
    if (!(t->evidence & SHOWS_RESULTS) && t->ops.count)
        infer_results(t);

    struct latest_call *latest_of_thread = xcalloc(t->threads.count, sizeof *latest_of_thread);
    uint32_t *moved_to = xmalloc(t->calls.count * sizeof *moved_to);
    uint32_t kept = 0;

    for (uint32_t i = 0; i < t->calls.count; i++) {
        struct call call = t->calls.at[i];
        struct latest_call *latest = &latest_of_thread[call.thread];

        if (latest->call && repeats_query(t, latest->call, &call)) {
            extend_loop(t, latest, &call);
        } else {
            *latest = (struct latest_call){.call = &t->calls.at[kept++], .count = 1};
            *latest->call = call;
        }
        moved_to[i] = (uint32_t)(latest->call - t->calls.at);
    }

    if (kept < t->calls.count) {
        t->calls.count = kept;
        trace_relink(t, moved_to);
    }
    free(moved_to);
    free(latest_of_thread);

    widen_unnamed_loops(t);
}
