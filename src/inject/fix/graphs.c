/* A graph takes only what is in the queue already. So a program that launches no faster than the
 * driver submits never gets this far. */
#include "inject/fix/graphs.h"

#include "base/hash.h"
#include "base/macros.h"
#include "inject/fix/backlog.h"
#include "inject/fix/cache_lines.h"
#include "inject/fix/clock.h"
#include "inject/fix/queue_driver.h"
#include "inject/fix/settings.h"
#include "inject/fix/stats.h"

enum { MAX_GRAPHS = 64, RECURRENCE_SLOTS = 4096 };

/* Building is paid for in nodes, out of an allowance. Building a node can take as long as launching
 * some ten through a graph saves, and a short graph as long as one of 16. Launches that miss the
 * cache earn a little too, or a loop that comes late in a program could never start. */
enum {
    FIRST_ALLOWANCE = 1024,
    MAX_ALLOWANCE = 4096,
    MIN_COST = 16,
    HITS_PER_NODE = 16,
    MISSES_PER_NODE = 256,
};

/* A graph is built once doing without it has cost about as much as building it would: after 8
 * recurrences if its launches went out one by one, and after 64 if shorter graphs took them. */
enum { REGRET_TO_BUILD = 64, REGRET_WITHOUT_GRAPH = 8, REGRET_WITH_SHORTER = 1 };

/* On an H100: the least that the GPU takes for a node, and the most that the driver takes to set
 * one and to launch a graph. */
enum { RUNNING_NODE_NS = 800, SETTING_NODE_NS = 400, LAUNCHING_GRAPH_NS = 10000 };

struct graph {
    uint64_t key;
    unsigned length; /* 0 in an unused entry */
    uint64_t last_use;
    CUgraph graph;
    CUgraphExec executable; /* NULL if the driver has refused this one */
    char *settings;         /* what each node was last given: its grid, then its arguments */
    CUgraphNode nodes[LONGEST_GRAPH];
};

static struct graph graphs[MAX_GRAPHS];
static struct recurrence {
    uint64_t key;
    unsigned regret;
} recurrences[RECURRENCE_SLOTS]; /* of sequences that have no graph, direct-mapped */

static struct {
    OWN_LINES uint64_t uses;
    unsigned allowance;
    unsigned hits, misses;

    /* The graphs that were last launched cannot all have run before this time. */
    CUstream busy_stream;
    int64_t busy_until_ns;
} ledger = {.allowance = FIRST_ALLOWANCE};

static void earn(unsigned nodes)
{
    if (ledger.allowance < MAX_ALLOWANCE)
        ledger.allowance += nodes;
}

static CUDA_KERNEL_NODE_PARAMS node_of(struct command *command, void **parameters)
{
    const struct queued_launch *l = &command->launch;

    return (CUDA_KERNEL_NODE_PARAMS){
        .func = l->function,
        .gridDimX = l->grid[0],
        .gridDimY = l->grid[1],
        .gridDimZ = l->grid[2],
        .blockDimX = l->block[0],
        .blockDimY = l->block[1],
        .blockDimZ = l->block[2],
        .sharedMemBytes = l->shared_bytes,
        .kernelParams = launch_parameters(command, parameters),
    };
}

/* The driver lets a graph that is still running finish. */
static void destroy(struct graph *graph)
{
    if (graph->executable)
        queue_driver.GraphExecDestroy(graph->executable);
    if (graph->graph)
        queue_driver.GraphDestroy(graph->graph);

    free(graph->settings);
    graph->settings = NULL;
    graph->executable = NULL;
    graph->graph = NULL;
}

static size_t setting_bytes(const struct command *command)
{
    return sizeof command->launch.grid + command->launch.argument_bytes;
}

/* Returns whether the setting has changed. */
static bool update_setting(char *setting, const struct command *command)
{
    const struct queued_launch *l = &command->launch;
    char *arguments = setting + sizeof l->grid;

    if (memcmp(setting, l->grid, sizeof l->grid) == 0 &&
        memcmp(arguments, command->data, l->argument_bytes) == 0)
        return false;

    memcpy(setting, l->grid, sizeof l->grid);
    memcpy(arguments, command->data, l->argument_bytes);
    return true;
}

