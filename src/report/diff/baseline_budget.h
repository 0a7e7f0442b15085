/* The budget and the steps of a baseline. Both functions are for a member's `read`. */
#ifndef WHYWAIT_REPORT_DIFF_BASELINE_BUDGET_H
#define WHYWAIT_REPORT_DIFF_BASELINE_BUDGET_H

#include "base/json_scan.h"

/* Into a struct budget. */
void read_budget(struct json_scanner *s, void *into);
/* Into a struct step_summary. */
void read_steps(struct json_scanner *s, void *into);

#endif
