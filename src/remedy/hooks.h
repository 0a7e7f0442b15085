/* Gets between the program and the driver. */
#ifndef WHYWAIT_REMEDY_HOOKS_H
#define WHYWAIT_REMEDY_HOOKS_H

#include "remedy/remedy.h"

/* libc's dlsym. */
void *find_symbol(void *library, const char *name);

handler on_get_proc_address;

#endif
