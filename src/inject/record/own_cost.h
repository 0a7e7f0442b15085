/* Measures what recording adds to the program's calls, so that a report can take it out. All state
 * is per thread. */
#ifndef WHYWAIT_INJECT_RECORD_OWN_COST_H
#define WHYWAIT_INJECT_RECORD_OWN_COST_H

#include <stdbool.h>

#include "api/calls.h"
#include "wire/trace_format.h"

/* First thing on entry to a call. */
void own_cost_enter(void);

/* For a call whose times do not lie between its entry and its exit. */
void own_cost_skip_call(void);

/* For a call that cost its two callbacks, and left no record. */
void own_cost_note_unrecorded_call(void);

/* Last thing on leaving a call that was recorded. */
void own_cost_leave(const struct call_record *call, enum api_kind kind, bool was_counted);

#endif
