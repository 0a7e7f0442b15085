/* The line of an instruction, from its code object's table of lines. */
#ifndef WHYWAIT_INJECT_RECORD_PYTHON_LINES_H
#define WHYWAIT_INJECT_RECORD_PYTHON_LINES_H

#include "inject/record/peek.h"
#include "inject/record/python_layout.h"

/* `table` is a bytes object, and `offset` is in bytes of bytecode. 0 if it has no line. */
uint32_t python_line(memory_reader *read, const struct python_layout *layout, uint64_t table,
                     int32_t first_line, int64_t offset);

#endif
