/* The experiments on which calls wait. They need gpu_allocate_buffers(), start on an idle GPU and
 * leave it idle. */
#ifndef WHYWAIT_TOOLS_PROBE_BLOCKING_H
#define WHYWAIT_TOOLS_PROBE_BLOCKING_H

#include "tools/probe/gpu.h"

/* Fills a result for each row of trials[]. */
void measure_blocking(struct gpu *gpu, struct trial_result *results);
/* Finds FIGURE_STAGING: the largest pageable Async upload that does not wait. */
void measure_staging(struct gpu *gpu);

#endif
