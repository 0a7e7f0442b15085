/* CUPTI writes 0 for a time that it missed, and in a process that is profiled more than once it can
 * stamp records with another clock. One such record would stretch the trace over years. And a tool
 * may have joined several captures, between which the GPU only seems idle.
 *
 * So the calls are parted into stretches, and the one with the most calls is kept. */
#include "load/kineto/window.h"

#include "base/text.h"
#include "trace/finish.h"

/* Records further apart than this are on different clocks, unless one capture spans both. */
#define MAX_PAUSE_NS (3600 * SECOND)

struct stretch {
    uint32_t first, count; /* of the calls */
    uint32_t capture;      /* that its first call lies in, or NONE */
};

/* The difference of two times from a file may not fit an int64_t. */
static bool is_long_before(int64_t earlier_ns, int64_t later_ns)
{
    return earlier_ns < later_ns && (uint64_t)later_ns - (uint64_t)earlier_ns > MAX_PAUSE_NS;
}

static int compare_captures(const void *left, const void *right)
{
    const struct capture *a = left, *b = right;
    return compare64(a->start_ns, b->start_ns);
}

/* Captures that overlap are one, as seen by several profilers or ranks. */
static void join_captures(struct kineto_reader *reader)
{
    struct capture *captures = reader->captures.at;
    uint32_t kept = 0;

    VEC_SORT(&reader->captures, compare_captures);
    for (uint32_t i = 0; i < reader->captures.count; i++) {
        if (kept && captures[i].start_ns <= captures[kept - 1].end_ns)
            captures[kept - 1].end_ns = max64(captures[kept - 1].end_ns, captures[i].end_ns);
        else
            captures[kept++] = captures[i];
    }
    reader->captures.count = kept;
}

/* The capture that overlaps the call, or NONE. */
static uint32_t capture_of(const struct kineto_reader *reader, const struct call *call)
{
    uint32_t next = VEC_BELOW(&reader->captures, end_ns, call->start_ns);

    if (next == reader->captures.count || reader->captures.at[next].start_ns > call->end_ns)
        return NONE;
    return next;
}

static bool has_no_time(const struct call *call)
{
    return call->start_ns == 0 && call->end_ns == 0;
}

/* Where a tool has shifted the times, one call may really be at 0. Two cannot. */
static uint32_t drop_calls_without_time(struct trace *t)
{
    uint32_t untimed = 0;
    for (uint32_t i = 0; i < t->calls.count; i++)
        untimed += has_no_time(&t->calls.at[i]);
    if (untimed < 2 || untimed == t->calls.count)
        return 0;

    uint32_t kept = 0;
    for (uint32_t i = 0; i < t->calls.count; i++)
        if (!has_no_time(&t->calls.at[i]))
            t->calls.at[kept++] = t->calls.at[i];
    t->calls.count = kept;
    return untimed;
}

/* Also counts the captures that have calls. */
static struct stretch longest_stretch(const struct kineto_reader *reader, uint32_t *captures)
{
    const struct trace *t = reader->builder.trace;
    struct stretch longest = {0};
    struct stretch current = {.capture = NONE};

    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        uint32_t capture = capture_of(reader, call);

        bool is_new_capture = capture != NONE && capture != current.capture;
        bool is_in_same_capture = capture != NONE && !is_new_capture && call[-1].start_ns != 0;
        bool jumps = i && !is_in_same_capture && is_long_before(call[-1].start_ns, call->start_ns);

        if (jumps || (is_new_capture && current.capture != NONE))
            current = (struct stretch){.first = i, .capture = capture};
        if (is_new_capture) {
            current.capture = capture;
            (*captures)++;
        }

        current.count++;
        if (current.count >= longest.count)
            longest = current;
    }
    return longest;
}

/* The times at which an event of the kept stretch can start. */
struct window {
    int64_t first_ns, last_ns;   /* the starts of its first and last call */
    int64_t after_ns, before_ns; /* the captures on either side */
};

