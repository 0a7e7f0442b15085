/* Sweeps once over the calls, and keeps for each thread the spans that are open at the time. Only
 * a span that has a call inside it becomes a frame of the trace. */
#include "load/spans.h"

#include <stdlib.h>

/* Python stops recursing at 1,000 calls, and operators come on top of those. Spans that lie inside
 * this many others are left out. */
enum { MAX_OPEN_SPANS = 4096 };

/* For open_span.saved_stack: the frame hangs from Python spans, and not from a saved stack. */
#define UNDER_PYTHON NONE

struct open_span {
    int64_t end_ns;
    uint32_t label;
    uint32_t frame;       /* 0 until a call needs it */
    uint32_t saved_stack; /* that `frame` hangs from, or 0, or UNDER_PYTHON */
};

struct thread_spans {
    VEC(struct span) pending;   /* during the sweep, the next to open is last */
    VEC(struct open_span) open; /* outermost first */
};

uint32_t spans_label(struct spans *spans, struct frame frame)
{
    uint32_t label = map_intern(&spans->label_index, spans->labels.at, spans->labels.count, &frame,
                                sizeof frame);

    if (label == spans->labels.count)
        VEC_PUSH(&spans->labels, frame);
    return label;
}

void spans_add(struct spans *spans, uint16_t thread, struct span span)
{
    while (spans->threads.count <= thread)
        VEC_PUSH(&spans->threads, (struct thread_spans){0});

    if (span.end_ns > span.start_ns)
        VEC_PUSH(&spans->threads.at[thread].pending, span);
}

/* Times are rounded and come from two clocks, so a call's edges can stick out of its span. Its
 * middle does not. The unsigned difference cannot overflow. */
static int64_t middle_of(const struct call *call)
{
    uint64_t length = (uint64_t)max64(call->start_ns, call->end_ns) - (uint64_t)call->start_ns;
    return call->start_ns + (int64_t)(length / 2);
}

/* Closes the spans that have ended by this time, and opens those that cover it. */
static void advance_to(struct thread_spans *thread, int64_t ns)
{
    while (thread->open.count && thread->open.at[thread->open.count - 1].end_ns <= ns)
        thread->open.count--;

    while (thread->pending.count) {
        const struct span *next = &thread->pending.at[thread->pending.count - 1];
        if (next->start_ns > ns)
            break;

        thread->pending.count--;
        if (next->end_ns > ns && thread->open.count < MAX_OPEN_SPANS)
            VEC_PUSH(&thread->open,
                     (struct open_span){.end_ns = next->end_ns, .label = next->label});
    }
}

/* A frame normally hangs from that of the span around it. An operator that comes with a saved
 * stack hangs from that stack instead, with two exceptions: the span around it already hangs from
 * the same stack, as with aten::addmm inside aten::linear; or there are Python spans around it,
 * which tell more. */
static void make_frame(const struct spans *spans, struct trace *t, struct open_span *span,
                       const struct open_span *parent)
{
    struct frame frame = spans->labels.at[span->label];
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

/* Makes the frames that the open spans still lack, and returns the innermost, or 0. */
static uint32_t current_stack(const struct spans *spans, struct trace *t,
                              struct thread_spans *thread)
{
    static const struct open_span no_span;
    struct open_span *open = thread->open.at;

    uint32_t with_frame = thread->open.count;
    while (with_frame && !open[with_frame - 1].frame)
        with_frame--;

    const struct open_span *innermost = with_frame ? &open[with_frame - 1] : &no_span;
    for (uint32_t i = with_frame; i < thread->open.count; i++) {
        make_frame(spans, t, &open[i], innermost);
        innermost = &open[i];
    }
    return innermost->frame;
}

void spans_give_stacks(struct spans *spans, struct trace *t)
{
    for (uint32_t i = 0; i < spans->threads.count; i++) {
        struct thread_spans *thread = &spans->threads.at[i];
        sort_spans_last_first(thread->pending.at, thread->pending.count);
    }

    for (uint32_t i = 0; i < t->calls.count; i++) {
        struct call *call = &t->calls.at[i];
        if (call->stack || call->thread >= spans->threads.count)
            continue;

        struct thread_spans *thread = &spans->threads.at[call->thread];
        advance_to(thread, middle_of(call));
        call->stack = current_stack(spans, t, thread);
    }
}

void spans_free(struct spans *spans)
{
    for (uint32_t i = 0; i < spans->threads.count; i++) {
        free(spans->threads.at[i].pending.at);
        free(spans->threads.at[i].open.at);
    }

    free(spans->threads.at);
    free(spans->labels.at);
    map_free(&spans->label_index);
    *spans = (struct spans){0};
}
