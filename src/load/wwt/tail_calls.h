/* Puts frames back that tail calls took off the stacks. */
#ifndef WHYWAIT_LOAD_WWT_TAIL_CALLS_H
#define WHYWAIT_LOAD_WWT_TAIL_CALLS_H

#include "load/wwt/recording.h"
#include "symbols/binary.h"

/* `binaries` is by module, with NULL for those that cannot be read. A stack that gains frames is
 * recorded again, under its old id. */
void restore_tail_calls(struct recording *r, struct binary *const *binaries);

#endif
