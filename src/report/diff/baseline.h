/* A baseline is a report that --json wrote, read back as far as `whywait diff` needs it. */
#ifndef WHYWAIT_REPORT_DIFF_BASELINE_H
#define WHYWAIT_REPORT_DIFF_BASELINE_H

#include "base/error.h"
#include "diagnose/analysis.h"

/* Tells a baseline from a trace by its first bytes. A pipe is never taken for one, since reading
 * those bytes would take them from its real reader. */
bool is_baseline(const char *path);

/* Returns NULL on failure. */
struct analysis *baseline_load(const char *path, struct error *err);

#endif
