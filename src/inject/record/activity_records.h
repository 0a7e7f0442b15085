/* Turns CUPTI's activity records into ours. */
#ifndef WHYWAIT_INJECT_RECORD_ACTIVITY_RECORDS_H
#define WHYWAIT_INJECT_RECORD_ACTIVITY_RECORDS_H

#include <stdbool.h>
#include <stdint.h>

/* `activity` is a CUpti_Activity of any kind. Adding `offset_ns` to its times puts them on our
 * clock. */
void activity_record(const void *activity, int64_t offset_ns);

/* Whether the record has its times, if it is one of work. */
bool activity_is_finished(const void *activity);

#endif
