/* The calling thread's Python frames, in a process that runs CPython 3.10 to 3.13. */
#ifndef WHYWAIT_INJECT_RECORD_PYTHON_H
#define WHYWAIT_INJECT_RECORD_PYTHON_H

#include "inject/record/guest.h"

void python_start(void);
/* Stores the frames' ids, innermost first, and returns their number. */
size_t python_stack(uint64_t *ids, size_t most);
/* Whether the address is in the interpreter's own code. */
bool python_owns(uint64_t address);

#endif
