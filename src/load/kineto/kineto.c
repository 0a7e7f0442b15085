/* Reads a PyTorch trace, or says what the file is instead. A file that is cut off gives the events
 * before the cut. */
#include "load/kineto/kineto.h"

#include <stdlib.h>

#include "base/text.h"
#include "load/import_slices.h"
#include "load/kineto/complete.h"
#include "load/kineto/parse.h"
#include "load/kineto/window.h"

#define MERGES "this merges the PyTorch traces of several processes"
#define GIVE_EACH "give whywait each rank's own file"

/* Each costs a pass over the file. */
enum { MAX_MERGED_PROCESSES = 64 };

bool kineto_recognises(const char *head)
{
    return contains_any(head, LIST("\"traceEvents\"", "\"deviceProperties\"", "\"distributedInfo\"",
                                   "\"schemaVersion\"", "\"ph\""));
}

static bool read_file(struct kineto_reader *reader, struct input *in, struct error *err)
{
    struct json_scanner s;

    builder_open(&reader->builder, in->path);
    reader->builder.after_link = kineto_give_marks_threads;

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

static bool all_times_are_zero(const struct trace *t)
{
    for (uint32_t i = 0; i < t->calls.count; i++)
        if (t->calls.at[i].start_ns || t->calls.at[i].end_ns)
            return false;
    return true;
}

static const char *why_no_calls(const struct trace *t)
{
    if (t->api_records)
        return "none of its CUDA calls has a `ts` and a `dur` in microseconds";
    if (t->ops.count)
        return "this PyTorch trace has GPU work but no CUDA calls; it was filtered, or is from "
               "another kind of GPU";
    return "this is a CPU-only PyTorch trace, with no CUDA calls; capture with "
           "activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]. If you did, then "
           "CUPTI did not start, as under another profiler, or the program did not use the GPU";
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
    if (all_times_are_zero(t))
        return "the profiler wrote a time of zero for all of its CUDA calls; capture again";
    return NULL;
}

static struct capture_options capture_options_for(const struct kineto_reader *reader)
{
    struct capture_options options = {.for_stacks = "profile(with_stack=True)"};

    /* Arguments come only from the events that this option adds. */
    if (!reader->has_sync_events)
        options.for_arguments = "profile(experimental_config=torch.profiler._ExperimentalConfig("
                                "enable_cuda_sync_events=True))";
    return options;
}

static bool check_usable(const struct kineto_reader *reader, const char *path, struct error *err)
{
    const char *refusal = why_unusable(reader);

    return !refusal || fail(err, "%s: %s", path, refusal);
}

/* False if the trace is to be taken whole. */
static bool hand_on_in_slices(struct kineto_reader *reader, const struct load_request *request)
{
    struct capture_options options = capture_options_for(reader);
    bool is_plain = reader->is_from_pytorch && !reader->uses_hip && reader->found.list.count == 1;
    struct slices *all = NULL;

    if (request->slices_sink && is_plain && spill_finish(&reader->spill, &reader->builder) &&
        kineto_set_spilled_window(reader))
        all = imported_slices_new(&reader->builder, &reader->spill, &options);
    if (!all) {
        spill_undo(&reader->spill, &reader->builder);
        return false;
    }

    kineto_complete(reader);
    request->slices_sink(all, request->closure);
    imported_slices_free(all);
    return true;
}

static struct trace *finish(struct kineto_reader *reader)
{
    kineto_set_window(reader);
    builder_link(&reader->builder);
    kineto_complete(reader);
    struct capture_options options = capture_options_for(reader);
    return builder_finish(&reader->builder, &options);
}

static void close_reader(struct kineto_reader *reader)
{
    builder_close(&reader->builder);
    spill_free(&reader->spill);
    map_free(&reader->call_names);
    free(reader->devices.at);
    free(reader->thread_names.at);
    free(reader->captures.at);
    processes_free(&reader->found);
}

/* Returns the finished trace, or NULL. */
static struct trace *read_one_of(const struct kineto_processes *merged, uint32_t process,
                                 const char *path, struct error *err)
{
    struct input *in = input_open_regular(path);
    if (!in) {
        error_set(err, "%s: " MERGES ", and must be read once for each; save it as a file", path);
        return NULL;
    }

    struct kineto_reader reader = {.merged = merged, .process = process};
    struct trace *t = NULL;
    if (read_file(&reader, in, err) && check_usable(&reader, path, err)) {
        t = finish(&reader);
        t->rank = process_rank(merged, process); /* the header is that of only one rank */
    }

    close_reader(&reader);
    input_close(in);
    return t;
}

static bool read_merged(struct kineto_reader *first, const char *path, trace_sink *sink,
                        void *closure, struct error *err)
{
    struct kineto_processes *merged = &first->found;

    if (merged->list.count > MAX_MERGED_PROCESSES)
        return fail(err, "%s: " MERGES ", more than the limit of %d; " GIVE_EACH, path,
                    MAX_MERGED_PROCESSES);
    if (!processes_index_calls(merged, first->builder.trace))
        return fail(err, "%s: " MERGES ", whose kernels cannot be told apart; " GIVE_EACH, path);
    builder_close(&first->builder);

    for (uint32_t i = 0; i < merged->list.count; i++) {
        struct trace *t = read_one_of(merged, i, path, err);
        if (!t || !sink(t, closure, err))
            return false;
    }
    return true;
}

static bool hand_on_whole(struct kineto_reader *reader, const char *path,
                          const struct load_request *request, struct error *err)
{
    if (!check_usable(reader, path, err))
        return false;
    if (reader->found.list.count > 1)
        return read_merged(reader, path, request->sink, request->closure, err);
    return request->sink(finish(reader), request->closure, err);
}

bool kineto_read(struct input *in, const struct load_request *request, struct error *err)
{
    struct kineto_reader reader = {.spill.is_allowed = request->slices_sink != NULL};
    bool ok = read_file(&reader, in, err);

    if (ok && !hand_on_in_slices(&reader, request))
        ok = hand_on_whole(&reader, in->path, request, err);

    close_reader(&reader);
    return ok;
}
