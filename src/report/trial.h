/* The writers of `whywait try`. */
#ifndef WHYWAIT_REPORT_TRIAL_H
#define WHYWAIT_REPORT_TRIAL_H

#include <stdio.h>

#include "base/error.h"
#include "diagnose/fix_summary.h"

enum { MAX_RUNS = 100 };
enum manner { PLAIN, FIXED };

/* VARIES: the plain runs differ among themselves, so nothing follows from a difference. */
enum likeness { SAME, DIFFERENT, VARIES };

struct spread {
    int64_t least_ns, median_ns, most_ns;
};

struct verdict {
    int64_t runs; /* in each manner */
    int64_t walls_ns[FIXED + 1][MAX_RUNS];
    struct spread times[FIXED + 1];
    enum likeness status, output;
    int first_status;
    struct analysis *prediction; /* or NULL, and then the reason */
    struct error no_prediction;
    struct fixes *fixes; /* of the last run */
};

void print_trial(const struct verdict *v, FILE *out, bool all);
void write_trial(const struct verdict *v, FILE *out);

#endif
