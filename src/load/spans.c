/* One sweep over each thread's spans. Only those that hold a call become frames of the trace. */
#include "load/spans.h"

#include <stdlib.h>

#include "base/hash.h"

/* Python stops recursing at 1,000 calls. Spans inside this many others are left out. */
enum { DEEPEST_STACK = 4096 };

struct open_span {
    int64_t end_ns;
    uint32_t label;
    uint32_t frame;       /* or 0, until a call needs it */
    uint32_t saved_stack; /* that `frame` hangs from, or NONE if it hangs from Python spans */
};

struct lane {
    VEC(struct span) spans;
    VEC(struct open_span) open; /* outermost first */
};

uint32_t spans_label(struct spans *spans, struct frame frame)
{
    uint32_t index = map_intern(&spans->label_index, spans->labels.at, spans->labels.count, &frame,
                                sizeof frame);
    if (index == spans->labels.count)
        VEC_PUSH(&spans->labels, frame);
    return index;
}

void spans_add(struct spans *spans, uint16_t thread, struct span span)
{
    while (spans->lanes.count <= thread)
        VEC_PUSH(&spans->lanes, (struct lane){0});
    if (span.end_ns > span.start_ns)
        VEC_PUSH(&spans->lanes.at[thread].spans, span);
}

static bool precedes(const struct span *a, const struct span *b)
{
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns;
    return a->end_ns != b->end_ns ? a->end_ns > b->end_ns : a->serial < b->serial;
}

static int compare_backwards(const void *left, const void *right)
{
    return precedes(left, right) - precedes(right, left);
}

/* Puts the first span last. sort() would copy half of what is often the bulk of a
 * trace, so it gets only pieces, which are split off in place around arbitrary pivots. */
static void sort_backwards(struct span *spans, size_t count)
{
    enum { PIECE = 1 << 13 };
    while (count > PIECE) {
        struct span pivot = spans[hash_word(count, (uint64_t)spans[0].start_ns) % (count - 1)];
        size_t low = 0, high = count - 1;
        for (;; low++, high--) {
            while (precedes(&pivot, &spans[low]))
                low++;
            while (precedes(&spans[high], &pivot))
                high--;
            if (low >= high)
                break;
            struct span swapped = spans[low];
            spans[low] = spans[high];
            spans[high] = swapped;
        }
        if (high + 1 == count) /* the pivot's equal was last, and is in its place */
            high--;
        sort_backwards(spans, high + 1);
        spans += high + 1;
        count -= high + 1;
    }
    sort(spans, count, sizeof *spans, compare_backwards);
}

/* Times are rounded and come from two clocks, so edges can stick out. The middle does not. */
static int64_t middle(int64_t start_ns, int64_t end_ns)
{
    return start_ns + (int64_t)(((uint64_t)max64(start_ns, end_ns) - (uint64_t)start_ns) / 2);
}

static void close_until(struct lane *lane, int64_t ns)
{
    while (lane->open.count && lane->open.at[lane->open.count - 1].end_ns <= ns)
        lane->open.count--;
}

static void advance(struct lane *lane, int64_t ns)
{
    close_until(lane, ns);
    while (lane->spans.count && lane->spans.at[lane->spans.count - 1].start_ns <= ns) {
        struct span span = lane->spans.at[--lane->spans.count];
        if (span.end_ns > ns && lane->open.count < DEEPEST_STACK)
            VEC_PUSH(&lane->open, (struct open_span){span.end_ns, span.label, 0, 0});
    }
}

/* An operator's saved stack takes the place of what lies outside it, unless that is the same
 * stack or a better one. */
static void make_frame(const struct spans *spans, struct trace *t, struct open_span *span,
                       struct open_span parent)
{
    struct frame frame = spans->labels.at[span->label];
    if (frame.outer && parent.saved_stack != frame.outer && parent.saved_stack != NONE) {
        span->saved_stack = frame.outer;
    } else {
        span->saved_stack = frame.kind == FRAME_PYTHON ? NONE : parent.saved_stack;
        frame.outer = parent.frame;
    }
    span->frame = trace_frame(t, frame);
}

static uint32_t innermost_frame(const struct spans *spans, struct trace *t, struct lane *lane)
{
    struct open_span *open = lane->open.at;
    uint32_t made = lane->open.count;
    while (made && !open[made - 1].frame)
        made--;
    for (; made < lane->open.count; made++)
        make_frame(spans, t, &open[made], made ? open[made - 1] : (struct open_span){0});
    return made ? open[made - 1].frame : 0;
}

void spans_give_stacks(struct spans *spans, struct trace *t)
{
    for (uint32_t i = 0; i < spans->lanes.count; i++)
        sort_backwards(spans->lanes.at[i].spans.at, spans->lanes.at[i].spans.count);
    for (uint32_t i = 0; i < t->calls.count; i++) {
        struct call *call = &t->calls.at[i];
        if (call->stack || call->thread >= spans->lanes.count)
            continue;
        struct lane *lane = &spans->lanes.at[call->thread];
        advance(lane, middle(call->start_ns, call->end_ns));
        call->stack = innermost_frame(spans, t, lane);
    }
}

void spans_free(struct spans *spans)
{
    for (uint32_t i = 0; i < spans->lanes.count; i++) {
        free(spans->lanes.at[i].spans.at);
        free(spans->lanes.at[i].open.at);
    }
    free(spans->lanes.at);
    free(spans->labels.at);
    map_free(&spans->label_index);
    *spans = (struct spans){0};
}
