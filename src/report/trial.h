/* The result of `whywait try`, which runs a program with and without --fix, and its writers. */
#ifndef WHYWAIT_REPORT_TRIAL_H
#define WHYWAIT_REPORT_TRIAL_H

#include <stdio.h>

#include "base/error.h"
#include "diagnose/fix_summary.h"

enum { MAX_RUNS = 100 };

/* Whether a run was made without --fix or with it. */
enum run_mode { PLAIN, FIXED };

/* How the runs compare in their exit status, or in their output. */
enum agreement {
    SAME,
    DIFFERENT, /* the plain runs agree, and a run with --fix does not */
    VARIES,    /* the plain runs differ among themselves, so a difference shows nothing */
};

struct spread {
    int64_t min_ns, median_ns, max_ns;
};

struct trial_result {
    int64_t runs; /* without --fix, and as many with it */
    int64_t walls_ns[FIXED + 1][MAX_RUNS];
    struct spread times[FIXED + 1];

    enum agreement status, output;
    int first_status; /* the exit status of the first plain run */

    struct analysis *prediction; /* of a recorded run, or NULL */
    struct error no_prediction;  /* why it is NULL */
    struct fixes *fixes;         /* what --fix did in the last run */
};

void print_trial(const struct trial_result *r, FILE *out, bool all);
void write_trial(const struct trial_result *r, FILE *out);

#endif
