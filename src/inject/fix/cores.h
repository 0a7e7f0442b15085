/* Whether a second thread would run beside the calling one, and not in its place. */
#ifndef WHYWAIT_INJECT_FIX_CORES_H
#define WHYWAIT_INJECT_FIX_CORES_H

#include <stdbool.h>

bool has_spare_core(void);

#endif
