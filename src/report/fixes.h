/* The section on --fix, which `run` and `try` share. */
#ifndef WHYWAIT_REPORT_FIXES_H
#define WHYWAIT_REPORT_FIXES_H

#include "base/json.h"
#include "diagnose/fixes.h"
#include "report/screen.h"

void print_fixes(const struct screen *s, const struct fixes *fixes, bool all);
/* Writes the member "fix". It is in json.c, with the rest of the schema. */
void write_fixes(json *j, const struct fixes *fixes);

#endif
