/* Holds the measurements against the model: the default profile and the rules of api/. */
#include "tools/probe/compare.h"

#include "model/profile.h"
#include "tools/probe/trials.h"

const struct figure_info figure_infos[FIGURE_COUNT] = {
    [FIGURE_STARTUP] = {"startup_ns", "start-up of driver and context", UNIT_NS, 0},
    [FIGURE_ASYNCHRONOUS] = {"asynchronous", "launches are asynchronous", UNIT_YES_NO, 1},
    [FIGURE_LAUNCH] = {"launch_ns", "cost of a launch", UNIT_NS, 2.5},
    [FIGURE_QUEUE] = {"queue_depth", "queue depth", UNIT_COUNT, 1.1},
    [FIGURE_KERNELS] = {"concurrent_kernels", "kernels side by side", UNIT_COUNT, 1.1},
    [FIGURE_STREAMS] = {"independent_streams", "streams that don't hold each other up", UNIT_COUNT,
                        0},
    [FIGURE_QUEUE_WIDE] = {"queue_depth_large_arguments", "queue depth, 4,000 B of arguments",
                           UNIT_COUNT, 0},
    [FIGURE_QUEUE_COPIES] = {"queue_depth_copies", "queue depth, small copies", UNIT_COUNT, 0},
    [FIGURE_STAGING] = {"staging_bytes", "pageable Async uploads wait above", UNIT_BYTES, 1.5},
    [FIGURE_UPLOAD] = {"upload_bytes_per_ms", "pinned upload", UNIT_BYTES_PER_MS, 1.5},
    [FIGURE_DOWNLOAD] = {"download_bytes_per_ms", "pinned download", UNIT_BYTES_PER_MS, 1.5},
    [FIGURE_EXIT_WAITS] = {"exit_waits", "exit waits for running kernels", UNIT_YES_NO, 1},
};

struct quantity figure_text(enum figure figure, int64_t value)
{
    struct quantity q = {"unknown"};
    if (value == UNMEASURED)
        return q;
    switch (figure_infos[figure].unit) {
    case UNIT_COUNT:
        return grouped(value);
    case UNIT_NS:
        return duration(value);
    case UNIT_BYTES:
        return size(value);
    case UNIT_BYTES_PER_MS:
        snprintf(q.text, sizeof q.text, "%.1f GB/s", (double)value / 1e6);
        return q;
    default:
        return value ? (struct quantity){"yes"} : (struct quantity){"no"};
    }
}

int64_t figure_in_model(enum figure figure)
{
    int64_t value;
    if (profile_get(&default_profile, figure_infos[figure].key, &value))
        return value;
    return figure == FIGURE_ASYNCHRONOUS ? true : figure == FIGURE_EXIT_WAITS ? false : UNMEASURED;
}

bool figure_departs(const struct probe *probe, enum figure figure)
{
    double here = (double)probe->plain.figures[figure], model = (double)figure_in_model(figure);
    double tolerance = figure_infos[figure].tolerance;
    return here >= 0 && model >= 0 && (here > model * tolerance || model > here * tolerance);
}

bool verdict_departs(const struct probe *probe, size_t trial, enum pending pending)
{
    enum verdict here = probe->blocking[trial].verdicts[pending];
    enum verdict model = trial_expected(&trials[trial], pending);
    return here != VERDICT_UNKNOWN && model != VERDICT_UNKNOWN && here != model;
}
