/* Puts the frames that tail calls left out back on a recording's stacks. */
#ifndef WHYWAIT_LOAD_WWT_TAIL_CALLS_H
#define WHYWAIT_LOAD_WWT_TAIL_CALLS_H

#include "load/wwt/recording.h"
#include "symbols/binary.h"

/* `binaries` is by module, with NULL for those that cannot be read. A stack that gains frames is
 * added as a new record with the old id, which replaces the old one. */
void restore_tail_calls(struct recording *r, struct binary *const *binaries);

#endif
