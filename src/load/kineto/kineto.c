/* Reads a PyTorch trace, or says what the file is instead. A file that is cut off gives the events
 * before the cut. */
#include "load/kineto/kineto.h"

#include <stdlib.h>

#include "base/text.h"
#include "load/kineto/complete.h"
#include "load/kineto/parse.h"

bool kineto_recognises(const char *head)
{
    return contains_any(head, LIST("\"traceEvents\"", "\"deviceProperties\"", "\"distributedInfo\"",
                                   "\"schemaVersion\"", "\"ph\""));
}

static bool read_file(struct kineto_reader *reader, struct input *in, struct error *err)
{
    struct json_scanner s;

    json_scan_open(&s, in, err);
    kineto_parse(reader, &s);
    bool more_follows = json_scan_peek(&s) > 0; /* NULs are padding */
    json_scan_close(&s);

    if (s.state == JSON_SCAN_FAILED)
        return false;
    if (more_follows)
        return fail(err,
                    "%s: more follows its first JSON value; whywait reads one PyTorch trace a "
                    "file, and no JSON Lines. From nsys, export with `--type sqlite`",
                    in->path);

    reader->is_cut = s.state == JSON_SCAN_CUT || in->is_cut;
    return true;
}

static bool correlations_repeat(const struct trace *t)
{
    struct map seen = {0};
    bool repeats = false;

    for (uint32_t i = 0; i < t->calls.count; i++) {
        repeats = map_get(&seen, t->calls.at[i].correlation) != NONE;
        if (repeats)
            break;
        map_set(&seen, t->calls.at[i].correlation, i);
    }

    map_free(&seen);
    return repeats;
}

static const char *why_no_calls(const struct trace *t)
{
    if (t->api_records)
        return "none of its CUDA calls has a `ts` and a `dur` in microseconds";
    if (t->ops.count)
        return "this PyTorch trace has GPU work but no CUDA calls; it was filtered, or is from "
               "another kind of GPU";
    return "this is a CPU-only PyTorch trace, with no CUDA calls; capture with "
           "activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]";
}

/* NULL if the file can be used. */
static const char *why_unusable(const struct kineto_reader *reader)
{
    const struct trace *t = reader->builder.trace;

    if (reader->uses_hip)
        return "this is a trace of AMD's HIP; whywait knows only CUDA's rules for waiting";
    if (reader->is_cut && !t->calls.count)
        return "the file is cut off before its first CUDA call";

    if (!reader->is_from_pytorch && !reader->has_events)
        return "this is JSON, but not a trace: it has no `traceEvents`, or they are empty";
    if (!reader->is_from_pytorch)
        return "this is a Chrome trace from something other than PyTorch's profiler";

    if (!t->calls.count)
        return why_no_calls(t);
    if (reader->has_several_processes && correlations_repeat(t))
        return "this merges the PyTorch traces of several processes, whose kernels cannot be told "
               "apart; give whywait each rank's own file";
    return NULL;
}

static struct capture_options capture_options_for(const struct kineto_reader *reader)
{
    struct capture_options options = {.for_stacks = "profile(with_stack=True)"};

    /* Arguments come only from the events that this option adds. */
    if (!reader->builder.arguments.count)
        options.for_arguments = "profile(experimental_config=torch.profiler._ExperimentalConfig("
                                "enable_cuda_sync_events=True))";
    return options;
}

/* Returns the finished trace, or NULL. */
static struct trace *read_trace(struct kineto_reader *reader, struct input *in, struct error *err)
{
    if (!read_file(reader, in, err))
        return NULL;

    const char *refusal = why_unusable(reader);
    if (refusal) {
        error_set(err, "%s: %s", in->path, refusal);
        return NULL;
    }

    kineto_complete(reader);
    struct capture_options options = capture_options_for(reader);
    return builder_finish(&reader->builder, &options);
}

bool kineto_read(struct input *in, trace_sink *sink, void *closure, struct error *err)
{
    struct kineto_reader reader = {.capture_start_ns = INT64_MAX, .capture_end_ns = INT64_MIN};

    builder_open(&reader.builder, in->path);
    struct trace *t = read_trace(&reader, in, err);

    builder_close(&reader.builder);
    map_free(&reader.call_names);
    free(reader.devices.at);
    free(reader.thread_names.at);

    if (!t)
        return false;
    return sink(t, closure, err);
}
