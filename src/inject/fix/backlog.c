/* A loop of seven kernels, cut into graphs of 64, would need seven of them, each starting at
 * another kernel. Cut into whole rounds that always start at the same kernel, it needs one. */
#include "inject/fix/backlog.h"

static bool fits_a_node(const struct command *command)
{
    const struct queued_launch *l = &command->launch;
    return command->kind == COMMAND_LAUNCH && !l->attribute_count && !l->is_packed;
}

unsigned backlog_nodes(struct command *const *commands, unsigned count)
{
    unsigned nodes = 0;

    while (nodes < count && nodes < LONGEST_GRAPH && fits_a_node(commands[nodes]))
        nodes++;
    return nodes;
}

/* 0 unless the launches go through the same round at least twice. */
static unsigned period_of(struct command *const *commands, unsigned count)
{
    for (unsigned period = 1; period <= count / 2; period++) {
        unsigned i = period;
        while (i < count && commands[i]->launch.signature == commands[i - period]->launch.signature)
            i++;
        if (i == count)
            return period;
    }
    return 0;
}

/* Any launch of a round would do as its start. The one with the least signature is always found. */
static bool starts_round(struct command *const *commands, unsigned period)
{
    for (unsigned i = 1; i < period; i++)
        if (commands[i]->launch.signature < commands[0]->launch.signature)
            return false;
    return true;
}

unsigned backlog_graph_length(struct command *const *commands, unsigned count, bool is_whole)
{
    if (count < LONGEST_GRAPH && is_whole)
        return count;
    if (count < USUAL_GRAPH)
        return 0;

    unsigned length = count < LONGEST_GRAPH ? USUAL_GRAPH : LONGEST_GRAPH;
    unsigned period = period_of(commands, length);
    if (!period)
        return length;
    return starts_round(commands, period) ? length - length % period : 0;
}
