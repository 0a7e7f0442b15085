/* The writers. Each formats an analysis and computes nothing, so no two can disagree. */
#ifndef WHYWAIT_REPORT_REPORT_H
#define WHYWAIT_REPORT_REPORT_H

#include <stdio.h>

#include "diagnose/analysis.h"

/* `trace` is where the trace was left, or NULL. */
void report_terminal(const struct analysis *a, FILE *out, bool all, const char *trace);
void report_json(const struct analysis *a, FILE *out);
void report_sarif(const struct analysis *a, FILE *out);
/* These two need the analysis's charts. */
void report_html(const struct analysis *a, FILE *out);
void report_perfetto(const struct analysis *a, FILE *out);

#endif
