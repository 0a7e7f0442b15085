/* Waits for the GPU that lie in no CUDA call. One that fetches a value is a readback, and any other
 * is a sync. */

#include "diagnose/causes/cause.h"

/* Adds those of one of the two causes. The occurrences have no details. Their call is the launch,
 * and their stack the wait's. */
void detect_outside_waits(struct diagnosis *d, enum cause cause);
void gather_outside_wait(struct finding *f);
void word_outside_wait(struct words *words);
