/* Whether Python code throws away what the function that it is calling will return. That tells a
 * logger, log("text"), from a helper of a timer, start = now(). */
#ifndef WHYWAIT_INJECT_RECORD_PYTHON_RESULTS_H
#define WHYWAIT_INJECT_RECORD_PYTHON_RESULTS_H

#include "inject/record/python_layout.h"

/* `offset` and `instruction` are the frame's place in `code`. False if unknown. Only calls of
 * Python functions count.
 */
bool python_drops_result(const struct python_layout *layout, uint64_t code, int64_t offset,
                         uint64_t instruction);

#endif
