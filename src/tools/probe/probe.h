/* Measures how this machine's GPU and driver hold the host.
 *
 * The calling process never starts CUDA. Children do, one after another, and write what they find
 * into a shared `struct probe`; so a driver that hangs or crashes costs only the rest of one run.
 */
#ifndef WHYWAIT_TOOLS_PROBE_PROBE_H
#define WHYWAIT_TOOLS_PROBE_PROBE_H

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

enum { UNMEASURED = -1 };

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

/* Where a kernel is running while a call is tried. */
enum pending { PENDING_SAME, PENDING_BLOCKING, PENDING_NON_BLOCKING, PENDING_COUNT };
enum verdict { VERDICT_UNKNOWN, VERDICT_RETURNS, VERDICT_WAITS };

/* What became of one row of trials[]. */
struct blocking {
    int64_t idle_ns; /* or UNMEASURED */
    enum verdict verdicts[PENDING_COUNT];
    int refusal; /* the driver's result, if it would not make the call */
};

/* An environment variable that changes how CUDA holds the host. */
struct setting {
    const char *name;
    const char *tried; /* the value to try where it is not set, or NULL */
    const char *effect;
};
enum { SETTING_COUNT = 8, MAX_TRIALS = 96 };
extern const struct setting settings[SETTING_COUNT];

/* What one child found. */
struct run {
    int64_t figures[FIGURE_COUNT];
    bool wanted;
    char doing[96];
    struct error trouble; /* why it ended early, or "" */
};

struct probe {
    int device, driver_version, sms, copy_engines;
    char device_name[128];
    struct run plain, exiting;
    struct run toggled[SETTING_COUNT]; /* without the setting if it is set here, else with it */
    struct blocking blocking[MAX_TRIALS];
    int64_t exit_ns; /* when `exiting` launched its last kernel */
};

/* Returns within `limit_ns`, with what could be measured by then; NULL if that is nothing. */
struct probe *probe_run(int device, int64_t limit_ns, struct error *err);
void probe_free(struct probe *probe);

void probe_print(const struct probe *probe, FILE *out);
/* What it writes is a profile, as model/profile.h reads it. */
void probe_write_json(const struct probe *probe, FILE *out);

#endif
