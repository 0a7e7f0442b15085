/* Finds whywait's injected libraries, and puts them into the environment that a program inherits.
 */
#ifndef WHYWAIT_LAUNCH_INJECT_H
#define WHYWAIT_LAUNCH_INJECT_H

#include "base/error.h"

/* The allocated path of a library such as libwhywait-record.so, in a form that LD_PRELOAD can hold.
 * NULL on failure. */
char *inject_find(const char *name, struct error *err);

/* Puts a library first in LD_PRELOAD. */
void inject_preload(const char *library);

/* Has programs that start from now on recorded. `prefix` is the absolute start of the recordings'
 * paths. On failure the environment is unchanged. */
bool inject_recorder(const char *prefix, bool pinpoint, struct error *err);

#endif
