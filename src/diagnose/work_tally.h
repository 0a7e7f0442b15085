/* Sorts the GPU's time in a diagnosis by kernel and by line. */
#ifndef WHYWAIT_DIAGNOSE_WORK_TALLY_H
#define WHYWAIT_DIAGNOSE_WORK_TALLY_H

#include "diagnose/diagnosis.h"

/* Both are allocated, and have sums of the GPUs. See `work` and `launch_gaps` in struct budget. */
work_entries gather_work(const struct diagnosis *d);
work_entries gather_launch_gaps(const struct diagnosis *d);

#endif
