/* The calling thread's Python frames, in a process that runs a CPython that we can read. */
#ifndef WHYWAIT_INJECT_RECORD_PYTHON_H
#define WHYWAIT_INJECT_RECORD_PYTHON_H

#include "inject/record/python_frames.h"

void python_start(void);

/* Stores the frames' ids, innermost first, and returns their number. It is safe in a signal
 * handler. */
size_t python_stack(uint64_t ids[MAX_PYTHON_FRAMES]);

/* Whether the calling thread has any. */
bool python_runs_here(void);

/* Whether the process has an interpreter whose frames we read. */
bool python_is_present(void);

/* Whether the address is in the interpreter's own code. */
bool python_owns(uint64_t address);

#endif
