/* The calls that the probe tries, and what the model expects of each. */
#ifndef WHYWAIT_TOOLS_PROBE_TRIALS_H
#define WHYWAIT_TOOLS_PROBE_TRIALS_H

#include "api/api.h"
#include "tools/probe/gpu.h"

struct trial;
/* Returns the driver's result. */
typedef int trial_step(struct gpu *gpu, const struct trial *trial);

enum trial_flag {
    TRIAL_LEGACY = 1 << 0,      /* it names the legacy stream, as synchronous copies do unasked */
    TRIAL_REALLOCATES = 1 << 1, /* it grows the threads' stacks, which waits for the device */
    TRIAL_LOADS = 1 << 2,       /* it loads code, which the model leaves to a trace's evidence */
};

struct trial {
    const char *call, *variant;
    trial_step *prepare, *act, *undo; /* only `act` meets a busy GPU; the others may be NULL */
    struct api_use use;
    unsigned flags;
};

extern const struct trial trials[];
extern const size_t trial_count;

struct trial_label {
    char text[80];
};
struct trial_label trial_label(const struct trial *trial);

/* With the default profile. VERDICT_UNKNOWN means that either outcome fits. */
enum verdict trial_expected(const struct trial *trial, enum pending pending);

trial_step copy_step;

#endif
