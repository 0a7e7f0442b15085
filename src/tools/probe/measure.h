/* The experiments. Each runs in a child, starts on an idle GPU and leaves it idle. */
#ifndef WHYWAIT_TOOLS_PROBE_MEASURE_H
#define WHYWAIT_TOOLS_PROBE_MEASURE_H

#include "tools/probe/gpu.h"

/* These put their figures into the GPU's run. Only the first makes sense if launches block. */
void measure_launches(struct gpu *gpu);
void measure_queue(struct gpu *gpu);
void measure_concurrency(struct gpu *gpu);

/* These need gpu_allocate(). */
void measure_other_queues(struct gpu *gpu);
void measure_bandwidth(struct gpu *gpu);
void measure_staging(struct gpu *gpu);
void measure_blocking(struct gpu *gpu, struct blocking *results);

/* Sorts the values. */
int64_t median(int64_t *values, size_t count);

#endif
