/* Completes a PyTorch trace. Its events come in any order, so whatever relates one of them to
 * another is done here, after the calls have been sorted. */
#include "load/kineto/complete.h"

#include "base/text.h"

/* Times count from 1970, from the machine's boot or, if a tool has shifted them, from 0. Where the
 * first call is at least this late, no GPU work can really have started at 0. */
#define MIN_UNSHIFTED_START_NS (3600 * SECOND)

/* Older traces round each time to a microsecond. An end is the sum of two such times, so overhead
 * can seem to end this much after its call. */
#define MAX_ROUNDING_NS (2 * US)

/* Between a call's start and its overhead, only other threads can start calls. Looking back over
 * this many is ample, and keeps the search linear. */
enum { MAX_CALLS_BACK = 64 };

/* CUPTI writes 0 for a start that it missed, which would stretch the trace back to 1970. */
static void drop_ops_without_start(struct trace *t)
{
    if (t->calls.at[0].start_ns < MIN_UNSHIFTED_START_NS)
        return;

    uint32_t kept = 0;
    for (uint32_t i = 0; i < t->ops.count; i++)
        if (t->ops.at[i].start_ns > 0)
            t->ops.at[kept++] = t->ops.at[i];
    t->ops.count = kept;
}

static uint32_t count_calls_started_by(const struct trace *t, int64_t ns)
{
    if (ns == INT64_MAX)
        return t->calls.count;
    return VEC_BELOW(&t->calls, start_ns, ns + 1);
}

static bool lasts_through(const struct call *call, const struct mark *mark)
{
    if (call->end_ns <= mark->start_ns)
        return false;
    if (call->end_ns >= mark->end_ns)
        return true;

    uint64_t overhang_ns = (uint64_t)mark->end_ns - (uint64_t)call->end_ns;
    return overhang_ns <= MAX_ROUNDING_NS;
}

/* The latest call that contains the mark, or NULL. Explicit waits are passed over, because a long
 * wait on another thread may contain it by chance. */
static const struct call *call_containing(const struct trace *t, const struct mark *mark)
{
    uint32_t started = count_calls_started_by(t, mark->start_ns);
    uint32_t candidates = (uint32_t)min64(started, MAX_CALLS_BACK);

    for (uint32_t back = 1; back <= candidates; back++) {
        const struct call *call = &t->calls.at[started - back];
        if (lasts_through(call, mark) && !api_is_explicit_wait(call_kind(t, call)))
            return call;
    }
    return NULL;
}

/* Overhead events name no thread, so each takes that of its call. One that lies in no call delayed
 * nobody, and is dropped. */
static void give_marks_threads(struct trace *t)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < t->marks.count; i++) {
        struct mark mark = t->marks.at[i];
        const struct call *call = call_containing(t, &mark);
        if (!call)
            continue;

        mark.thread = call->thread;
        t->marks.at[kept++] = mark;
    }
    t->marks.count = kept;
}

static void name_threads(const struct kineto_reader *reader, struct trace *t)
{
    for (uint32_t i = 0; i < reader->thread_names.count; i++) {
        const struct thread *named = &reader->thread_names.at[i];
        uint32_t thread = map_get(&t->thread_index, (uint64_t)named->id);

        if (thread != NONE)
            t->threads.at[thread].name = named->name;
    }
}

/* The file does not say which streams are blocking. PyTorch works on the legacy default stream,
 * and makes all others non-blocking. */
static void assume_stream_kinds(struct trace *t)
{
    for (uint32_t i = 0; i < t->streams.count; i++) {
        struct stream *stream = &t->streams.at[i];
        stream->kind = stream->id == FIRST_LEGACY_STREAM ? STREAM_LEGACY : STREAM_NON_BLOCKING;
    }
}

static void describe_devices(const struct kineto_reader *reader, struct trace *t)
{
    /* With no GPU record to say otherwise, the calls ran on device 0. */
    if (!t->contexts.count)
        trace_context(t, 0, 0);

    for (uint32_t i = 0; i < reader->devices.count; i++) {
        uint32_t device = map_get(&t->device_index, reader->devices.at[i].id);
        if (device != NONE)
            t->devices.at[device] = reader->devices.at[i];
    }
}

/* The trace lasts as long as the profiler ran. But a tool that shifts or trims the events can
 * leave the profiler's own span behind, so that counts only if it overlaps the calls. */
static void set_bounds(const struct kineto_reader *reader, struct trace *t)
{
    const struct call *first = &t->calls.at[0];
    const struct call *last = &t->calls.at[t->calls.count - 1];

    if (reader->capture_start_ns <= last->end_ns && reader->capture_end_ns >= first->start_ns) {
        t->start_ns = reader->capture_start_ns;
        t->end_ns = reader->capture_end_ns;
    }
}

void kineto_complete(struct kineto_reader *reader)
{
    struct trace *t = reader->builder.trace;
    t->tool = trace_name(t, "PyTorch profiler");

    builder_link(&reader->builder);
    drop_ops_without_start(t);
    give_marks_threads(t);

    name_threads(reader, t);
    assume_stream_kinds(t);
    describe_devices(reader, t);
    set_bounds(reader, t);

    if (reader->is_cut)
        note_cut_off(t);
    if (reader->untimed_events)
        trace_notice(t, "it has no valid times for %s of its events, which are left out",
                     grouped(reader->untimed_events).text);
}
