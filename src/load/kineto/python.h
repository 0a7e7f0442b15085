/* Makes frames of the names that PyTorch gives to Python functions. */
#ifndef WHYWAIT_LOAD_KINETO_PYTHON_H
#define WHYWAIT_LOAD_KINETO_PYTHON_H

#include "trace/trace.h"

/* From "train.py(12): step" or "<built-in function run>". Any other text is the function's name. */
struct frame kineto_python_frame(struct trace *t, const char *text, size_t length);

/* What a thread does while this function is its innermost. The name has a NUL after it. */
enum host_state kineto_python_state(const char *name);

/* From an operator's "Call stack", such as "model.py(8): forward;train.py(31): <module>;", which
 * has the innermost frame first. Returns that frame, or 0. */
uint32_t kineto_python_stack(struct trace *t, const char *text, size_t length);

#endif
