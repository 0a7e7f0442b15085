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

/* Fields that the file lacks keep their defaults. */
bool profile_load(struct profile *profile, const char *path, struct error *err);

#endif
