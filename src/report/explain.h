/* The text of `whywait explain`, all of which comes from the tables of causes and of calls. */
#ifndef WHYWAIT_REPORT_EXPLAIN_H
#define WHYWAIT_REPORT_EXPLAIN_H

#include <stdio.h>

#include "base/error.h"

/* One line for each cause. */
void explain_list(FILE *out);

/* All causes, as the page docs/causes.md. */
void explain_markdown(FILE *out);

/* `topic` names a cause or a CUDA call. */
bool explain_topic(const char *topic, FILE *out, struct error *err);

#endif
