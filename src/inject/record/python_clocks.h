/* Tells a script's clock reads from those that the interpreter makes for itself: for the GIL, a
 * lock or a sleep. */
#ifndef WHYWAIT_INJECT_RECORD_PYTHON_CLOCKS_H
#define WHYWAIT_INJECT_RECORD_PYTHON_CLOCKS_H

#include <stdbool.h>
#include <stdint.h>

/* After python_start(). */
void python_clocks_start(void);

/* Whether the interpreter made a read that returns to `caller`, and its reason can be told. */
bool python_clocks_cover(uint64_t caller);

/* Whether this thread is in one of the clocks of the module `time`, under whatever name. */
bool python_clocks_is_in_one(void);

#endif
