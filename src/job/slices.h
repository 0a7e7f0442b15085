/* Diagnoses the slices of a long recording side by side, and sums them up. */
#ifndef WHYWAIT_JOB_SLICES_H
#define WHYWAIT_JOB_SLICES_H

#include "job/stored.h"
#include "load/slices.h"

/* The result does not depend on the number of workers. */
struct process_summary analyse_slices(struct slices *all, const struct diagnose_options *options,
                                      uint32_t workers);

#endif
