/* What ran on the GPU, from CUPTI's activity buffers. */
#ifndef WHYWAIT_INJECT_RECORD_ACTIVITY_H
#define WHYWAIT_INJECT_RECORD_ACTIVITY_H

#include "inject/record/nvidia.h"

CUptiResult activity_start(void);
void activity_stop(void);
/* Collects the records of finished work, and says whether any work is left. */
bool activity_collect(void);
/* Collects everything. Work that is still running is lost, so this is for the very end. */
void activity_collect_all(void);

#endif
