/* Copies the events of a process out of its trace, into a chart. */
#ifndef WHYWAIT_DIAGNOSE_CHART_EVENTS_H
#define WHYWAIT_DIAGNOSE_CHART_EVENTS_H

#include "diagnose/analysis.h"
#include "diagnose/chart.h"
#include "diagnose/diagnosis.h"

/* `a` is the ranked analysis of this one process. */
struct chart *chart_new(const struct diagnosis *d, const struct analysis *a);

#endif
