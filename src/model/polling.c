/* `while (cudaStreamQuery(s) == cudaErrorNotReady);` is one wait, however many calls it makes.
 *
 * Such a loop can make millions of calls. They are folded in place, so the arrays that the model
 * and the diagnosis keep by call are as short as the folded trace. */
#include "model/polling.h"

#include <stdlib.h>

#include "trace/links.h"

/* Two queries in a row may be a look before and after some other work. A third makes it a loop. */
enum { MIN_QUERIES_IN_LOOP = 3 };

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

void fold_polling_loops(struct trace *t)
{
    if (!has_queries(t))
        return;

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
}
