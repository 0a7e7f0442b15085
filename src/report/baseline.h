/* A report that --json wrote, read back as far as a comparison needs it. */
#ifndef WHYWAIT_REPORT_BASELINE_H
#define WHYWAIT_REPORT_BASELINE_H

#include "base/error.h"
#include "diagnose/analysis.h"

bool is_baseline(const char *path);
/* NULL on failure. */
struct analysis *baseline_load(const char *path, struct error *err);

#endif
