/* Sweeps over a thread's spans, and keeps those that are open at the time. A span becomes a frame
 * of the trace only when someone asks for a stack that it is part of. */
#include "load/spans.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

_Static_assert(sizeof(struct span_label) == 40, "interned by its bytes, so it has no padding");

/* Python stops recursing at 1,000 calls, and operators come on top of those. Spans that lie inside
 * this many others are left out. */
enum { MAX_OPEN_SPANS = 4096 };

/* Spans do not always nest: `with record_function("x")` opens its range inside __enter__, and
 * closes it inside __exit__. Taking a span out of the middle of the stack makes new frames of all
 * inside it, so one that lies deeper than this stays until those have closed. */
enum { MAX_REHUNG_SPANS = 8 };

/* For open_span.saved_stack: the frame hangs from Python spans, and not from a saved stack. */
#define UNDER_PYTHON NONE

struct open_span {
    int64_t end_ns;
    uint32_t label;
    uint32_t frame;       /* 0 until a stack needs it */
    uint32_t saved_stack; /* that `frame` hangs from, or 0, or UNDER_PYTHON */
    uint8_t flags;        /* of its label and of those around it */
};

uint32_t spans_label(struct spans *spans, struct span_label label)
{
    uint32_t index = map_intern(&spans->label_index, spans->labels.at, spans->labels.count, &label,
                                sizeof label);

    if (index == spans->labels.count)
        VEC_PUSH(&spans->labels, label);
    return index;
}

void spans_add(struct spans *spans, uint16_t thread, struct span span)
{
    while (spans->threads.count <= thread)
        VEC_PUSH(&spans->threads, (thread_spans){0});

    if (span.end_ns > span.start_ns)
        VEC_PUSH(&spans->threads.at[thread], span);
}

/* The length of "batch" in "batch 17". Numbered ranges would give each step stacks of its own. */
static size_t length_without_number(const char *name)
{
    size_t whole = strlen(name);
    size_t length = whole;

    while (length && isdigit((unsigned char)name[length - 1]))
        length--;

    bool is_numbered = length > 1 && length < whole && strchr(" #_:=-", name[length - 1]);
    if (!is_numbered)
        return whole;
    return length - 1;
}

/* A loader with workers runs none of the dataset's code itself: it waits for their next batch. */
enum host_state spans_state_in(const char *name)
{
    return starts_with(name, "enumerate(DataLoader)#_MultiProcessing") ? HOST_POLL : HOST_RUNNING;
}

static uint32_t label_of_range(struct spans *spans, struct trace *t, const char *name)
{
    char *stem = xstrndup(name, length_without_number(name));
    struct span_label label = {
        .frame = {.function = trace_name(t, stem), .kind = FRAME_OPERATOR, .flags = FRAME_IS_RANGE},
        .state = spans_state_in(stem),
    };
    if (strcmp(stem, PYTHON_GC_NAME) == 0)
        label.flags = SAMPLE_IN_GC;
    free(stem);
    return spans_label(spans, label);
}

void spans_add_range(struct spans *spans, struct trace *t, struct range range, uint32_t serial)
{
    uint32_t label = map_get(&spans->label_of_range, range.name);

    if (label == NONE) {
        /* The profiler's steps cover all of the time, and say nothing of what is done in it. */
        const char *name = trace_text(t, range.name);
        if (starts_with(name, "ProfilerStep#"))
            return;

        label = label_of_range(spans, t, name);
        map_set(&spans->label_of_range, range.name, label);
    }
    spans_add(spans, range.thread, (struct span){range.start_ns, range.end_ns, label, serial});
}

struct sweep sweep_new(const struct spans *spans, uint16_t thread)
{
    struct sweep sweep = {.spans = spans};

    if (thread < spans->threads.count) {
        sweep.pending = spans->threads.at[thread].at;
        sweep.pending_count = spans->threads.at[thread].count;
    }
    return sweep;
}

void sweep_free(struct sweep *sweep)
{
    free(sweep->open.at);
}

uint8_t sweep_flags(const struct sweep *sweep)
{
    if (!sweep->open.count)
        return 0;
    return sweep->open.at[sweep->open.count - 1].flags;
}

const struct span_label *sweep_innermost(const struct sweep *sweep)
{
    if (!sweep->open.count)
        return NULL;
    return &sweep->spans->labels.at[sweep->open.at[sweep->open.count - 1].label];
}

static void open_span(struct sweep *sweep, int64_t end_ns, uint32_t label)
{
    uint8_t flags = sweep_flags(sweep) | (uint8_t)sweep->spans->labels.at[label].flags;

    VEC_PUSH(&sweep->open, (struct open_span){.end_ns = end_ns, .label = label, .flags = flags});
}

