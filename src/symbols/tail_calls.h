/* Finds the frames that tail calls left out of a stack.
 *
 * An optimising compiler turns `void release(void *p) { cudaFree(p); }` into a jump. The stack
 * then shows main calling cudaFree, and main would get the blame. But DWARF describes each call and
 * each such jump, so the path from main through release to cudaFree can be found again. */
#ifndef WHYWAIT_SYMBOLS_TAIL_CALLS_H
#define WHYWAIT_SYMBOLS_TAIL_CALLS_H

#include "symbols/binary.h"

/* The longest chain that is followed. It covers a wrapper of a wrapper of a wrapper; each further
 * level multiplies the paths. */
enum { MAX_TAIL_CALLS = 3 };

struct tail_calls {
    uint32_t count;

    /* What each jump would have put on the stack, had it been a call. Innermost first. */
    uint64_t return_addresses[MAX_TAIL_CALLS];
};

/* The driver's frames have no names, so this callee stands for any of its entry points. */
#define ANY_DRIVER_CALL "cu*"

/* The tail calls between the call that returns to `return_address` and the function with the
 * symbol `callee`, which is next on the stack. There are none unless exactly one path leads
 * there. */
struct tail_calls find_tail_calls(struct binary *b, uint64_t return_address, const char *callee);

#endif
