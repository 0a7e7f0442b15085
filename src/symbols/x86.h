/* Decodes x86-64 instructions, as far as is needed to follow a value through ordinary compiled
 * code: where control goes, and which operands go into which. */
#ifndef WHYWAIT_SYMBOLS_X86_H
#define WHYWAIT_SYMBOLS_X86_H

#include "symbols/binary.h"

/* Registers, in the processor's own numbering, and then its 16 vector registers. */
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, XMM0 = 16, REGISTER_COUNT = 32 };
enum { NO_REGISTER = -1 };

enum operand_kind { OPERAND_NONE, OPERAND_REGISTER, OPERAND_MEMORY, OPERAND_CONSTANT };

struct operand {
    enum operand_kind kind;
    int reg, index; /* of memory: its base and its index. Either may be NO_REGISTER */
    int64_t number; /* the constant, or the displacement; without a base, that is an address */
    bool is_subtracted;
};

enum action {
    ACTION_COMPUTE, /* `to`, if there is one, is made from the sources */
    ACTION_ADDRESS, /* `to` becomes the address of the source, or the sum that it spells */
    ACTION_DIVIDE,  /* or multiply: like ACTION_COMPUTE, with a second result in RDX */
    ACTION_PUSH,
    ACTION_POP,
    ACTION_LEAVE,
    ACTION_CALL, /* for these three, the source is the target */
    ACTION_JUMP,
    ACTION_BRANCH,
    ACTION_RETURN,
    ACTION_TRAP,
};

enum { MAX_SOURCES = 3 };

struct instruction {
    uint64_t next; /* the address after it */
    enum action action;
    struct operand to, sources[MAX_SOURCES];
    int source_count;
};

/* False if the binary is for another processor, has no code there, or the instruction is one that
 * has no row, such as those of x87 and AVX-512. */
bool x86_decode(const struct binary *b, uint64_t address, struct instruction *instruction);

/* A jump through a fixed pointer, as to a function of another library. */
static inline bool leaves_binary(const struct instruction *jump)
{
    const struct operand *target = &jump->sources[0];

    return target->kind == OPERAND_MEMORY && target->reg == NO_REGISTER &&
           target->index == NO_REGISTER;
}

#endif
