/* Measures which calls block on this machine, and how fast its GPU and driver are.
 *
 * The calling process never starts CUDA. Children do, one after another, and write what they find
 * into shared memory. So a driver that hangs or crashes costs only the rest of one run. */
#ifndef WHYWAIT_TOOLS_PROBE_PROBE_H
#define WHYWAIT_TOOLS_PROBE_PROBE_H

#include "tools/probe/measurements.h"

/* Returns within `limit_ns`, with what could be measured by then; NULL if that is nothing. */
struct probe *probe_run(int device, int64_t limit_ns, struct error *err);
/* Accepts NULL. */
void probe_free(struct probe *probe);

#endif
