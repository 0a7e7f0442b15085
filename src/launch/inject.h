/* Finds whywait's injected libraries, and puts them into the environment that a program inherits.
 */
#ifndef WHYWAIT_LAUNCH_INJECT_H
#define WHYWAIT_LAUNCH_INJECT_H

#include "base/error.h"

/* The driver loads the library that the first names, and NVTX the one that the second does. */
#define ENV_CUDA_INJECTION "CUDA_INJECTION64_PATH"
#define ENV_NVTX_INJECTION "NVTX_INJECTION64_PATH"

/* The allocated path of a library such as libwhywait-record.so, in a form that LD_PRELOAD can hold.
 * NULL on failure. */
char *inject_find(const char *name, struct error *err);

/* Puts a library first in LD_PRELOAD. */
void inject_preload(const char *library);

/* The library of another profiler that the driver is set to load, or NULL. */
const char *inject_other_tool(void);

/* Has programs that start from now on recorded. `prefix` is the absolute start of the recordings'
 * paths. On failure the environment is unchanged. */
bool inject_recorder(const char *prefix, bool pinpoint, struct error *err);

#endif
