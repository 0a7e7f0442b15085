/* Other processes of this host. */
#ifndef WHYWAIT_BASE_PROCESS_H
#define WHYWAIT_BASE_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

bool process_is_running(int64_t pid);

#endif
