/* Reads the program's code for what it does with failures and with clock reads. */
#ifndef WHYWAIT_LOAD_WWT_VALUE_USES_H
#define WHYWAIT_LOAD_WWT_VALUE_USES_H

#include "load/wwt/recording.h"
#include "symbols/binary.h"

/* Adds the answers as records. `binaries` is by module, with NULL for those that cannot be read.
 * The stacks must be as recorded, without restored tail calls. */
void find_value_uses(struct recording *r, struct binary *const *binaries);

#endif
