/* Copies the events of a process out of its trace, into a chart. */
#ifndef WHYWAIT_DIAGNOSE_CHART_EVENTS_H
#define WHYWAIT_DIAGNOSE_CHART_EVENTS_H

#include "diagnose/analysis.h"
#include "diagnose/chart.h"
#include "diagnose/diagnosis.h"

struct chart_request {
    struct span span;
    bool is_whole;
    bool predicts;         /* with the fixes of the findings that it shows */
    bool has_depths;       /* of the GPUs' queues */
    uint32_t typical_step; /* in the diagnosis, or NONE */
    int64_t slow_step_ns;  /* as in struct chart */
};

static inline struct chart_request whole_run(const struct diagnosis *d)
{
    return (struct chart_request){{0, d->t->end_ns}, .is_whole = true, .typical_step = NONE};
}

/* `a` is the ranked analysis of this one trace, and `typical` is from typical_calls(). */
struct chart *chart_new(const struct diagnosis *d, const struct analysis *a,
                        const struct chart_request *request, const uint32_t *typical);

/* The whole run as recorded, for an export. */
struct chart *chart_for_export(const struct diagnosis *d, const struct analysis *a);

#endif
