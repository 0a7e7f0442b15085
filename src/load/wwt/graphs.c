/* To the model, the launch of a whole graph is one kernel, which is named after what the graph
 * holds, and says which of that matters to the host. */
#include "load/wwt/graphs.h"

#include <stdlib.h>

#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/kernel_name.h"

/* As many as fit in a line of a report. */
enum { NAMED_KERNELS = 2 };

/* CUPTI visits each node of a graph at each launch, even if it traces the graph as a whole. That
 * took 0.12 to 0.16 µs a kernel, and a few besides; an untraced launch takes about 2 µs in all. */
#define MAX_TRACING_NS_PER_KERNEL 200
#define MAX_TRACING_NS_PER_LAUNCH (3 * US)
#define PLAIN_LAUNCH_NS (3 * US)

static int compare_counts(const void *left, const void *right)
{
    const struct graph_kernel *a = left, *b = right;
    return compare64(b->count, a->count);
}

/* Such as "graph of 280 kernels: attend, add, ...", with the most frequent first. */
static uint32_t name_of_graph(struct recording *r, const struct raw_graph *graph)
{
    VEC(struct graph_kernel) kernels = {0};
    for (uint32_t i = 0; i < graph->distinct_kernels; i++)
        VEC_PUSH(&kernels, r->graph_kernels.at[graph->first_kernel + i]);
    VEC_SORT(&kernels, compare_counts);

    char *text = xasprintf(GRAPH_NAME_START "%u kernel%s", graph->head.kernels,
                           graph->head.kernels == 1 ? "" : "s");

    texts names = {0};
    for (uint32_t i = 0; i < kernels.count && names.count <= NAMED_KERNELS; i++)
        texts_add(&names, kernel_name(trace_text(r->trace, recording_name(r, kernels.at[i].name))));

    for (uint32_t i = 0; i < names.count; i++)
        append(&text, "%s %s", i ? "," : ":", i < NAMED_KERNELS ? names.at[i] : "...");

    uint32_t name = trace_name(r->trace, text);
    texts_free(&names);
    free(text);
    free(kernels.at);
    return name;
}

static bool has_printing_kernel(const struct recording *r, const struct raw_graph *graph)
{
    for (uint32_t i = 0; i < graph->distinct_kernels; i++) {
        uint32_t name = recording_name(r, r->graph_kernels.at[graph->first_kernel + i].name);

        if (map_get(&r->printing_kernels, name) != NONE)
            return true;
    }
    return false;
}

static uint32_t content_of(uint64_t holds)
{
    uint32_t content = GRAPH_IS_WHOLE;

    if (holds & GRAPH_RECORD_UPLOAD)
        content |= GRAPH_UPLOADS;
    if (holds & GRAPH_RECORD_DOWNLOAD)
        content |= GRAPH_DOWNLOADS;
    if (holds & GRAPH_RECORD_HOST_NODE)
        content |= GRAPH_CALLS_HOST;
    if (holds & GRAPH_RECORD_UNREAD)
        content |= GRAPH_HOLDS_UNKNOWN;
    return content;
}

/* An edit may have put any kernel in a node's place. */
static uint32_t kernel_of_graph(struct graph_tracker *g, struct recording *r, uint32_t index,
                                bool is_edited)
{
    uint64_t key = key_pair(index, is_edited);
    uint32_t known = map_get(&g->kernel_of_graph, key);
    if (known != NONE)
        return known;

    const struct raw_graph *graph = &r->graphs.at[index];
    struct kernel kernel = {
        .name = name_of_graph(r, graph),
        .prints = has_printing_kernel(r, graph),
        .graph_content = content_of(graph->head.holds),
        .graph_kernels = graph->head.kernels,
    };
    if (is_edited)
        kernel.graph_content |= GRAPH_HOLDS_UNKNOWN;

    uint32_t added = trace_kernel(r->trace, &kernel);
    map_set(&g->kernel_of_graph, key, added);
    return added;
}

