/* What the user asked of a report: how to diagnose, which files to write, and when to fail. */
#ifndef WHYWAIT_REPORT_OUTPUTS_H
#define WHYWAIT_REPORT_OUTPUTS_H

#include <stdio.h>

#include "job/settings.h"
#include "report/gate.h"

enum output {
    OUTPUT_JSON,
    OUTPUT_HTML,
    OUTPUT_PERFETTO,
    OUTPUT_SARIF,
    OUTPUT_MARKDOWN, /* only of a comparison */
    OUTPUT_COUNT
};

/* All zero until options are parsed into it. */
struct outputs {
    struct diagnose_settings settings;
    const char *paths[OUTPUT_COUNT]; /* NULL if not asked for; "-" for standard output */
    struct gate gate;
    bool all; /* the terminal shows every finding */
};

/* Checks all that can be checked before the work, and loads the settings. `inputs` are the traces
 * that will be read, or NULL. */
bool outputs_prepare(struct outputs *o, const texts *inputs, struct error *err);

bool outputs_use_stdout(const struct outputs *o);

/* Whether anything is asked for that a run with --no-record cannot give. */
bool outputs_need_trace(const struct outputs *o);
/* Likewise for a run that makes no report at all. */
bool outputs_are_wanted(const struct outputs *o);

/* Applies the suppressions, writes the report everywhere, and applies the gate. `terminal` may be
 * NULL. `trace` is where the trace was left, or NULL. */
bool outputs_write(struct outputs *o, struct analysis *a, FILE *terminal, const char *trace,
                   struct error *err);

void outputs_free(struct outputs *o);

#endif
