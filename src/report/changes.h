/* The writers of `whywait diff`. */
#ifndef WHYWAIT_REPORT_CHANGES_H
#define WHYWAIT_REPORT_CHANGES_H

#include <stdio.h>

#include "query/diff.h"

void print_comparison(const struct comparison *c, FILE *out, bool all);
void comparison_json(const struct comparison *c, FILE *out);
/* What is new or worse, and nothing else. */
void comparison_sarif(const struct comparison *c, FILE *out);

#endif
