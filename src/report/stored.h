/* Reports on traces that are on disk: the work of `whywait report` and `whywait diff`. Both prepare
 * the outputs themselves, and leave the gate's result in them. */
#ifndef WHYWAIT_REPORT_STORED_H
#define WHYWAIT_REPORT_STORED_H

#include "report/outputs.h"

/* Each path is a trace or a folder of them. All are merged as the processes of one job. */
bool report_stored(struct outputs *o, const word_list *paths, struct error *err);

/* Each path may also be a baseline: a report that --json wrote. */
bool report_stored_changes(struct outputs *o, const char *old_path, const char *new_path,
                           struct error *err);

#endif
