/* What the probe has found. It lies in memory that the children share, so it has no pointers. */
#ifndef WHYWAIT_TOOLS_PROBE_MEASUREMENTS_H
#define WHYWAIT_TOOLS_PROBE_MEASUREMENTS_H

#include <stdint.h>

#include "base/error.h"
#include "tools/probe/settings.h"

enum { UNMEASURED = -1 };

/* compare.c gives the name and unit of each. */
enum figure {
    FIGURE_STARTUP,
    FIGURE_ASYNCHRONOUS,
    FIGURE_LAUNCH,
    FIGURE_QUEUE,
    FIGURE_KERNELS,
    FIGURE_STREAMS,
    BASIC_FIGURE_COUNT, /* those above are measured under each setting as well */

    FIGURE_QUEUE_WIDE = BASIC_FIGURE_COUNT,
    FIGURE_QUEUE_COPIES,
    FIGURE_STAGING,
    FIGURE_UPLOAD,
    FIGURE_DOWNLOAD,
    FIGURE_EXIT_WAITS,
    FIGURE_COUNT
};

/* The stream in which a kernel is running while a call is tried: the call's own, another blocking
 * one, or a non-blocking one. */
enum busy_stream { BUSY_SAME, BUSY_BLOCKING, BUSY_NON_BLOCKING, BUSY_STREAM_COUNT };

/* Whether the call waited for that kernel. */
enum verdict { VERDICT_UNKNOWN, VERDICT_RETURNS, VERDICT_WAITS };

enum { MAX_TRIALS = 96 };

/* What became of one row of trials[]. */
struct trial_result {
    int64_t idle_ns; /* its time on an idle GPU, or UNMEASURED */
    enum verdict verdicts[BUSY_STREAM_COUNT];
    unsigned error; /* the driver's result, if it would not make the call */
};

enum { ACTIVITY_BYTES = 96, DEVICE_NAME_BYTES = 128 };

/* What one child found. */
struct run {
    bool is_planned;
    int64_t figures[FIGURE_COUNT]; /* or UNMEASURED */
    char activity[ACTIVITY_BYTES]; /* what it is doing, such as "timing copies" */
    struct error failure;          /* why it ended early, or "" */
};

struct probe {
    int device, driver_version, sms, copy_engines;
    char device_name[DEVICE_NAME_BYTES];

    struct run main_run; /* in the user's environment as it is */
    struct trial_result trial_results[MAX_TRIALS];

    struct run exit_run;    /* it exits while a kernel runs */
    int64_t exit_launch_ns; /* when it launched that kernel */

    /* Each runs without its setting if the user has set it, and otherwise with it. */
    struct run setting_runs[SETTING_COUNT];
};

static inline bool run_failed(const struct run *run)
{
    return run->failure.text[0] != '\0';
}

#endif
