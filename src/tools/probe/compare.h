/* What each figure is called, and where a machine departs from the model. */
#ifndef WHYWAIT_TOOLS_PROBE_COMPARE_H
#define WHYWAIT_TOOLS_PROBE_COMPARE_H

#include "base/text.h"
#include "tools/probe/measurements.h"

enum unit { UNIT_COUNT, UNIT_NS, UNIT_BYTES, UNIT_BYTES_PER_MS, UNIT_YES_NO };

struct figure_info {
    const char *key; /* in JSON; that of a profile's field, if there is one */
    const char *label;
    enum unit unit;
    double tolerance; /* the factor by which it may differ from the model's, if that has one */
};
extern const struct figure_info figure_infos[FIGURE_COUNT];

/* With its unit, or "unknown". */
struct quantity figure_text(enum figure figure, int64_t value);
/* UNMEASURED if the model has no use for the figure. */
int64_t figure_in_model(enum figure figure);

/* What was not measured never departs. `trial` is an index into trials[]. */
bool figure_departs(const struct probe *probe, enum figure figure);
bool verdict_departs(const struct probe *probe, size_t trial, enum busy_stream busy);

#endif
