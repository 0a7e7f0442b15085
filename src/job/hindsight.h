/* What the slices of a run have found that bears on the verdicts of the others. */
#ifndef WHYWAIT_JOB_HINDSIGHT_H
#define WHYWAIT_JOB_HINDSIGHT_H

#include "diagnose/analysis.h"
#include "diagnose/causes/compile.h"

/* Of one slice, or of all so far. All zero is none. */
struct hindsight {
    struct line_needs lines;
    struct host_lines host_lines;
    struct compiling compiling;
    uint32_t steps; /* that begin there */

    /* By the identities of findings: */
    struct map refuted;       /* a set */
    struct map overlooked_us; /* the time of their calls in slices where none of those waited */
    struct map waiting;       /* a set: some of their calls did */

    /* By the keys of site verdicts: the time in the slices that found it costly, and in the rest.
     */
    struct map costly_us, cheap_us;
};

struct hindsight hindsight_of(const struct diagnosis *d);
/* `next` is of the slice after those of `whole`. */
void hindsight_add(struct hindsight *whole, const struct hindsight *next);
void hindsight_free(struct hindsight *found);

/* Lends it to `run`, and returns whether that would change `a`, the sum of those slices. */
bool hindsight_revise(const struct hindsight *found, const struct analysis *a,
                      struct run_facts *run);

#endif
