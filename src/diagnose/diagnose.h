/* From a trace to its findings. */
#ifndef WHYWAIT_DIAGNOSE_DIAGNOSE_H
#define WHYWAIT_DIAGNOSE_DIAGNOSE_H

#include "diagnose/analysis.h"
#include "diagnose/suppressions.h"
#include "frames/sites.h"
#include "model/replay.h"

/* What a chart is to hold besides the recorded run. */
enum chart_part { CHART_PREDICTIONS = 1 << 0, CHART_DEPTHS = 1 << 1 };

struct diagnose_options {
    struct profile profile;
    word_list libraries, mine;
    const char *range; /* judge only what lies in ranges of this name */
    unsigned charts;   /* enum chart_part; 0 for no charts, whose size grows with the trace */
    bool every_wait;   /* a call that waits by rule is a finding even if the GPU was idle */
    const struct suppressions *suppressions; /* or NULL */
};

/* The working state, which later questions about the same trace need. It borrows the trace. */
struct diagnosis;

struct diagnosis *diagnosis_new(struct trace *t, const struct diagnose_options *options);
void diagnosis_free(struct diagnosis *d);
/* A new analysis of this one process, ranked. */
struct analysis *diagnosis_analysis(const struct diagnosis *d);

#endif
