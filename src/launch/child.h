/* Runs the user's program as if whywait were not there. */
#ifndef WHYWAIT_LAUNCH_CHILD_H
#define WHYWAIT_LAUNCH_CHILD_H

#include "load/load.h"

/* It inherits whywait's environment. `timeout_s` is 0 for none. If it cannot be started, the
 * status in `end` is 126 or 127. */
bool child_run(char *const *argv, double timeout_s, struct run_end *end, struct error *err);

#endif
