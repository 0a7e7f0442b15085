/* Counts what an imported trace lacks. A call that failed or was captured into a graph did not
 * run, so it lacks nothing. */
#include "load/gaps.h"

#include <stdlib.h>

#include "base/text.h"

/* A launch that was refused has no kernel either, and not every trace says so. From this share of
 * the launches on, kernels were lost. */
enum { LOST_KERNELS_PERCENT = 5 };

struct gaps {
    uint32_t launches, launches_without_kernel;
    uint32_t lost_kernels; /* those of them that cannot have outlasted the capture */
    uint32_t ops_without_launch;
    uint32_t calls_without_arguments;
};

static bool lacks_arguments(const struct trace *t, const struct call *call)
{
    enum api_kind kind = call_kind(t, call);
    if (needs_stream(kind) && call->stream == NONE)
        return true;

    bool needs_event =
        kind == API_SYNC_EVENT || kind == API_STREAM_WAIT || kind == API_EVENT_RECORD;
    return needs_event && !call_object(t, call);
}

static struct gaps count_gaps(const struct trace *t)
{
    struct gaps gaps = {.ops_without_launch = trace_ops_without_call(t)};

    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        if ((call->flags & CALL_CAPTURED) || call->result)
            continue;

        enum api_kind kind = call_kind(t, call);
        if (kind == API_LAUNCH)
            gaps.launches++;
        if (kind == API_LAUNCH && !call_ops(t, i))
            gaps.launches_without_kernel++;
        if (kind == API_SYNC_DEVICE || kind == API_SYNC_STREAM)
            gaps.lost_kernels = gaps.launches_without_kernel;

        if (lacks_arguments(t, call))
            gaps.calls_without_arguments++;
    }
    return gaps;
}

/* Operators alone do not count, as they name no place in the user's code. */
static bool has_stacks(const struct trace *t)
{
    bool *has_code = xcalloc(t->frames.count, sizeof *has_code);
    for (uint32_t i = 1; i < t->frames.count; i++)
        has_code[i] = t->frames.at[i].kind != FRAME_OPERATOR || has_code[t->frames.at[i].outer];

    bool found = false;
    for (uint32_t i = 0; i < t->calls.count && !found; i++)
        found = has_code[t->calls.at[i].stack];

    free(has_code);
    return found;
}

static void note_missing_arguments(struct trace *t, const char *option)
{
    const char *gap =
        "the trace does not name the stream or event of every wait, so those are inferred";

    if (option)
        trace_notice(t, "%s; capture with %s", gap, option);
    else
        trace_notice(t, "%s", gap);
}

#define MISSING_KERNELS                                                                            \
    "the trace has no kernel record for %s of its launches, so waits for those kernels cannot be " \
    "explained"

static void note_missing_kernels(struct trace *t, const struct gaps *gaps, bool warned_of_loss)
{
    struct quantity count = grouped(gaps->launches_without_kernel);
    bool lost_many =
        gaps->lost_kernels * UINT64_C(100) >= gaps->launches * (uint64_t)LOST_KERNELS_PERCENT;

    if (warned_of_loss || lost_many || !t->ops.count)
        trace_incomplete(t, MISSING_KERNELS, count.text);
    else
        trace_notice(t, MISSING_KERNELS, count.text);
}

void note_gaps(struct trace *t, const struct capture_options *options)
{
    struct gaps gaps = count_gaps(t);

    /* Whole traces carry that warning too, so by itself it is only passed on. */
    if (options->warned_of_loss)
        trace_notice(t, "the profiler warns that it may not have collected all CUDA events");
    if (gaps.launches_without_kernel)
        note_missing_kernels(t, &gaps, options->warned_of_loss);
    if (gaps.ops_without_launch)
        trace_notice(
            t,
            "the trace has no launch record for %s of its GPU operations, as when a capture "
            "starts mid-run",
            grouped(gaps.ops_without_launch).text);

    if (gaps.calls_without_arguments)
        note_missing_arguments(t, options->for_arguments);
    else
        t->evidence |= SHOWS_ARGUMENTS;

    if (!has_stacks(t))
        trace_notice(t, "the trace has no call stacks; capture with %s", options->for_stacks);
}

void note_cut_off(struct trace *t)
{
    trace_incomplete(t, "the file is cut off; this covers only what precedes the cut");
}
