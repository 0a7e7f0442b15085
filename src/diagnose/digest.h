/* All that the page shows of one process, beside the report. Its size does not grow with the length
 * of the run. It owns what it holds, and those of a run's slices add up. */
#ifndef WHYWAIT_DIAGNOSE_DIGEST_H
#define WHYWAIT_DIAGNOSE_DIGEST_H

#include "diagnose/idle_flame.h"
#include "diagnose/periods.h"

struct digest {
    char *process;
    int32_t rank; /* or -1 */
    periods periods;
    struct idle_flame flame;
    chart_list clips;        /* see clips.h */
    uint32_t first_worst_id; /* of the findings that are worst in this process, or NONE */
};

typedef VEC(struct digest *) digest_list;

void digests_free(digest_list *digests);

/* Gives the clips' findings the ids of a job's ranked findings. Then it orders the digests: first
 * those in which a finding is worst, by that finding, and then the others by name. In each, the
 * clips that a reader is most likely to want come first. */
void digests_rank(digest_list *digests, const struct finding *findings, uint32_t count);

#endif
