/* Call stacks, as addresses and Python frames. Each distinct one is recorded once. */
#ifndef WHYWAIT_INJECT_RECORD_STACK_H
#define WHYWAIT_INJECT_RECORD_STACK_H

#include <stdint.h>

void stack_start(void);

/* The id of the calling thread's stack. */
uint32_t stack_here(void);

/* The id of a stack of which only one return address is known. */
uint32_t stack_of_caller(void *address);

#endif
