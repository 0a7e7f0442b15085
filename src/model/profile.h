/* The figures in which machines differ. `whywait probe` measures them and saves them as JSON. */
#ifndef WHYWAIT_MODEL_PROFILE_H
#define WHYWAIT_MODEL_PROFILE_H

#include <stdint.h>

#include "base/error.h"

struct profile {
    int64_t queue_depth;   /* small operations that one stream takes before a launch blocks */
    int64_t staging_bytes; /* the largest pageable upload that an Async copy takes at once */
    int64_t launch_ns;     /* the host's cost of a launch or an Async copy that does not wait */
    int64_t upload_bytes_per_ms, download_bytes_per_ms; /* with pinned memory */
    int64_t concurrent_kernels; /* how many small kernels run side by side */
};

/* An H100 on PCIe 5 with driver 580. */
extern const struct profile default_profile;

/* A profile is a JSON object with this key, whose value is the version, and with the fields above
 * under their own names. Other keys are ignored. */
#define PROFILE_VERSION_KEY "whywait_profile"
enum { PROFILE_VERSION = 1 };

/* Whether a field has this name; if so, *value is the field's. */
bool profile_get(const struct profile *profile, const char *name, int64_t *value);

/* Fields that the file lacks, or gives as null, keep their defaults. */
bool profile_load(struct profile *profile, const char *path, struct error *err);

#endif
