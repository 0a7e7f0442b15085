/* Puts each idle moment of the GPU down to a cause, and makes findings of the host's segments. */
#ifndef WHYWAIT_DIAGNOSE_IDLING_H
#define WHYWAIT_DIAGNOSE_IDLING_H

#include "diagnose/diagnosis.h"

/* Idle time is summed by cause and line. Stack 0 stands for the whole process. The key is the same
 * in all slices and ranks. */
static inline uint64_t idling_key(const struct diagnosis *d, enum cause cause, uint32_t stack)
{
    return hash_word(site_of(&d->sites, stack)->user_key, cause);
}

/* Fills d->idle. The calls must have their groups by now. */
void tally_idle_time(struct diagnosis *d);

/* Hands the idle time of the whole run, outside collectives, to `sink`. `tally` is NULL for what is
 * unexplained. Of several GPUs, it takes the one that computes most. */
typedef void explained_sink(const struct idle_part *part, const struct idle_tally *tally,
                            void *closure);
void explain_idle_time(const struct diagnosis *d, explained_sink *sink, void *closure);
/* The same for any one GPU, within `time`. */
void explain_device_time(const struct diagnosis *d, uint32_t device, const spans *time,
                         explained_sink *sink, void *closure);

/* The idle time of one cause, at all sites and for the mean GPU. */
int64_t tallied_idle_ns(const struct diagnosis *d, enum cause cause);
/* Whether so much idling, or so much of the host's time, is worth a finding. */
bool is_notable(const struct diagnosis *d, int64_t ns);
bool is_notable_in(int64_t of_span_ns, int64_t ns);

/* The detector of a cause that has a kind of segment: groups those segments by the line that asked
 * for them, or with GROUP_WHOLE_PROCESS all together. Their fix removes them. */
void detect_segments(struct diagnosis *d, enum cause cause, enum grouping grouping);

#endif
