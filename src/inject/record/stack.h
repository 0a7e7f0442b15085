/* Call stacks, as addresses and Python frames. Each distinct one is recorded once. */
#ifndef WHYWAIT_INJECT_RECORD_STACK_H
#define WHYWAIT_INJECT_RECORD_STACK_H

#include <stddef.h>
#include <stdint.h>

void stack_start(void);

/* The id of the calling thread's stack. `callee` is any number for what is being called, such as a
 * kernel's handle. It never changes the answer, and helps to find that sooner. */
uint32_t stack_of_call(uint64_t callee);

static inline uint32_t stack_here(void)
{
    return stack_of_call(0);
}

/* The id of a stack that the sampler has taken, or 0. For the sampler's thread only. */
uint32_t stack_of_sample(const uint64_t *addresses, size_t address_count,
                         const uint64_t *python_ids, size_t python_frames);

/* The id of a stack of which only one return address is known. */
uint32_t stack_of_caller(void *address);

#endif
