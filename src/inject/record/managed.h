/* Notes that the program has __device__ or __managed__ variables, which no call would show. */
#ifndef WHYWAIT_INJECT_RECORD_MANAGED_H
#define WHYWAIT_INJECT_RECORD_MANAGED_H

#include <stddef.h>

/* Looks at a cubin that the driver has loaded. */
void managed_note_module(const void *image, size_t bytes);

#endif
