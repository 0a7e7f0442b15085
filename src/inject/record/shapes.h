/* A shape is a kernel with the grid, block and resources of a launch. Each distinct one is recorded
 * once, and used by id. */
#ifndef WHYWAIT_INJECT_RECORD_SHAPES_H
#define WHYWAIT_INJECT_RECORD_SHAPES_H

#include "inject/record/nvidia.h"
#include "inject/record/statements.h"
#include "wire/trace_format.h"

/* A launch, as its arguments describe it. */
struct launch {
    CUfunction function;
    struct shape_record shape; /* without its id and name */
    struct launch_memo *memo;
};

uint32_t shape_of_launch(const struct launch *launch, const char *kernel);

/* For a launch that the driver refused. It asks the driver for the kernel's limits and adds them,
 * so that the report can say which one was broken. */
uint32_t shape_of_refused_launch(struct launch *launch, const char *kernel);

/* For a kernel that has run. `shape` has all but its id. */
uint32_t shape_of_kernel(const struct shape_record *shape);

#endif