static void track_launch(struct graph_tracker *g, struct recording *r, struct call *call,
                         uint64_t handle)
{
    uint32_t index = map_get(&g->graph_of_handle, handle);
    if (index == NONE)
        return;

    bool is_edited = map_get_or(&g->edited, handle, false);
    struct graph_launch launch = {
        .call = r->trace->calls.count, /* that the call is about to get */
        .kernel = kernel_of_graph(g, r, index, is_edited),
    };
    map_set(&g->launch_of, call->correlation, VEC_PUSH(&g->launches, launch));

    const struct graph_record *graph = &r->graphs.at[index].head;
    if (!(graph->holds & (GRAPH_RECORD_PAGEABLE_DOWNLOAD | GRAPH_RECORD_PAGEABLE_UPLOAD)))
        return;

    call->memory = MEMORY_PAGEABLE;
    call->direction = graph->holds & GRAPH_RECORD_PAGEABLE_DOWNLOAD ? COPY_D2H : COPY_H2D;
    trace_set_operands(r->trace, call,
                       (struct operands){.object = handle, .bytes = graph->pageable_bytes});
}

void graphs_track(struct graph_tracker *g, struct recording *r, struct call *call,
                  const struct call_record *record)
{
    const struct trace *t = r->trace;
    uint64_t handle = record->object;
    if (!handle || !r->graphs.count)
        return;

    if (call_kind(t, call) == API_GRAPH_LAUNCH) {
        track_launch(g, r, call, handle);
        return;
    }
    if (!starts_with(trace_text(t, t->call_names.at[call->name].name), "cuGraph"))
        return;

    bool is_edit = call_api(t, call)->safety == SAFETY_GRAPH_EDIT;
    map_set(&g->edited, handle, is_edit);
    if (!is_edit)
        map_set(&g->graph_of_handle, handle, map_get(&r->graph_of, record->source));
}

/* The visit lies inside the call, and before the graph's start. The times are a file's and may be
 * anything, so the difference is taken in floating point. */
static void mark_tracing(struct trace *t, const struct call *call, const struct op *op,
                         uint32_t kernels)
{
    double seen_ns = (double)min64(call->end_ns, op->start_ns) - (double)call->start_ns;
    int64_t ns = MAX_TRACING_NS_PER_LAUNCH + (int64_t)kernels * MAX_TRACING_NS_PER_KERNEL;

    if (seen_ns <= PLAIN_LAUNCH_NS)
        return;
    if (seen_ns - PLAIN_LAUNCH_NS < (double)ns)
        ns = (int64_t)seen_ns - PLAIN_LAUNCH_NS;

    struct mark tracing = {
        .start_ns = call->start_ns,
        .end_ns = call->start_ns + ns,
        .correlation = call->correlation,
        .thread = call->thread,
        .kind = MARK_TOOL,
    };
    VEC_PUSH(&t->marks, tracing);
}

void graphs_describe_run(struct graph_tracker *g, struct recording *r, struct op *op)
{
    struct trace *t = r->trace;
    uint32_t index = map_get(&g->launch_of, op->call);

    if (index != NONE) {
        const struct graph_launch *launch = &g->launches.at[index];
        uint32_t kernels = t->kernels.at[launch->kernel].graph_kernels;

        op->kernel = launch->kernel;
        t->kernel_records += kernels;
        mark_tracing(t, &t->calls.at[launch->call], op, kernels);
        return;
    }

    struct kernel unknown = {
        .name = trace_name(r->trace, GRAPH_NAME_START "unknown content"),
        .graph_content = GRAPH_IS_WHOLE | GRAPH_HOLDS_UNKNOWN,
    };
    op->kernel = trace_kernel(r->trace, &unknown);
}

void graphs_free(struct graph_tracker *g)
{
    map_free(&g->graph_of_handle);
    map_free(&g->edited);
    map_free(&g->kernel_of_graph);
    map_free(&g->launch_of);
    free(g->launches.at);
}
