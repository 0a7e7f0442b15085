/* Turns CUPTI's ids into the trace's indices, and joins the records that belong to one call. */
#include "load/builder.h"

#include <stdlib.h>
#include <string.h>

#include "api/hazards.h"
#include "load/gpu_times.h"
#include "load/samples.h"
#include "trace/finish.h"

void builder_open(struct builder *b, const char *path)
{
    *b = (struct builder){.trace = trace_new(path)};
}

void builder_close(struct builder *b)
{
    trace_close(b->trace);
    free(b->arguments.at);
    spans_free(&b->spans);
    map_free(&b->contexts);
    map_free(&b->streams);
    *b = (struct builder){0};
}

/* A context is known by its id alone, because the record of a wait can name the wrong device. Only
 * a record that names no context goes by its device. */
uint16_t builder_context(struct builder *b, struct cupti_ids ids)
{
    uint64_t key = ids.context ? key_pair(0, ids.context) : key_pair(ids.device, 0);
    uint32_t context = map_get(&b->contexts, key);

    if (context == NONE) {
        context = trace_context(b->trace, ids.context, ids.device);
        map_set(&b->contexts, key, context);
    }
    return (uint16_t)context;
}

/* Finds the stream in exactly this context, or adds it. It is also filed under NO_CONTEXT, for
 * stream_of_wait(). */
static uint32_t stream_in_context(struct builder *b, struct cupti_ids ids)
{
    uint16_t context = builder_context(b, ids);
    uint32_t stream = map_get(&b->streams, key_pair(context, ids.stream));
    if (stream != NONE)
        return stream;

    stream = trace_stream(b->trace, context, ids.stream);
    b->trace->streams.at[stream].id = ids.stream;

    map_set(&b->streams, key_pair(context, ids.stream), stream);
    map_set(&b->streams, key_pair(NO_CONTEXT, ids.stream), stream);
    return stream;
}

/* PyTorch names an event's stream together with the context of the call that waits for the event,
 * which need not be the stream's. So a stream of that id in another context will do. */
static uint32_t stream_of_wait(struct builder *b, struct cupti_ids ids)
{
    uint32_t stream = map_get(&b->streams, key_pair(builder_context(b, ids), ids.stream));

    if (stream == NONE && ids.context)
        stream = map_get(&b->streams, key_pair(NO_CONTEXT, ids.stream));
    if (stream == NONE)
        stream = stream_in_context(b, ids);
    return stream;
}

void builder_add_op(struct builder *b, struct op op, struct cupti_ids ids)
{
    bool is_untimed = op.start_ns == 0 && op.end_ns == 0;
    if (is_untimed || op.end_ns < op.start_ns)
        return;

    if (op.memory == MEMORY_MANAGED)
        builder_note_managed_memory(b);

    op.stream = stream_in_context(b, ids);
    VEC_PUSH(&b->trace->ops, op);
}

void builder_note_managed_memory(struct builder *b)
{
    b->trace->hazards |= HAZARD(KEEP_MANAGED);
}

enum mark_kind mark_kind_named(const char *name)
{
    if (strcasestr(name, "buffer full"))
        return MARK_QUEUE_FULL;

    bool loads = strcasestr(name, "module loading") || strcasestr(name, "function loading");
    bool compiles = strcasestr(name, "driver compiler") || strstr(name, "JIT");
    if (loads || compiles)
        return MARK_LOADING;

    return MARK_TOOL;
}

enum memory builder_copy_memory(struct builder *b, enum direction direction, enum memory from,
                                enum memory to)
{
    if (from == MEMORY_MANAGED || to == MEMORY_MANAGED)
        builder_note_managed_memory(b);

    if (direction == COPY_H2D)
        return from;
    if (direction == COPY_D2H)
        return to;

    if (from == MEMORY_PAGEABLE || from == MEMORY_MANAGED)
        return from;
    return to;
}

uint8_t peer_of_copy(uint32_t own, int64_t from, int64_t to)
{
    int64_t other = from == own ? to : from;

    if (other == own || other < 0 || other >= UINT8_MAX)
        return 0;
    return (uint8_t)(other + 1);
}

int32_t clamp_rank(int64_t rank)
{
    return (int32_t)max64(-1, min64(rank, INT32_MAX));
}

