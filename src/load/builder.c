/* Completes a foreign trace, and says what it lacks. */
#include "load/builder.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "trace/finish.h"

void builder_close(struct builder *b)
{
    trace_close(b->t);
    map_free(&b->contexts);
    map_free(&b->streams);
    free(b->arguments.at);
    *b = (struct builder){0};
}

/* A context's id is enough to know it, and records of waits can give the wrong device. */
uint16_t builder_context(struct builder *b, struct place place)
{
    uint64_t key = key_pair(place.context ? 0 : place.device, place.context);
    uint32_t index = map_get(&b->contexts, key);
    if (index == NONE)
        map_set(&b->contexts, key, index = trace_context(b->t, place.context, place.device));
    return (uint16_t)index;
}

static uint32_t stream_at(struct builder *b, struct place place)
{
    uint16_t context = builder_context(b, place);
    uint32_t index = map_get(&b->streams, key_pair(context, place.stream));
    if (index == NONE) {
        index = trace_stream(b->t, context, place.stream);
        b->t->streams.at[index].id = place.stream;
        map_set(&b->streams, key_pair(context, place.stream), index);
        map_set(&b->streams, key_pair(NO_CONTEXT, place.stream), index);
    }
    return index;
}

/* PyTorch names an event's stream with the context of the call that waits, which may be another. */
static uint32_t stream_near(struct builder *b, struct place place)
{
    uint32_t index = map_get(&b->streams, key_pair(builder_context(b, place), place.stream));
    if (index == NONE && place.context)
        index = map_get(&b->streams, key_pair(NO_CONTEXT, place.stream));
    return index == NONE ? stream_at(b, place) : index;
}

void builder_add_op(struct builder *b, struct op op, struct place place)
{
    if (op.end_ns < op.start_ns || (!op.start_ns && !op.end_ns))
        return;
    op.stream = stream_at(b, place);
    VEC_PUSH(&b->t->ops, op);
}

enum mark_kind mark_kind_named(const char *overhead)
{
    if (strcasestr(overhead, "buffer full"))
        return MARK_QUEUE_FULL;
    if (strcasestr(overhead, "module loading") || strcasestr(overhead, "function loading") ||
        strcasestr(overhead, "driver compiler") || strstr(overhead, "JIT"))
        return MARK_LOADING;
    return MARK_TOOL;
}

static bool needs_stream(enum api_kind kind)
{
    return kind == API_SYNC_STREAM || kind == API_STREAM_WAIT || kind == API_EVENT_RECORD;
}

static bool awaits_event(enum api_kind kind)
{
    return kind == API_SYNC_EVENT || kind == API_STREAM_WAIT || kind == API_QUERY_EVENT;
}

/* The call's name decides which fields count: syncType has changed its meaning more than once. */
static void take_arguments(struct builder *b, struct call *call, const struct arguments *arguments)
{
    enum api_kind kind = call_kind(b->t, call);
    trace_set_operands(b->t, call, (struct operands){arguments->object, arguments->bytes});
    if (arguments->place.stream != NONE && (needs_stream(kind) || kind == API_QUERY_STREAM))
        call->stream = stream_near(b, arguments->place);
    else if (arguments->place.context)
        call->context = builder_context(b, arguments->place);
}

/* A wait for an event whose record is not in the trace would look like a wait for nothing. */
static void forget_unrecorded_events(struct trace *t)
{
    struct map recorded = {0};
    for (uint32_t i = 0; i < t->calls.count; i++) {
        struct call *call = &t->calls.at[i];
        uint64_t event = call_object(t, call);
        if (!event)
            continue;
        if (call_kind(t, call) == API_EVENT_RECORD)
            map_set(&recorded, event, i);
        else if (awaits_event(call_kind(t, call)) && map_get(&recorded, event) == NONE)
            trace_set_operands(t, call, (struct operands){0});
    }
    map_free(&recorded);
}

void builder_link(struct builder *b)
{
    struct trace *t = b->t;
    struct map by_correlation = {0};
    trace_sort_calls(t);
    for (uint32_t i = 0; i < b->arguments.count; i++)
        if (b->arguments.at[i].correlation)
            map_set(&by_correlation, b->arguments.at[i].correlation, i);
    for (uint32_t i = 0; i < t->calls.count; i++) {
        uint32_t found = map_get(&by_correlation, t->calls.at[i].correlation);
        if (found != NONE)
            take_arguments(b, &t->calls.at[i], &b->arguments.at[found]);
    }
    map_free(&by_correlation);
    forget_unrecorded_events(t);
}

/* No file says which stream was being captured. Other threads can add to the graph, as PyTorch's
 * backward pass does, so any call in that time that left no GPU record counts. */
static void flag_captured(struct trace *t)
{
    uint32_t open = 0;
    for (uint32_t i = 0; i < t->calls.count; i++) {
        struct call *call = &t->calls.at[i];
        enum api_kind kind = call_kind(t, call);
        if (kind == API_CAPTURE_BEGIN && !call->result)
            open++;
        else if (kind == API_CAPTURE_END && open)
            open--;
        else if (open && api_enqueues(kind) && !call_ops(t, i))
            call->flags |= CALL_CAPTURED;
    }
}

struct gaps {
    uint32_t launches_without_kernel, ops_without_launch, calls_without_arguments, stacks;
};

static bool lacks_arguments(const struct trace *t, const struct call *call)
{
    enum api_kind kind = call_kind(t, call);
    bool needs_event =
        kind == API_SYNC_EVENT || kind == API_STREAM_WAIT || kind == API_EVENT_RECORD;
    return (needs_stream(kind) && call->stream == NONE) || (needs_event && !call_object(t, call));
}

static struct gaps count_gaps(const struct trace *t)
{
    struct gaps gaps = {0};
    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        if (call->flags & CALL_CAPTURED || call->result)
            continue;
        gaps.launches_without_kernel += call_kind(t, call) == API_LAUNCH && !call_ops(t, i);
        gaps.ops_without_launch += (call->flags & CALL_UNSEEN) != 0;
        gaps.calls_without_arguments += lacks_arguments(t, call);
    }
    for (uint32_t i = 1; i < t->frames.count; i++)
        gaps.stacks += t->frames.at[i].kind != FRAME_OPERATOR;
    return gaps;
}

static void note_gaps(struct trace *t, const struct advice *advice)
{
    struct gaps gaps = count_gaps(t);
    if (gaps.launches_without_kernel)
        trace_notice(t,
                     "it has no kernel record for %s of its launches, so waits for those kernels "
                     "cannot be explained",
                     grouped(gaps.launches_without_kernel).text);
    if (gaps.ops_without_launch)
        trace_notice(t,
                     "it has no launch record for %s of its GPU operations, as when a capture "
                     "starts mid-run",
                     grouped(gaps.ops_without_launch).text);
    if (gaps.calls_without_arguments)
        trace_notice(
            t, "it does not name the stream or event of every wait, so those are inferred%s%s",
            advice->for_arguments ? "; capture with " : "",
            advice->for_arguments ? advice->for_arguments : "");
    else
        t->evidence |= SHOWS_ARGUMENTS;
    if (!gaps.stacks)
        trace_notice(t, "it has no call stacks; capture with %s", advice->for_stacks);
}

bool builder_deliver(struct builder *b, const struct advice *advice, struct delivery to,
                     struct error *err)
{
    struct trace *t = b->t;
    b->t = NULL;
    builder_close(b);
    trace_finish(t);
    flag_captured(t);
    note_gaps(t, advice);
    return to.sink(t, to.closure, err);
}
