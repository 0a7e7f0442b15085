/* Completes a PyTorch trace. Its events come in any order, so whatever relates one of them to
 * another is done here, after the calls have been sorted. */
#include "load/kineto/complete.h"

#include "base/text.h"

#define UNTIMED_EVENTS "the trace has no valid times for %s of its events, which are left out"

/* Older traces round each time to a microsecond. An end is the sum of two such times, so overhead
 * can seem to end this much after its call. */
#define MAX_ROUNDING_NS (2 * US)

/* Between a call's start and its overhead, only other threads can start calls. Looking back over
 * this many is ample, and keeps the search linear. */
enum { MAX_CALLS_BACK = 64 };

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
void kineto_give_marks_threads(struct trace *t)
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

static void note_flaws(const struct kineto_reader *reader, struct trace *t)
{
    if (reader->is_cut)
        note_cut_off(t);
    if (reader->has_counters && !t->ops.count && !reader->spill.calls)
        trace_incomplete(
            t, NOTICE_PLAIN,
            "the trace has hardware counters in place of the GPU's timeline, and reading "
            "them slows every launch; capture without profiler_metrics");
    if (!reader->untimed_events)
        return;

    /* An operator that had not ended has no valid time either, and is no loss. */
    struct quantity count = grouped(reader->untimed_events);
    if (t->dropped_records)
        trace_incomplete(t, NOTICE_UNTIMED_EVENTS, UNTIMED_EVENTS, count.text);
    else
        trace_notice(t, NOTICE_UNTIMED_EVENTS, UNTIMED_EVENTS, count.text);
}

void kineto_complete(struct kineto_reader *reader)
{
    struct trace *t = reader->builder.trace;
    t->tool = trace_name(t, "PyTorch profiler");

    name_threads(reader, t);
    assume_stream_kinds(t);
    describe_devices(reader, t);
    note_flaws(reader, t);
}