/* The call's name decides which fields count. The record has a syncType too, but that has changed
 * its meaning more than once. */
static void apply_arguments(struct builder *b, struct call *call,
                            const struct call_arguments *arguments)
{
    enum api_kind kind = call_kind(b->trace, call);
    bool takes_stream = needs_stream(kind) || kind == API_QUERY_STREAM;

    trace_set_operands(b->trace, call, arguments->operands);
    if (takes_stream && arguments->ids.stream != NONE)
        call->stream = stream_of_wait(b, arguments->ids);
    else if (arguments->ids.context)
        call->context = builder_context(b, arguments->ids);
}

static void link_arguments(struct builder *b)
{
    struct trace *t = b->trace;
    struct map by_correlation = {0};

    for (uint32_t i = 0; i < b->arguments.count; i++)
        if (b->arguments.at[i].correlation)
            map_set(&by_correlation, b->arguments.at[i].correlation, i);

    for (uint32_t i = 0; i < t->calls.count; i++) {
        uint32_t found = map_get(&by_correlation, t->calls.at[i].correlation);
        if (found != NONE)
            apply_arguments(b, &t->calls.at[i], &b->arguments.at[found]);
    }

    map_free(&by_correlation);
}

/* If an event was recorded before the trace began, a wait for it would look like a wait for
 * nothing. Such a wait is given an unknown event instead. */
static void forget_unrecorded_events(struct trace *t)
{
    struct map recorded = {0};

    for (uint32_t i = 0; i < t->calls.count; i++) {
        struct call *call = &t->calls.at[i];
        uint64_t event = call_object(t, call);
        if (!event)
            continue;

        enum api_kind kind = call_kind(t, call);
        bool awaits = kind == API_SYNC_EVENT || kind == API_QUERY_EVENT ||
                      api_orders_after_event(call_api(t, call));
        if (api_records_event(call_api(t, call)))
            map_set(&recorded, event, i);
        else if (awaits && map_get(&recorded, event) == NONE)
            trace_set_operands(t, call, (struct operands){0});
    }

    map_free(&recorded);
}

void builder_link(struct builder *b)
{
    trace_sort_calls(b->trace);
    link_arguments(b);
    forget_unrecorded_events(b->trace);

    spans_give_stacks(&b->spans, b->trace);
    make_samples(b->trace, &b->spans);
    spans_clear(&b->spans);
    b->arguments.count = 0;

    if (b->after_link)
        b->after_link(b->trace);
}

/* No file says which stream was being captured into a graph, and other threads can add to the
 * graph, as PyTorch's backward pass does. So any call during a capture counts as captured if it
 * left no GPU record. */
static void flag_captured_calls(struct trace *t)
{
    uint32_t open_captures = 0;

    for (uint32_t i = 0; i < t->calls.count; i++) {
        struct call *call = &t->calls.at[i];
        enum api_kind kind = call_kind(t, call);

        if (kind == API_CAPTURE_BEGIN && !call->result)
            open_captures++;
        else if (kind == API_CAPTURE_END && open_captures)
            open_captures--;
        else if (open_captures && api_enqueues(kind) && !call_ops(t, i))
            call->flags |= CALL_CAPTURED;
    }
}

static void note_correlations(struct trace *t)
{
    for (uint32_t i = 0; i < t->calls.count; i++) {
        uint32_t correlation = t->calls.at[i].correlation;

        if (correlation && (!t->first_correlation || correlation < t->first_correlation))
            t->first_correlation = correlation;
        if (correlation > t->last_correlation)
            t->last_correlation = correlation;
    }
}

void finish_imported(struct trace *t)
{
    note_correlations(t);
    trace_finish(t);
    mend_gpu_times(t);
    trim_samples(t);
    flag_captured_calls(t);
}

struct trace *builder_finish(struct builder *b, const struct capture_options *options)
{
    /* The builder's memory goes first, as trace_finish() needs some of its own. */
    struct trace *t = b->trace;
    b->trace = NULL;
    builder_close(b);
    finish_imported(t);

    struct gaps gaps = {0};
    count_gaps(&gaps, t);
    note_gaps(t, &gaps, options);
    return t;
}
