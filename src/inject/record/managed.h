/* Notes that the program has a __managed__ variable, which no call of its would show. */
#ifndef WHYWAIT_INJECT_RECORD_MANAGED_H
#define WHYWAIT_INJECT_RECORD_MANAGED_H

#include <stddef.h>

/* Looks at a cubin that the driver has loaded. */
void managed_note_module(const void *image, size_t bytes);

#endif
