/* Compares the measurements with the model, which is the default profile and the rules of api/. */
#include "tools/probe/compare.h"

#include <stdio.h>

#include "model/profile.h"
#include "tools/probe/trials.h"

/* A limit of the driver or the GPU is the same in every run, give or take a few entries. */
#define COUNT_TOLERANCE 1.1
/* Copies vary with the host and its load. A change that matters, such as another generation of
 * PCIe or a staging buffer of half the size, is a factor of 2. */
#define COPY_TOLERANCE 1.5
/* The cost of a launch depends on the host's CPU, and on any virtual machine. With the same GPU, it
 * has been seen to range from 2.6 to 4.2 µs. */
#define LAUNCH_TOLERANCE 2.5
#define EXACT 1.0

#define BYTES_PER_MS_IN_GB_PER_S 1e6

/* clang-format off */
const struct figure_info figure_infos[FIGURE_COUNT] = {
    [FIGURE_STARTUP] =
        {"startup_ns", "start-up of driver and context", .unit = UNIT_NS},
    [FIGURE_ASYNCHRONOUS] =
        {"asynchronous", "launches are asynchronous", UNIT_YES_NO, EXACT},
    [FIGURE_LAUNCH] =
        {"launch_ns", "cost of a launch", UNIT_NS, LAUNCH_TOLERANCE},
    [FIGURE_QUEUE] =
        {"queue_depth", "queue depth", UNIT_COUNT, COUNT_TOLERANCE},
    [FIGURE_KERNELS] =
        {"concurrent_kernels", "kernels side by side", UNIT_COUNT, COUNT_TOLERANCE},
    [FIGURE_STREAMS] =
        {"independent_streams", "streams that don't hold each other up", .unit = UNIT_COUNT},
    [FIGURE_QUEUE_WIDE] =
        {"queue_depth_large_arguments", "queue depth, 4,000 B of arguments", .unit = UNIT_COUNT},
    [FIGURE_QUEUE_COPIES] =
        {"queue_depth_copies", "queue depth, small copies", .unit = UNIT_COUNT},
    [FIGURE_STAGING] =
        {"staging_bytes", "pageable Async uploads wait above", UNIT_BYTES, COPY_TOLERANCE},
    [FIGURE_UPLOAD] =
        {"upload_bytes_per_ms", "pinned upload", UNIT_BYTES_PER_MS, COPY_TOLERANCE},
    [FIGURE_DOWNLOAD] =
        {"download_bytes_per_ms", "pinned download", UNIT_BYTES_PER_MS, COPY_TOLERANCE},
    [FIGURE_EXIT_WAITS] =
        {"exit_waits", "exit waits for running kernels", UNIT_YES_NO, EXACT},
};
/* clang-format on */

static struct quantity bandwidth(int64_t bytes_per_ms)
{
    struct quantity q;

    snprintf(q.text, sizeof q.text, "%.1f GB/s", (double)bytes_per_ms / BYTES_PER_MS_IN_GB_PER_S);
    return q;
}

static struct quantity yes_or_no(bool yes)
{
    if (yes)
        return (struct quantity){"yes"};
    return (struct quantity){"no"};
}

struct quantity figure_text(enum figure figure, int64_t value)
{
    if (value == UNMEASURED)
        return (struct quantity){"unknown"};

    switch (figure_infos[figure].unit) {
    case UNIT_COUNT:
        return grouped(value);
    case UNIT_NS:
        return duration(value);
    case UNIT_BYTES:
        return size(value);
    case UNIT_BYTES_PER_MS:
        return bandwidth(value);
    default:
        return yes_or_no(value);
    }
}

int64_t figure_in_model(enum figure figure)
{
    /* The model takes these two for granted, so no profile has them. */
    if (figure == FIGURE_ASYNCHRONOUS)
        return true;
    if (figure == FIGURE_EXIT_WAITS)
        return false;

    int64_t value;
    if (profile_get(&default_profile, figure_infos[figure].key, &value))
        return value;
    return UNMEASURED;
}

bool figure_departs(const struct probe *probe, enum figure figure)
{
    int64_t here = probe->main_run.figures[figure];
    int64_t model = figure_in_model(figure);
    if (here == UNMEASURED || model == UNMEASURED)
        return false;

    return (double)max64(here, model) > (double)min64(here, model) * figure_infos[figure].tolerance;
}

bool verdict_departs(const struct probe *probe, size_t trial, enum busy_stream busy)
{
    enum verdict here = probe->trial_results[trial].verdicts[busy];
    enum verdict model = trial_expected(&trials[trial], busy);

    return here != VERDICT_UNKNOWN && model != VERDICT_UNKNOWN && here != model;
}
