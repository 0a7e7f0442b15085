/* Picks the parts of a run that the page's timeline shows. A short run is shown whole. Of a long
 * one it is clips: a typical step, the slowest steps, and a typical occurrence of each finding. */
#ifndef WHYWAIT_DIAGNOSE_CLIPS_H
#define WHYWAIT_DIAGNOSE_CLIPS_H

#include "diagnose/analysis.h"
#include "diagnose/diagnosis.h"

/* How many calls, operations and samples the timelines of one process may have, in a page of so
 * many processes. */
uint32_t clip_allowance(uint32_t processes);

/* Allocated. The first has the typical step, if there is one. `a` is the ranked analysis of this
 * one trace. */
chart_list clips_of(const struct diagnosis *d, const struct analysis *a);

/* Of the clips of several slices, keeps the best for each purpose, and frees the others. */
void keep_best_clips(chart_list *clips);

#endif
