/* The section on --fix, which `run` and `try` share. */
#ifndef WHYWAIT_REPORT_FIX_SUMMARY_H
#define WHYWAIT_REPORT_FIX_SUMMARY_H

#include "base/json.h"
#include "diagnose/fix_summary.h"
#include "report/screen.h"

/* Unless `all` is set, it lists only the first few waits of each outcome. */
void print_fixes(const struct screen *s, const struct fixes *fixes, bool all);
/* The key "fix", as docs/fix.schema.json describes it. */
void write_fixes(json *j, const struct fixes *fixes);

#endif
