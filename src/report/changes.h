/* The writers of `whywait diff`. */
#ifndef WHYWAIT_REPORT_CHANGES_H
#define WHYWAIT_REPORT_CHANGES_H

#include <stdio.h>

#include "query/diff.h"

/* Findings that stayed the same are printed only with `all`. */
void print_comparison(const struct comparison *c, FILE *out, bool all);
void comparison_json(const struct comparison *c, FILE *out);

/* Writes only the findings that are new or worse. */
void comparison_sarif(const struct comparison *c, FILE *out);

#endif
