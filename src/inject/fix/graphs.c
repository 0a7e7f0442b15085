/* Nothing here waits for more launches to come: a graph takes only what is in the queue already. So
 * a program that launches no faster than the driver submits never gets this far. */
#include "inject/fix/graphs.h"

#include <stdatomic.h>

#include "base/hash.h"
#include "base/macros.h"
#include "inject/fix/clock.h"
#include "inject/fix/queue_driver.h"
#include "inject/fix/settings.h"
#include "inject/fix/stats.h"

/* Longest first. The GPU pauses between two graphs, so the long one is for a deep backlog. */
static const unsigned lengths[] = {LONGEST_GRAPH, 16};

enum { MAX_GRAPHS = 64, SIGHTING_SLOTS = 4096 };

/* Building is paid for in nodes, out of an allowance. Building a node takes as long as launching
 * some ten through a graph saves. Launches that miss the cache earn a little too, or a loop that
 * comes late in a program could never start. */
enum {
    FIRST_ALLOWANCE = 1024,
    MAX_ALLOWANCE = 4096,
    HITS_PER_NODE = 16,
    MISSES_PER_NODE = 256,
};

struct graph {
    uint64_t key; /* 0 in an unused entry */
    uint64_t last_use;
    CUgraph graph;
    CUgraphExec executable; /* NULL if the driver has refused this one */
    CUgraphNode nodes[LONGEST_GRAPH];
};

static struct graph graphs[MAX_GRAPHS];
static uint64_t sightings[SIGHTING_SLOTS]; /* keys that were missed, direct-mapped */
static uint64_t uses;
static unsigned allowance = FIRST_ALLOWANCE;
static unsigned misses;
static _Atomic int64_t building_ns;

int64_t graphs_building_ns(void)
{
    return building_ns;
}

static void earn(unsigned nodes)
{
    if (allowance < MAX_ALLOWANCE)
        allowance += nodes;
}

static CUDA_KERNEL_NODE_PARAMS node_of(struct command *command, void **parameters)
{
    const struct queued_launch *l = &command->launch;

    launch_parameters(command, parameters);
    return (CUDA_KERNEL_NODE_PARAMS){
        .func = l->function,
        .gridDimX = l->grid[0],
        .gridDimY = l->grid[1],
        .gridDimZ = l->grid[2],
        .blockDimX = l->block[0],
        .blockDimY = l->block[1],
        .blockDimZ = l->block[2],
        .sharedMemBytes = l->shared_bytes,
        .kernelParams = l->parameter_count ? parameters : NULL,
    };
}

/* The driver lets a graph that is still running finish. */
static void destroy(struct graph *graph)
{
    if (graph->executable)
        queue_driver.GraphExecDestroy(graph->executable);
    if (graph->graph)
        queue_driver.GraphDestroy(graph->graph);

    graph->executable = NULL;
    graph->graph = NULL;
}

static bool build(struct graph *graph, struct command *const *commands, unsigned length)
{
    if (queue_driver.GraphCreate(&graph->graph, 0) != CUDA_SUCCESS)
        return false;

    for (unsigned i = 0; i < length; i++) {
        void *parameters[MAX_PARAMETERS];
        CUDA_KERNEL_NODE_PARAMS node = node_of(commands[i], parameters);
        const CUgraphNode *previous = i > 0 ? &graph->nodes[i - 1] : NULL;

        if (queue_driver.GraphAddKernelNode_v2(&graph->nodes[i], graph->graph, previous, i > 0,
                                               &node) != CUDA_SUCCESS)
            return false;
    }

    return queue_driver.GraphInstantiateWithFlags(&graph->executable, graph->graph, 0) ==
           CUDA_SUCCESS;
}

/* It takes the place of the one that has gone unused for longest. */
static struct graph *add(uint64_t key, struct command *const *commands, unsigned length)
{
    int64_t start_ns = unhooked_now_ns();

    struct graph *oldest = graphs;
    for (struct graph *graph = graphs; graph < graphs + MAX_GRAPHS; graph++)
        if (graph->last_use < oldest->last_use)
            oldest = graph;
    destroy(oldest);

    oldest->key = key;
    if (build(oldest, commands, length))
        stats_add(&fix_stats()->queue.graphs_built, 1);
    else
        destroy(oldest);

    allowance -= length;
    building_ns += unhooked_now_ns() - start_ns;
    return oldest;
}

/* NULL if the sequence is new, or building it cannot be afforded. */
static struct graph *find_or_add(uint64_t key, struct command *const *commands, unsigned length)
{
    for (struct graph *graph = graphs; graph < graphs + MAX_GRAPHS; graph++)
        if (graph->key == key)
            return graph;

    uint64_t *sighting = &sightings[key % SIGHTING_SLOTS];
    bool was_seen = *sighting == key;
    *sighting = key;

    if (!was_seen || allowance < length)
        return NULL;
    return add(key, commands, length);
}

/* Setting a node does not touch the launches of the graph that are under way. */
static bool launch(const struct graph *graph, struct command *const *commands, unsigned length)
{
    for (unsigned i = 0; i < length && rule_is_on("node-arguments"); i++) {
        void *parameters[MAX_PARAMETERS];
        CUDA_KERNEL_NODE_PARAMS node = node_of(commands[i], parameters);

        if (queue_driver.GraphExecKernelNodeSetParams_v2(graph->executable, graph->nodes[i],
                                                         &node) != CUDA_SUCCESS)
            return false;
    }

    return queue_driver.GraphLaunch(graph->executable, commands[0]->stream) == CUDA_SUCCESS;
}

static bool fits_a_node(const struct command *command)
{
    const struct queued_launch *l = &command->launch;
    return command->kind == COMMAND_LAUNCH && !l->attribute_count && !l->is_packed;
}

/* The launches of one graph run in turn even across streams, so each stream has graphs of its own.
 * Returns 0 if one of the commands cannot be a node. */
static uint64_t key_of(struct command *const *commands, unsigned length)
{
    uint64_t key = hash_word(length, (uintptr_t)commands[0]->stream);

    for (unsigned i = 0; i < length; i++) {
        if (!fits_a_node(commands[i]))
            return 0;
        key = hash_word(key, commands[i]->launch.signature);
    }
    return key;
}

static bool submit_as_graph(struct command *const *commands, unsigned length)
{
    uint64_t key = key_of(commands, length);
    struct graph *graph = key ? find_or_add(key, commands, length) : NULL;
    if (!graph)
        return false;

    graph->last_use = ++uses;
    if (graph->executable && launch(graph, commands, length))
        return true;

    destroy(graph);
    return false;
}

unsigned graphs_submit(struct command *const *commands, unsigned count)
{
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        if (count < lengths[i] || !submit_as_graph(commands, lengths[i]))
            continue;

        earn(lengths[i] / HITS_PER_NODE);
        stats_add(&fix_stats()->queue.graphed_launches, lengths[i]);
        return lengths[i];
    }

    if (++misses % MISSES_PER_NODE == 0)
        earn(1);
    return 0;
}

void graphs_forget(void)
{
    for (struct graph *graph = graphs; graph < graphs + MAX_GRAPHS; graph++) {
        destroy(graph);
        graph->key = 0;
        graph->last_use = 0;
    }
}
