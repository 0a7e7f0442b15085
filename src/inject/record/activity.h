/* What ran on the GPU, from CUPTI's activity buffers. */
#ifndef WHYWAIT_INJECT_RECORD_ACTIVITY_H
#define WHYWAIT_INJECT_RECORD_ACTIVITY_H

#include "inject/record/nvidia.h"

CUptiResult activity_start(void);
void activity_stop(void);

/* Switches the timing of all work but whole graphs off, or on again. Work that is under way keeps
 * its record. */
void activity_switch(bool is_on);

/* Whether kernels that are launched from now on leave records, unless all is switched off. Copies
 * and whole graphs always do. Returns false, and does nothing, during another switch. */
bool activity_time_kernels(bool is_on);

/* While CUPTI times copies or memsets, it slows each launch by 0.5 µs. This stops that, unless a
 * copy or a memset is between the next two. The first of them starts it again. */
void activity_rest_copies(void);
void activity_enter_copy(void);
void activity_leave_copy(void);
bool activity_copies_rest(void);

bool activity_is_short_of_buffers(void);

/* Collects the records of finished work. Returns whether CUPTI still has a buffer of ours, which it
 * keeps while any work in it is unfinished. */
bool activity_collect(void);

/* Collects everything. Work that is still running is lost, so this is a last resort. */
void activity_collect_all(void);

#endif
