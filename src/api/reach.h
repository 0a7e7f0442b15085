/* The rules on what a GPU's work can reach of the host's memory. The account of a trace and --fix
 * both follow them. docs/internals/memory.md gives the argument. */
#ifndef WHYWAIT_API_REACH_H
#define WHYWAIT_API_REACH_H

#include "api/calls.h"
#include "base/macros.h"

/* Whether kernels and the host both use memory of this kind in place. */
static inline bool memory_is_shared_with_host(enum memory memory)
{
    return memory == MEMORY_PINNED || memory == MEMORY_MANAGED;
}

/* A shorter copy brings no address along. */
static inline bool bytes_can_hold_address(uint64_t bytes)
{
    return bytes >= sizeof(uint64_t);
}

/* Whether a copy or a memset may still touch memory of the host's once its call has returned.
 * `memory` is that of one of its sides. */
bool transfer_outlives_call(const struct api *api, enum memory memory, bool reaches_pageable);

/* Whether the call may give work an address in a form that is not read: in a 2D, 3D or batched
 * copy, a texture or the node of a graph, or as the place or the value of a stream's write. */
bool call_hides_addresses(const struct api *api);

/* Reading the program's bytes may take this long at once, and this part of the run, for each of its
 * purposes. A core reads at least so many bytes in a nanosecond. */
#define READING_ALLOWANCE_NS (10 * MS)
enum { RUN_NS_PER_READING_NS = 100, READ_BYTES_PER_NS = 2 };

static inline bool reading_is_affordable(uint64_t bytes, int64_t spent_ns, int64_t run_ns)
{
    int64_t budget_ns = READING_ALLOWANCE_NS + run_ns / RUN_NS_PER_READING_NS;

    return spent_ns + (int64_t)(bytes / READ_BYTES_PER_NS) <= budget_ns;
}

#endif
