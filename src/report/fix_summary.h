/* The section on --fix, which `run` and `try` share. */
#ifndef WHYWAIT_REPORT_FIX_SUMMARY_H
#define WHYWAIT_REPORT_FIX_SUMMARY_H

#include "job/fix_summary.h"
#include "report/screen.h"

void print_fixes(const struct screen *s, const struct fixes *fixes, bool all);

#endif
