/* How much each GPU had to do over time: the gaps in its work, and the depth of its queue. Both
 * functions return an allocated list, by GPU and then by time. */
#ifndef WHYWAIT_REPORT_TIMELINE_GPU_LOAD_H
#define WHYWAIT_REPORT_TIMELINE_GPU_LOAD_H

#include "report/timeline/layout.h"

/* When a GPU was idle in a run that ends at `end_ns`. `times` is by bar. A GPU that never works has
 * no gaps. */
gpu_spans find_gaps(const struct chart_layout *layout, const struct event_times *times,
                    int64_t end_ns);

/* From `at_ns` on, so many operations had been launched on a GPU and had not ended. */
struct queue_depth {
    int64_t at_ns;
    uint32_t gpu;
    int32_t operations;
};
typedef VEC(struct queue_depth) queue_depths;

queue_depths find_queue_depths(const struct chart *c);

#endif
