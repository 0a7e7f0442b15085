/* Gets between the program and the driver. */
#ifndef WHYWAIT_INJECT_FIX_HOOKS_H
#define WHYWAIT_INJECT_FIX_HOOKS_H

#include "inject/fix/fix.h"

/* libc's dlsym. */
void *find_symbol(void *library, const char *name);

handler on_get_proc_address;

#endif
