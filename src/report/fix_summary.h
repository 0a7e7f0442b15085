/* The section on --fix, which `run` and `try` share. */
#ifndef WHYWAIT_REPORT_FIX_SUMMARY_H
#define WHYWAIT_REPORT_FIX_SUMMARY_H

#include "base/json.h"
#include "diagnose/fix_summary.h"
#include "report/screen.h"

void print_fixes(const struct screen *s, const struct fixes *fixes, bool all);
void write_fixes(json *j, const struct fixes *fixes);

#endif
