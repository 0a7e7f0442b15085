/* The steps of a sum; see sum.h. */
#ifndef WHYWAIT_DIAGNOSE_STEP_SUMS_H
#define WHYWAIT_DIAGNOSE_STEP_SUMS_H

#include "diagnose/diagnosis.h"

/* What a sum needs of one piece's steps, beside their summary. */
struct piece_steps {
    times_ns bounds_ns; /* from the start of its own time */
    uint32_t warm_up;
    bool is_open;
    periods periods;
};

struct piece_steps piece_steps_of(const struct diagnosis *d);
void piece_steps_free(struct piece_steps *steps);

/* Starts out as zeros. */
struct step_sums {
    struct step_summary summary;
    int64_t total_ns;
    struct variance variance;
    struct length_class *lengths;
    periods periods;

    bool is_open;
    int64_t open_since_ns;
};

/* `start_ns` is when in the run the piece's own time begins. It takes from `summary` what it keeps,
 * and returns how many steps come before the piece. */
uint32_t step_sums_add(struct step_sums *sums, const struct piece_steps *steps,
                       struct step_summary *summary, int64_t start_ns);
/* Consumes the sums. */
struct step_summary step_sums_finish(struct step_sums *sums);

#endif
