/* The gate: whether a run is bad enough for --fail-on or --fail-slower. See docs/gate.md. */
#ifndef WHYWAIT_REPORT_GATE_H
#define WHYWAIT_REPORT_GATE_H

#include "base/error.h"
#include "query/diff.h"

struct gate {
    const char *fail_on; /* as it was typed; NULL for no gate */
    bool allows_note;    /* whether `--fail-on note` is valid */
    bool allows_incomplete;

    const char *fail_slower; /* likewise; only for a comparison */
    double max_slower_percent;

    enum severity min_severity; /* of what fails; SEVERITY_COUNT for no gate */
    bool failed;                /* the result */
};

bool gate_prepare(struct gate *gate, struct error *err);

/* Both set `failed`, and print the reason unless that is a finding. They return false if the gate
 * would pass although it cannot judge: a file could not be read, or a run has no times. */
bool gate_apply(struct gate *gate, const struct analysis *a, struct error *err);
bool gate_apply_to_changes(struct gate *gate, const struct comparison *c, struct error *err);

#endif
