/* Turns CUPTI's activity records into ours. */
#ifndef WHYWAIT_INJECT_RECORD_ACTIVITY_RECORDS_H
#define WHYWAIT_INJECT_RECORD_ACTIVITY_RECORDS_H

#include <stdint.h>

/* `activity` is a CUpti_Activity of any kind. Adding `offset_ns` to its times puts them on our
 * clock. */
void activity_record(const void *activity, int64_t offset_ns);

enum activity_state { ACTIVITY_NO_WORK, ACTIVITY_UNFINISHED, ACTIVITY_FINISHED };

enum activity_state activity_state(const void *activity);

/* Of the call that launched its work. 0 if it is no work. */
uint32_t activity_correlation(const void *activity);

#endif
