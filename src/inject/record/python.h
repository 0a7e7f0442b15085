/* The calling thread's Python frames, in a process that runs a CPython that we can read. */
#ifndef WHYWAIT_INJECT_RECORD_PYTHON_H
#define WHYWAIT_INJECT_RECORD_PYTHON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void python_start(void);

/* Stores the frames' ids, innermost first, and returns their number. */
size_t python_stack(uint64_t *ids, size_t capacity);

/* Whether the address is in the interpreter's own code. */
bool python_owns(uint64_t address);

#endif