/* Of the open spans that can be closed, the one that ends first. There must be one. */
static uint32_t first_to_end(const struct sweep *sweep)
{
    uint32_t first = sweep->open.count - 1;
    uint32_t deepest = (uint32_t)max64(0, (int64_t)first - MAX_REHUNG_SPANS);

    for (uint32_t i = first; i-- > deepest;)
        if (sweep->open.at[i].end_ns < sweep->open.at[first].end_ns)
            first = i;
    return first;
}

static void close_ended_spans(struct sweep *sweep, int64_t ns)
{
    while (sweep->open.count) {
        uint32_t count = sweep->open.count;
        uint32_t ended = first_to_end(sweep);
        if (sweep->open.at[ended].end_ns > ns)
            return;

        sweep->open.count = ended;
        for (uint32_t i = ended + 1; i < count; i++)
            open_span(sweep, sweep->open.at[i].end_ns, sweep->open.at[i].label);
    }
}

void sweep_advance(struct sweep *sweep, int64_t ns)
{
    close_ended_spans(sweep, ns);

    while (sweep->pending_count) {
        const struct span *next = &sweep->pending[sweep->pending_count - 1];
        if (next->start_ns > ns)
            break;

        sweep->pending_count--;
        if (next->end_ns > ns && sweep->open.count < MAX_OPEN_SPANS)
            open_span(sweep, next->end_ns, next->label);
    }
}

int64_t sweep_next_change(const struct sweep *sweep)
{
    int64_t ns = INT64_MAX;

    if (sweep->open.count)
        ns = sweep->open.at[first_to_end(sweep)].end_ns;
    if (sweep->pending_count)
        ns = min64(ns, sweep->pending[sweep->pending_count - 1].start_ns);
    return ns;
}

/* A frame normally hangs from that of the span around it. An operator that comes with a saved
 * stack hangs from that stack instead, with two exceptions: the span around it already hangs from
 * the same stack, as with aten::addmm inside aten::linear; or there are Python spans around it,
 * which tell more. */
static void make_frame(const struct spans *spans, struct trace *t, struct open_span *span,
                       const struct open_span *parent)
{
    struct frame frame = spans->labels.at[span->label].frame;
    bool uses_saved_stack =
        frame.outer && frame.outer != parent->saved_stack && parent->saved_stack != UNDER_PYTHON;

    if (uses_saved_stack) {
        span->saved_stack = frame.outer;
    } else {
        span->saved_stack = frame.kind == FRAME_PYTHON ? UNDER_PYTHON : parent->saved_stack;
        frame.outer = parent->frame;
    }

    span->frame = trace_frame(t, frame);
}

uint32_t sweep_stack(struct sweep *sweep, struct trace *t)
{
    static const struct open_span no_span;
    struct open_span *open = sweep->open.at;

    uint32_t with_frame = sweep->open.count;
    while (with_frame && !open[with_frame - 1].frame)
        with_frame--;

    const struct open_span *innermost = with_frame ? &open[with_frame - 1] : &no_span;
    for (uint32_t i = with_frame; i < sweep->open.count; i++) {
        make_frame(sweep->spans, t, &open[i], innermost);
        innermost = &open[i];
    }
    return innermost->frame;
}

/* Times are rounded and come from two clocks, so a call's edges can stick out of its span. Its
 * middle does not. The unsigned difference cannot overflow. */
static int64_t middle_of(const struct call *call)
{
    uint64_t length = (uint64_t)max64(call->start_ns, call->end_ns) - (uint64_t)call->start_ns;
    return call->start_ns + (int64_t)(length / 2);
}

void spans_give_stacks(struct spans *spans, struct trace *t)
{
    struct sweep *sweeps = xcalloc(spans->threads.count, sizeof *sweeps);

    for (uint32_t i = 0; i < spans->threads.count; i++) {
        sort_spans_last_first(spans->threads.at[i].at, spans->threads.at[i].count);
        sweeps[i] = sweep_new(spans, (uint16_t)i);
    }

    for (uint32_t i = 0; i < t->calls.count; i++) {
        struct call *call = &t->calls.at[i];
        if (call->stack || call->thread >= spans->threads.count)
            continue;

        sweep_advance(&sweeps[call->thread], middle_of(call));
        call->stack = sweep_stack(&sweeps[call->thread], t);
    }

    for (uint32_t i = 0; i < spans->threads.count; i++)
        sweep_free(&sweeps[i]);
    free(sweeps);
}

void spans_clear(struct spans *spans)
{
    for (uint32_t i = 0; i < spans->threads.count; i++) {
        free(spans->threads.at[i].at);
        spans->threads.at[i] = (thread_spans){0};
    }
}

void spans_free(struct spans *spans)
{
    spans_clear(spans);
    free(spans->threads.at);
    free(spans->labels.at);
    map_free(&spans->label_index);
    map_free(&spans->label_of_range);
    *spans = (struct spans){0};
}
