/* The writers of `whywait diff`. Either run may have been read from a JSON report, so they use only
 * the members that baseline.c reads back. */
#ifndef WHYWAIT_REPORT_DIFF_WRITERS_H
#define WHYWAIT_REPORT_DIFF_WRITERS_H

#include <stdio.h>

#include "report/diff/story.h"

/* For people. */
void story_terminal(const struct story *story, FILE *out);
void story_markdown(const struct story *story, FILE *out);
void story_html(const struct story *story, FILE *out);

/* For programs. SARIF has only the findings that are new or worse. */
void comparison_json(const struct comparison *c, FILE *out);
void comparison_sarif(const struct comparison *c, FILE *out);

#endif
