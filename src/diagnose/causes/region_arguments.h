/* GCC's OpenACC runtime sends the arguments of an async region up one by one, each scalar and each
 * field of an array's descriptor, and queues host functions to release them. For a short kernel
 * that takes many times as long as the kernel. Without async it needs neither. */
#ifndef WHYWAIT_DIAGNOSE_CAUSES_REGION_ARGUMENTS_H
#define WHYWAIT_DIAGNOSE_CAUSES_REGION_ARGUMENTS_H

#include "diagnose/causes/cause.h"

/* The driver cuts small allocations from a block, which it unmaps with the last of them. On an H100
 * a region's own allocation and free then take 70 µs in place of 5. */
#define KEEP_THE_BLOCK                                                                       \
    "keep one small array on the device with `enter data`, so that the driver need not map " \
    "memory for each region's arguments"

/* The details of such an occurrence of slow-copy. All regions of a process are one finding. */
struct region_arguments {
    uint64_t launches, uploads, host_functions;
    int64_t kernel_ns; /* of all the launches */
};

void detect_region_arguments(struct diagnosis *d);
void add_region_arguments(struct region_arguments *sum, const struct region_arguments *more);
void word_region_arguments(const struct region_arguments *found, const struct finding *f,
                           struct words *words);

#endif
