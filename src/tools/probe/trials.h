/* The calls that the probe tries, and what the model expects of each. */
#ifndef WHYWAIT_TOOLS_PROBE_TRIALS_H
#define WHYWAIT_TOOLS_PROBE_TRIALS_H

#include "api/api.h"
#include "tools/probe/gpu.h"

struct trial;
/* Returns the driver's result. */
typedef unsigned trial_step(struct gpu *gpu, const struct trial *trial);

enum trial_flag {
    TRIAL_LEGACY = 1 << 0,      /* it uses the legacy stream, as every synchronous copy does */
    TRIAL_REALLOCATES = 1 << 1, /* it grows the threads' stacks, which waits for the device */
    TRIAL_LOADS = 1 << 2,       /* it loads code, which may or may not wait */
};

struct trial {
    const char *call;    /* the driver's name for it */
    const char *variant; /* what tells it from other rows of that call and size, or NULL */

    /* Only `act` meets a busy GPU. The other two may be NULL. */
    trial_step *prepare, *act, *undo;

    struct api_use use;
    unsigned flags;
};

extern const struct trial trials[];
extern const size_t trial_count;

enum { TRIAL_LABEL_BYTES = 80 };
struct trial_label {
    char text[TRIAL_LABEL_BYTES];
};

/* Such as "cuMemcpyDtoH, pinned, 8 B". */
struct trial_label trial_label(const struct trial *trial);

/* By the rules of api/, with the default profile. VERDICT_UNKNOWN means that either outcome fits.
 */
enum verdict trial_expected(const struct trial *trial, enum busy_stream busy);

/* Makes the copy that `trial->use` describes: the Async form, unless it has TRIAL_LEGACY. */
unsigned trial_copy(struct gpu *gpu, const struct trial *trial);

#endif
