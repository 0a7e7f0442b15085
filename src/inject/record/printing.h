/* Collecting CUPTI's records makes the driver deliver what finished kernels have printed (driver
 * 580): sooner than the program would get it, or when it would get none. So nothing is collected
 * between the launch of a kernel that prints and a wait of the program's that covers it. */
#ifndef WHYWAIT_INJECT_RECORD_PRINTING_H
#define WHYWAIT_INJECT_RECORD_PRINTING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Records the kernels of a cubin that call printf. */
void printing_note_module(const void *image, size_t bytes);

bool printing_kernel_prints(const char *kernel);

/* For an executable graph that prints for certain, or that holds nodes which were not read. Those
 * are taken to print if any captured kernel did. */
void printing_note_graph(uint64_t graph, bool is_certain);

/* A kernel's name, or else the handle of an executable graph. */
struct launched {
    const char *kernel;
    uint64_t graph;
};

/* A kernel's code may be loaded only during its launch, so both ends of a launch count. */
void printing_before_launch(struct launched what, uint64_t stream);
void printing_after_launch(struct launched what, uint64_t stream);

/* For a launch that went into a graph, and so did not run. */
void printing_after_capture(const char *kernel);

/* `stream` is 0 for the whole device. */
void printing_after_wait(uint64_t stream);

bool printing_is_pending(void);

#endif
