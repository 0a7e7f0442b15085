/* Decides, for each call that failed, whether the program looked at that. */
#ifndef WHYWAIT_LOAD_WWT_CHECKS_H
#define WHYWAIT_LOAD_WWT_CHECKS_H

#include "load/wwt/calls.h"

/* Sets CALL_CHECKED or CALL_UNCHECKED where the evidence allows, and fills the trace's `uses`.
 * Call it after convert_calls(). */
void convert_uses(struct recording *r, const struct converted_ids *ids);

#endif
