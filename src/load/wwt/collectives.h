/* The records of collectives. They go straight into the trace, still with the file's ids. */
#ifndef WHYWAIT_LOAD_WWT_COLLECTIVES_H
#define WHYWAIT_LOAD_WWT_COLLECTIVES_H

#include "load/wwt/calls.h"

void recording_enter_collective(struct recording *r, uint16_t thread, unsigned flags,
                                const struct collective_record *record);
void recording_leave_collective(struct recording *r, uint16_t thread,
                                const struct collective_end_record *record);

void convert_collectives(struct recording *r, const struct converted_ids *ids);

#endif
