/* A call that names no stream is taken to be in the context that its thread used last. With several
 * GPUs that can be wrong: profilers leave out cudaSetDevice, and cuCtxSynchronize_v2 takes a
 * context of its own.
 *
 *     launch on GPU 0; launch on GPU 1; cudaSetDevice(0); cudaDeviceSynchronize();
 *
 * Such a wait returns just as the other context's work ends, and not when its own does. */
#include "model/contexts.h"

#include <stdlib.h>

#include "model/clocks.h"
#include "model/heap.h"

/* The key of those streams. No reader uses it. */
#define CONTEXT_STREAM_KEY (UINT64_MAX - 1)

/* A thread that slept in a wait has woken this long after the work has ended. */
#define MAX_WAKE_NS (200 * US)

/* The awaited work is sought among so many ends. It keeps the pass linear. */
enum { MAX_ENDS_BACK = 64 };

struct inference {
    const struct trace *t;
    heap ends;             /* the ops, by their ends */
    int64_t *work_ends_ns; /* by context: of all that has been launched so far */
    bool *awaits_event;    /* by context: a stream was told to, since the last device wait */
};

static bool waits_for_whole_context(const struct trace *t, const struct call *call)
{
    return call_kind(t, call) == API_SYNC_DEVICE || call_kind(t, call) == API_FREE;
}

static bool may_be_elsewhere(const struct trace *t, const struct call *call)
{
    if (call->result || call->flags & CALL_UNFINISHED || call->stream != NONE)
        return false;
    if (t->own_format)
        return call_kind(t, call) == API_SYNC_DEVICE;
    if (waits_for_whole_context(t, call))
        return true;

    bool waits = api_is_explicit_wait(call_kind(t, call)) || call->flags & CALL_POLLED;
    return waits && !call_object(t, call);
}

/* A wait for a whole context cannot return while that has work left. */
static bool is_ruled_out(const struct inference *in, const struct call *call, uint16_t context)
{
    int64_t deadline_ns = call->end_ns + clock_slack_ns(call->end_ns - call->start_ns);

    return waits_for_whole_context(in->t, call) && in->work_ends_ns[context] > deadline_ns;
}

/* The context of earlier work that ended just before the wait returned, or NO_CONTEXT. Of several,
 * it is the one that the call has already, or else the latest. */
static uint16_t awaited_context(const struct inference *in, uint32_t index)
{
    const struct trace *t = in->t;
    const struct call *call = &t->calls.at[index];
    int64_t wake_ns = call->flags & CALL_POLLED ? POLL_PAUSE_NS : MAX_WAKE_NS;
    int64_t earliest_ns = max64(call->start_ns + CLOCK_SKEW_NS, call->end_ns - wake_ns);
    uint32_t ended = VEC_BELOW(&in->ends, ns, call->end_ns + CLOCK_SKEW_NS);
    uint16_t found = NO_CONTEXT;

    for (uint32_t back = 1; back <= ended && back <= MAX_ENDS_BACK; back++) {
        struct due end = in->ends.at[ended - back];
        if (end.ns < earliest_ns)
            break;

        uint32_t launch = t->ops.at[end.node].call;
        uint16_t context = t->calls.at[launch].context;
        if (launch > index || is_ruled_out(in, call, context))
            continue;
        if (found == NO_CONTEXT || context == call->context)
            found = context;
    }
    return found;
}

static uint16_t context_of_wait(const struct inference *in, uint32_t index)
{
    const struct trace *t = in->t;
    const struct call *call = &t->calls.at[index];

    /* Through an event, its own context may have waited for the other's work. */
    if (t->own_format && in->awaits_event[call->context])
        return call->context;

    uint16_t awaited = awaited_context(in, index);
    if (awaited != NO_CONTEXT)
        return awaited;

    /* A device wait that returned while its context was busy was for one that was idle. */
    bool is_device_wait = call_kind(t, call) == API_SYNC_DEVICE;
    if (is_device_wait && is_ruled_out(in, call, call->context))
        for (uint32_t i = 0; i < t->contexts.count; i++)
            if (!is_ruled_out(in, call, (uint16_t)i))
                return (uint16_t)i;
    return call->context;
}

void infer_contexts_of_waits(struct trace *t)
{
    if (t->contexts.count < 2 || !t->ops.count)
        return;

    struct inference in = {
        .t = t,
        .work_ends_ns = xcalloc(t->contexts.count, sizeof *in.work_ends_ns),
        .awaits_event = xcalloc(t->contexts.count, sizeof *in.awaits_event),
    };
    for (uint32_t i = 0; i < t->ops.count; i++)
        VEC_PUSH(&in.ends, (struct due){.ns = t->ops.at[i].end_ns, .node = i});
    VEC_SORT(&in.ends, compare_dues);

    for (uint32_t i = 0; i < t->calls.count; i++) {
        struct call *call = &t->calls.at[i];
        if (may_be_elsewhere(t, call))
            call->context = context_of_wait(&in, i);

        if (api_orders_after_event(call_api(t, call)))
            in.awaits_event[call->context] = true;
        else if (call_kind(t, call) == API_SYNC_DEVICE)
            in.awaits_event[call->context] = false;

        int64_t *end_ns = &in.work_ends_ns[call->context];
        for (uint32_t op = 0; op < call_ops(t, i); op++)
            *end_ns = max64(*end_ns, t->ops.at[call->first_op + op].end_ns);
    }

    free(in.ends.at);
    free(in.work_ends_ns);
    free(in.awaits_event);
}

void give_context_events_streams(struct trace *t)
{
    for (uint32_t i = 0; i < t->calls.count; i++) {
        struct call *call = &t->calls.at[i];

        if (api_is_context_event(call_api(t, call))) {
            call->stream = trace_stream(t, call->context, CONTEXT_STREAM_KEY);
            t->streams.at[call->stream].kind = STREAM_NON_BLOCKING;
        }
    }
}
