/* How to get from a frame to its caller's, as the .eh_frame of a loaded module says. For x86-64,
 * and for the sampler's thread only. */
#ifndef WHYWAIT_INJECT_RECORD_FRAME_RULES_H
#define WHYWAIT_INJECT_RECORD_FRAME_RULES_H

#include <stdbool.h>
#include <stdint.h>

/* A frame's top is the stack pointer before the call. The return address lies right below it. */
enum top_rule {
    TOP_UNKNOWN,
    TOP_FROM_STACK_POINTER, /* that register plus `top_offset` */
    TOP_FROM_FRAME_POINTER,
    TOP_STORED, /* a realigned frame keeps it at the frame pointer plus `top_offset` */
};

/* Where the caller's frame pointer is. */
enum saved_rule {
    SAVED_NOT, /* it is still in its register */
    SAVED_FROM_TOP,
    SAVED_FROM_FRAME_POINTER,
    SAVED_UNKNOWN,
};

struct frame_rule {
    enum top_rule top;
    enum saved_rule saved;
    int64_t top_offset, saved_offset;
    bool is_outermost;

    /* With TOP_FROM_FRAME_POINTER, these help to find a frame pointer that is not known. */
    uint64_t pointer_set_at; /* the instruction after the one that set it */
    int64_t pushed_bytes;    /* from the top down to the last register that the function saved */
};

/* The rule at an instruction. Its `top` is unknown for code without tables, such as a JIT's. */
struct frame_rule frame_rule_at(uint64_t address);

/* Rules are cached by address, and another library may be loaded at the same one. */
void frame_rules_forget(void);

#endif
