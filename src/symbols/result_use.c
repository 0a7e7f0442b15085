/* The result is in RAX. This follows every path from the call until that register is read or lost.
 */
#include "symbols/result_use.h"

#include <stdlib.h>

#include "base/map.h"
#include "symbols/x86.h"

/* RAX is the compiler's first choice for any scratch value, so it never lasts long unread. */
enum { MAX_INSTRUCTIONS = 256 };

static bool is_address_in_rax(const struct operand *operand)
{
    return operand->kind == OPERAND_MEMORY && (operand->reg == RAX || operand->index == RAX);
}

static bool is_rax(const struct operand *operand)
{
    return operand->kind == OPERAND_REGISTER && operand->reg == RAX;
}

static bool reads_rax(const struct instruction *instruction)
{
    for (int i = 0; i < instruction->source_count; i++)
        if (is_rax(&instruction->sources[i]) || is_address_in_rax(&instruction->sources[i]))
            return true;
    return is_address_in_rax(&instruction->to);
}

static bool loses_rax(const struct instruction *instruction)
{
    enum action action = instruction->action;

    return is_rax(&instruction->to) || action == ACTION_CALL || action == ACTION_TRAP ||
           (action == ACTION_JUMP && leaves_binary(instruction));
}

enum result_flow result_flow_at(const struct binary *b, uint64_t return_address)
{
    enum result_flow flow = FLOW_DROPPED;
    VEC(uint64_t) todo = {0};
    struct map seen = {0};

    VEC_PUSH(&todo, return_address);
    while (todo.count && (flow == FLOW_DROPPED || flow == FLOW_RETURNED)) {
        uint64_t address = todo.at[--todo.count];
        struct instruction instruction;

        if (map_get(&seen, address) != NONE)
            continue;
        map_set(&seen, address, true);

        if (seen.used > MAX_INSTRUCTIONS || !x86_decode(b, address, &instruction)) {
            flow = FLOW_UNKNOWN;
            break;
        }

        const struct operand *target = &instruction.sources[0];
        bool jumps = instruction.action == ACTION_JUMP || instruction.action == ACTION_BRANCH;

        if (reads_rax(&instruction))
            flow = FLOW_READ;
        else if (loses_rax(&instruction))
            continue;
        else if (instruction.action == ACTION_RETURN)
            flow = FLOW_RETURNED;
        else if (jumps && target->kind != OPERAND_CONSTANT)
            flow = FLOW_UNKNOWN;
        else if (jumps)
            VEC_PUSH(&todo, (uint64_t)target->number);

        if (instruction.action != ACTION_JUMP && instruction.action != ACTION_RETURN)
            VEC_PUSH(&todo, instruction.next);
    }

    free(todo.at);
    map_free(&seen);
    return flow;
}
