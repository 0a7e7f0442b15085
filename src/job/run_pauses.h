/* Finds what the host does in each kind of pause of a run, for the slices in which no sample falls
 * into one of that kind. */
#ifndef WHYWAIT_JOB_RUN_PAUSES_H
#define WHYWAIT_JOB_RUN_PAUSES_H

#include "diagnose/options.h"
#include "load/slices.h"

struct known_pauses find_run_pauses(struct slices *all, const struct diagnose_options *options,
                                    uint32_t workers);

#endif
