/* Counts what an imported trace lacks. A call that failed or was captured into a graph did not
 * run, so it lacks nothing. */
#include "load/gaps.h"

#include <stdlib.h>

#include "base/text.h"

/* A launch that was refused has no kernel either, and not every trace says so. From this share of
 * the launches on, kernels were lost. */
enum { LOST_KERNELS_PERCENT = 5 };

static bool lacks_arguments(const struct trace *t, const struct call *call)
{
    enum api_kind kind = call_kind(t, call);
    if (needs_stream(kind) && call->stream == NONE)
        return true;

    bool needs_event =
        kind == API_SYNC_EVENT || kind == API_STREAM_WAIT || kind == API_EVENT_RECORD;
    return needs_event && !call_object(t, call);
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

void count_gaps(struct gaps *gaps, const struct trace *t)
{
    gaps->has_ops |= t->ops.count > 0;
    gaps->has_stacks = gaps->has_stacks || has_stacks(t);

    /* In a later slice, the launch may just lie further back. */
    if (!t->slice.has_before)
        gaps->ops_without_launch = trace_ops_without_call(t);

    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        if ((call->flags & CALL_CAPTURED) || call->result ||
            !is_own_time(&t->slice, call->start_ns))
            continue;

        enum api_kind kind = call_kind(t, call);
        if (kind == API_LAUNCH)
            gaps->launches++;
        if (kind == API_LAUNCH && !call_ops(t, i))
            gaps->launches_without_kernel++;
        if (kind == API_SYNC_DEVICE || kind == API_SYNC_STREAM)
            gaps->lost_kernels = gaps->launches_without_kernel;

        if (lacks_arguments(t, call))
            gaps->calls_without_arguments++;
    }
}

bool has_lost_many(const struct gaps *gaps)
{
    return gaps->launches_without_kernel &&
           (!gaps->has_ops || gaps->lost_kernels * 100 >= gaps->launches * LOST_KERNELS_PERCENT);
}

static void note_missing_arguments(struct trace *t, const char *option)
{
    const char *gap =
        "the trace does not name the stream or event of every wait, so those are inferred";

    if (option)
        trace_notice(t, NOTICE_MISSING_ARGUMENTS, "%s; capture with %s", gap, option);
    else
        trace_notice(t, NOTICE_MISSING_ARGUMENTS, "%s", gap);
}

#define MISSING_KERNELS                                                                            \
    "the trace has no kernel record for %s of its launches, so waits for those kernels cannot be " \
    "explained"

static void note_missing_kernels(struct trace *t, const struct gaps *gaps, bool warned_of_loss)
{
    struct quantity count = grouped(gaps->launches_without_kernel);

    if (warned_of_loss || has_lost_many(gaps))
        trace_incomplete(t, NOTICE_MISSING_KERNELS, MISSING_KERNELS, count.text);
    else
        trace_notice(t, NOTICE_MISSING_KERNELS, MISSING_KERNELS, count.text);
}

void note_gaps(struct trace *t, const struct gaps *gaps, const struct capture_options *options)
{
    /* Whole traces carry that warning too, so by itself it is only passed on. */
    if (options->warned_of_loss)
        trace_notice(t, NOTICE_PLAIN,
                     "the profiler warns that it may not have collected all CUDA events");
    if (gaps->launches_without_kernel)
        note_missing_kernels(t, gaps, options->warned_of_loss);
    if (gaps->ops_without_launch)
        trace_notice(
            t, NOTICE_MISSING_LAUNCHES,
            "the trace has no launch record for %s of its GPU operations, as when a capture "
            "starts mid-run",
            grouped(gaps->ops_without_launch).text);

    if (gaps->calls_without_arguments)
        note_missing_arguments(t, options->for_arguments);
    else
        t->evidence |= SHOWS_ARGUMENTS;

    if (!gaps->has_stacks)
        trace_notice(t, NOTICE_MISSING_STACKS, "the trace has no call stacks; capture with %s",
                     options->for_stacks);
}

void note_cut_off(struct trace *t)
{
    trace_incomplete(t, NOTICE_PLAIN,
                     "the file is cut off; this covers only what precedes the cut");
}