static struct window window_of(const struct kineto_reader *reader, struct stretch kept)
{
    const struct call *calls = &reader->builder.trace->calls.at[kept.first];
    struct window window = {calls[0].start_ns, calls[kept.count - 1].start_ns, INT64_MIN,
                            INT64_MAX};

    if (kept.capture != NONE && kept.capture > 0)
        window.after_ns = reader->captures.at[kept.capture - 1].end_ns;
    if (kept.capture != NONE && kept.capture + 1 < reader->captures.count)
        window.before_ns = reader->captures.at[kept.capture + 1].start_ns;
    return window;
}

static bool is_outside(struct window window, int64_t ns)
{
    if (ns < window.after_ns || ns >= window.before_ns)
        return true;
    return is_long_before(ns, window.first_ns) || is_long_before(window.last_ns, ns);
}

static uint32_t drop_ops_outside(struct trace *t, struct window window)
{
    uint32_t count = t->ops.count;

    t->ops.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct op *op = &t->ops.at[i];
        if (!is_outside(window, op->start_ns) && !is_long_before(window.last_ns, op->end_ns))
            t->ops.at[t->ops.count++] = *op;
    }
    return count - t->ops.count;
}

static void drop_ranges_outside(struct trace *t, struct window window)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < t->ranges.count; i++)
        if (!is_outside(window, t->ranges.at[i].start_ns))
            t->ranges.at[kept++] = t->ranges.at[i];
    t->ranges.count = kept;
}

/* The trace lasts as long as the profiler ran, if its own span can be believed. */
static void set_bounds(struct trace *t, struct capture capture, struct window window)
{
    if (!is_outside(window, capture.start_ns))
        t->start_ns = capture.start_ns;
    if (!is_outside(window, capture.end_ns))
        t->end_ns = capture.end_ns;
}

static bool reaches_outside(struct window window, struct extent extent)
{
    return is_long_before(extent.start_ns, window.first_ns) ||
           is_long_before(window.last_ns, extent.end_ns);
}

bool kineto_set_spilled_window(struct kineto_reader *reader)
{
    const struct spill *spill = &reader->spill;
    struct window window = {spill->first_call.start_ns, spill->last_call.start_ns, INT64_MIN,
                            INT64_MAX};

    join_captures(reader);
    if (reader->captures.count > 1 || has_no_time(&spill->first_call))
        return false;
    if (reaches_outside(window, spill->of_events) || reaches_outside(window, spill->of_ranges))
        return false;

    /* Within a capture, calls may be any time apart. */
    bool is_in_capture = capture_of(reader, &spill->first_call) != NONE &&
                         capture_of(reader, &spill->last_call) != NONE;
    if (!is_in_capture && is_long_before(window.first_ns, window.last_ns))
        return false;

    if (is_in_capture)
        set_bounds(reader->builder.trace, reader->captures.at[0], window);
    return true;
}

void kineto_set_window(struct kineto_reader *reader)
{
    struct trace *t = reader->builder.trace;
    uint32_t untimed = drop_calls_without_time(t);
    uint32_t captures = 0;

    trace_sort_calls(t);
    join_captures(reader);
    struct stretch kept = longest_stretch(reader, &captures);
    struct window window = window_of(reader, kept);

    uint32_t outside = t->calls.count - kept.count + drop_ops_outside(t, window);
    t->calls.count = kept.count;
    for (uint32_t i = 0; i < kept.count; i++)
        t->calls.at[i] = t->calls.at[kept.first + i];

    drop_ranges_outside(t, window);
    if (kept.capture != NONE)
        set_bounds(t, reader->captures.at[kept.capture], window);

    if (captures > 1)
        trace_incomplete(
            t, NOTICE_JOINED_CAPTURES,
            "the trace joins %u captures, and only the one with the most calls is judged; "
            "give whywait each capture's own file",
            captures);
    else
        untimed += outside;

    reader->untimed_events += untimed;
    t->dropped_records += untimed;
}
