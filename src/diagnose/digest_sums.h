/* Makes the digest of a trace, and adds up those of a run's pieces; see sum.h. */
#ifndef WHYWAIT_DIAGNOSE_DIGEST_SUMS_H
#define WHYWAIT_DIAGNOSE_DIGEST_SUMS_H

#include "diagnose/analysis.h"
#include "diagnose/diagnosis.h"

/* `a` is the ranked analysis of this one trace. */
struct digest *digest_new(const struct diagnosis *d, const struct analysis *a);

/* Adds the digest of a piece that follows so many steps, and empties `part`. Each list has one
 * digest, or none if no page is wanted. */
void digest_add(digest_list *whole, digest_list *part, uint32_t steps_before);
/* Gives the clips' findings the figures of the finished sum. */
void digest_finish(struct analysis *sum);

#endif
