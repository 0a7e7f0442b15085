/* Reads a PyTorch trace, refuses what only looks like one, and completes it. */
#include "load/kineto/kineto.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

static struct advice advice_for(const struct kineto *k)
{
    const char *sync_events = "profile(experimental_config=torch.profiler._ExperimentalConfig("
                              "enable_cuda_sync_events=True))";
    return (struct advice){"profile(with_stack=True)", k->b.arguments.count ? NULL : sync_events};
}

static bool correlations_repeat(const struct trace *t)
{
    struct map seen = {0};
    uint32_t i = 0;
    for (; i < t->calls.count && map_get(&seen, t->calls.at[i].correlation) == NONE; i++)
        map_set(&seen, t->calls.at[i].correlation, i);
    map_free(&seen);
    return i < t->calls.count;
}

/* Why the file is of no use, or NULL. */
static const char *refusal(const struct kineto *k, bool cut)
{
    const struct trace *t = k->b.t;
    if (k->uses_hip)
        return "this is a trace of AMD's HIP; whywait knows only CUDA's rules for waiting";
    if (cut && !t->calls.count)
        return "the file is cut off before its first CUDA call";
    if (!k->events && !k->from_pytorch)
        return "this is JSON, but not a trace: it has no `traceEvents`, or they are empty";
    if (!k->from_pytorch)
        return "this is a Chrome trace from something other than PyTorch's profiler";
    if (!t->calls.count && t->api_records)
        return "none of its CUDA calls has a `ts` and a `dur` in microseconds";
    if (!t->calls.count && t->ops.count)
        return "this PyTorch trace has GPU work but no CUDA calls; it was filtered, or is from "
               "another kind of GPU";
    if (!t->calls.count)
        return "this is a CPU-only PyTorch trace, with no CUDA calls; capture with "
               "activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]";
    if (k->several_processes && correlations_repeat(t))
        return "this merges the PyTorch traces of several processes, whose kernels cannot be told "
               "apart; give whywait each rank's own file";
    return NULL;
}

/* CUPTI writes 0 for a start that it missed, which would stretch the trace back to 1970. */
static void drop_unstarted_ops(struct trace *t)
{
    const int64_t hour_ns = INT64_C(3600) * 1000 * 1000 * 1000;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < t->ops.count; i++)
        if (t->ops.at[i].start_ns > 0 || t->calls.at[0].start_ns < hour_ns)
            t->ops.at[kept++] = t->ops.at[i];
    t->ops.count = kept;
}

static uint32_t calls_started_by(const struct trace *t, int64_t ns)
{
    return ns == INT64_MAX ? t->calls.count : VEC_BELOW(&t->calls, start_ns, ns + 1);
}

/* The latest call that holds the mark. A wait on another thread may hold it by chance. */
static const struct call *call_around(const struct trace *t, const struct mark *mark)
{
    enum { MAX_CALLS_BACK = 64, ROUNDING_NS = 2000 };
    uint32_t after = calls_started_by(t, mark->start_ns);
    for (uint32_t i = after; i-- > 0 && after - i <= MAX_CALLS_BACK;) {
        const struct call *call = &t->calls.at[i];
        if (call->end_ns > mark->start_ns && !api_is_explicit_wait(call_kind(t, call)) &&
            (call->end_ns >= mark->end_ns ||
             (uint64_t)mark->end_ns - (uint64_t)call->end_ns <= ROUNDING_NS))
            return call;
    }
    return NULL;
}

/* Overhead events name no thread. Those that lie in no call held nobody up. */
static void place_marks(struct trace *t)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < t->marks.count; i++) {
        struct mark mark = t->marks.at[i];
        const struct call *call = call_around(t, &mark);
        if (!call)
            continue;
        mark.thread = call->thread;
        t->marks.at[kept++] = mark;
    }
    t->marks.count = kept;
}

static void describe_threads(const struct kineto *k, struct trace *t)
{
    for (uint32_t i = 0; i < k->thread_names.count; i++) {
        uint32_t thread = map_get(&t->thread_index, (uint64_t)k->thread_names.at[i].id);
        if (thread != NONE)
            t->threads.at[thread].name = k->thread_names.at[i].name;
    }
}

/* PyTorch works on the legacy default stream, and makes all others non-blocking. */
static void describe_gpus(const struct kineto *k, struct trace *t)
{
    for (uint32_t i = 0; i < t->streams.count; i++) {
        struct stream *stream = &t->streams.at[i];
        stream->kind = stream->id == FIRST_LEGACY_STREAM ? STREAM_LEGACY : STREAM_NON_BLOCKING;
    }
    if (!t->contexts.count)
        trace_context(t, 0, 0);
    for (uint32_t i = 0; i < k->devices.count; i++) {
        uint32_t device = map_get(&t->device_index, k->devices.at[i].id);
        if (device != NONE)
            t->devices.at[device] = k->devices.at[i];
    }
}

static void complete(struct kineto *k, bool cut)
{
    struct trace *t = k->b.t;
    t->tool = trace_name(t, "PyTorch profiler");
    builder_link(&k->b);
    drop_unstarted_ops(t);
    place_marks(t);
    spans_give_stacks(&k->spans, t);
    spans_free(&k->spans);
    describe_threads(k, t);
    describe_gpus(k, t);
    /* Tools that shift or trim a trace can leave the profiler's own span behind. */
    if (k->capture_start_ns <= t->calls.at[t->calls.count - 1].end_ns &&
        k->capture_end_ns >= t->calls.at[0].start_ns) {
        t->start_ns = k->capture_start_ns;
        t->end_ns = k->capture_end_ns;
    }
    if (cut)
        trace_notice(t, "the file is cut off; this covers only what precedes the cut");
    if (k->untimed_events)
        trace_notice(t, "it has no valid times for %s of its events, which are left out",
                     grouped(k->untimed_events).text);
}

static bool read_whole(struct kineto *k, struct json_scanner *s, struct error *err)
{
    const char *path = s->in->path;
    kineto_scan(k, s);
    bool goes_on = json_scan_peek(s) > 0; /* NULs are padding */
    if (s->state == JSON_SCAN_FAILED)
        return false;
    if (goes_on)
        return fail(err,
                    "%s: more follows its first JSON value; whywait reads one PyTorch trace a "
                    "file, and no JSON Lines. From nsys, export with `--type sqlite`",
                    path);
    bool cut = s->state == JSON_SCAN_CUT || s->in->is_cut;
    const char *reason = refusal(k, cut);
    if (reason)
        return fail(err, "%s: %s", path, reason);
    complete(k, cut);
    return true;
}

bool kineto_read(struct input *in, struct delivery to, struct error *err)
{
    struct kineto k = {
        .b.t = trace_new(in->path), .capture_start_ns = INT64_MAX, .capture_end_ns = INT64_MIN};
    struct json_scanner s;
    json_scan_open(&s, in, err);
    bool ok = read_whole(&k, &s, err);
    json_scan_close(&s);
    spans_free(&k.spans);
    map_free(&k.call_names);
    void *arrays[] = {k.name.at, k.args_name.at, k.call_stack.at, k.devices.at, k.thread_names.at};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    struct advice advice = advice_for(&k);
    ok = ok && builder_deliver(&k.b, &advice, to, err);
    builder_close(&k.b);
    return ok;
}