static bool build(struct graph *graph, struct command *const *commands, unsigned length)
{
    size_t bytes = setting_bytes(commands[0]);
    for (unsigned i = 1; i < length; i++)
        bytes += setting_bytes(commands[i]);

    graph->settings = calloc(1, bytes);
    if (!graph->settings || queue_driver.GraphCreate(&graph->graph, 0) != CUDA_SUCCESS)
        return false;

    /* The first launch must find nothing to set. With driver 580, a graph whose nodes were set
     * before it first ran takes 0.17 µs longer for each node, ever after. */
    char *setting = graph->settings;
    for (unsigned i = 0; i < length; i++) {
        update_setting(setting, commands[i]);
        setting += setting_bytes(commands[i]);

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

static unsigned cost_of(unsigned length)
{
    return length > MIN_COST ? length : MIN_COST;
}

/* It takes the place of the one that has gone unused for longest. */
static struct graph *add(uint64_t key, struct command *const *commands, unsigned length)
{
    struct graph *oldest = graphs;
    for (struct graph *graph = graphs; graph < graphs + MAX_GRAPHS; graph++)
        if (graph->last_use < oldest->last_use)
            oldest = graph;
    destroy(oldest);

    oldest->key = key;
    oldest->length = length;
    if (build(oldest, commands, length))
        stats_add(&fix_stats()->queue.graphs_built, 1);
    else
        destroy(oldest);

    ledger.allowance -= cost_of(length);
    return oldest;
}

static bool is_worth_building(uint64_t key, unsigned length, unsigned regret)
{
    struct recurrence *recurrence = &recurrences[key % RECURRENCE_SLOTS];

    if (recurrence->key != key)
        *recurrence = (struct recurrence){.key = key};
    if (recurrence->regret < REGRET_TO_BUILD)
        recurrence->regret += regret;
    if (recurrence->regret < REGRET_TO_BUILD || ledger.allowance < cost_of(length))
        return false;

    recurrence->regret = 0;
    return true;
}

/* The launches of one graph run in turn even across streams, so each stream has graphs of its own.
 * keys[n] stands for the first n launches. */
static void find_keys(struct command *const *commands, unsigned count, uint64_t *keys)
{
    keys[0] = (uintptr_t)commands[0]->stream;

    for (unsigned i = 0; i < count; i++)
        keys[i + 1] = hash_word(keys[i], commands[i]->launch.signature);
}

/* A graph must be so many times as long as one that fits already, or it saves too little more. */
enum { MIN_GROWTH = 2 };

/* The longest graph that the launches start with, or NULL. */
static struct graph *find_or_add(struct command *const *commands, unsigned count, bool is_whole)
{
    uint64_t keys[LONGEST_GRAPH + 1];
    find_keys(commands, count, keys);

    struct graph *best = NULL;
    for (struct graph *graph = graphs; graph < graphs + MAX_GRAPHS; graph++)
        if (graph->length && graph->length <= count && graph->key == keys[graph->length] &&
            (!best || graph->length > best->length))
            best = graph;

    unsigned length = backlog_graph_length(commands, count, is_whole);
    if (!length || (best && length < MIN_GROWTH * best->length))
        return best;
    if (!is_worth_building(keys[length], length, best ? REGRET_WITH_SHORTER : REGRET_WITHOUT_GRAPH))
        return best;
    return add(keys[length], commands, length);
}

/* Setting a node does not touch the launches of the graph that are under way. */
static bool launch(const struct graph *graph, struct command *const *commands)
{
    char *setting = graph->settings;

    for (unsigned i = 0; i < graph->length && rule_is_on("node-arguments"); i++) {
        bool has_changed = update_setting(setting, commands[i]);
        setting += setting_bytes(commands[i]);
        if (!has_changed)
            continue;

        void *parameters[MAX_PARAMETERS];
        CUDA_KERNEL_NODE_PARAMS node = node_of(commands[i], parameters);
        if (queue_driver.GraphExecKernelNodeSetParams_v2(graph->executable, graph->nodes[i],
                                                         &node) != CUDA_SUCCESS)
            return false;
    }

    return queue_driver.GraphLaunch(graph->executable, commands[0]->stream) == CUDA_SUCCESS;
}

static void note_launched(unsigned length, CUstream stream)
{
    ledger.hits += length;
    earn(ledger.hits / HITS_PER_NODE);
    ledger.hits %= HITS_PER_NODE;
    stats_add(&fix_stats()->queue.graphed_launches, length);

    int64_t now_ns = unhooked_now_ns();
    if (stream != ledger.busy_stream || ledger.busy_until_ns < now_ns)
        ledger.busy_until_ns = now_ns;
    ledger.busy_stream = stream;
    ledger.busy_until_ns += (int64_t)length * RUNNING_NODE_NS;
}

bool graphs_can_wait(struct command *const *commands, unsigned count)
{
    if (count >= LONGEST_GRAPH || commands[0]->stream != ledger.busy_stream ||
        backlog_nodes(commands, count) < count)
        return false;
    return unhooked_now_ns() + (int64_t)count * SETTING_NODE_NS + LAUNCHING_GRAPH_NS <
           ledger.busy_until_ns;
}

unsigned graphs_submit(struct command *const *commands, unsigned count, bool is_whole)
{
    unsigned nodes = backlog_nodes(commands, count);
    struct graph *graph = NULL;

    if (nodes >= SHORTEST_GRAPH)
        graph = find_or_add(commands, nodes, is_whole || nodes < count);
    if (graph) {
        graph->last_use = ++ledger.uses;
        if (graph->executable && launch(graph, commands)) {
            note_launched(graph->length, commands[0]->stream);
            return graph->length;
        }
        destroy(graph);
    }

    if (++ledger.misses % MISSES_PER_NODE == 0)
        earn(1);
    return 0;
}

void graphs_forget(void)
{
    for (struct graph *graph = graphs; graph < graphs + MAX_GRAPHS; graph++) {
        destroy(graph);
        graph->length = 0;
        graph->last_use = 0;
    }
}
