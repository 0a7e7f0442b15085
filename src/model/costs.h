/* How long things take in a scenario. The replay decides only when they happen. */
#ifndef WHYWAIT_MODEL_COSTS_H
#define WHYWAIT_MODEL_COSTS_H

#include "model/changes.h"
#include "model/model.h"
#include "model/scenario.h"

struct call_cost {
    int64_t pause_ns;   /* the host's time between its previous call and this one */
    int64_t own_ns;     /* the call's own work on the host */
    int64_t tail_ns;    /* from the end of what it waits for to its return */
    bool waits;         /* for what it waited for in the recording */
    bool waits_for_own; /* for the work that it submits */
};

/* `recorded_pause_ns` is what is left of the call's pause after its last segment. */
void cost_of_call(const struct model *m, const struct scenario *s, uint32_t index,
                  int64_t recorded_pause_ns, struct call_cost *cost);

/* The host's time on its way to a call. */
int64_t dispatch_ns(const struct model *m, const struct scenario *s, uint32_t call,
                    int64_t recorded_ns);
/* Any other time of the host's: a segment, or the time after its last call. */
int64_t host_time_ns(const struct scenario *s, int64_t recorded_ns);

/* What recording adds to a call with a stack, as measured by bench/overhead.py. It stands in where
 * a recording does not say. */
#define RECORDER_NS 1400

/* What the profiler adds to any such call, and to the way to it. */
static inline int64_t usual_profiler_cost_ns(const struct model *m, uint32_t call)
{
    const struct trace *t = m->trace;

    if (!t->calls.at[call].stack)
        return 0;
    if (t->calls.at[call].flags & CALL_COUNTED)
        return t->counting_ns;
    if (t->recording_ns || !t->own_format)
        return t->recording_ns;
    return RECORDER_NS;
}

/* The same, with the work that it has marked in the pause before this one. */
static inline int64_t profiler_cost_ns(const struct model *m, uint32_t call)
{
    return usual_profiler_cost_ns(m, call) + call_wait(m, call)->pause_tool_us * US;
}

/* Whether the trace shows any such cost, or any work of the profiler's inside a call. */
bool has_profiler_cost(const struct model *m);

/* A copy that no longer stages its data, or a graph, starts within the time of so many launches. */
enum { MAX_ASYNC_LATENCY_IN_LAUNCHES = 2 };

static inline int64_t max_async_latency_ns(const struct model *m)
{
    return MAX_ASYNC_LATENCY_IN_LAUNCHES * m->profile.launch_ns;
}

/* From the submission of work to its start on an idle GPU. */
int64_t latency_of(const struct model *m, const struct scenario *s, const struct node *node);

static inline int64_t delay_cut_ns(const struct scenario *s, const struct node *node)
{
    return edit_of(s, node->call) == EDIT_TAILORED ? change_of(s, node->call)->delay_cut_ns : 0;
}

/* From the end of the work before it to its start. A graph's kernels follow each other as closely
 * as their recorded lengths allow, which already hold the GPU's time to start one. */
static inline int64_t gap_of(const struct scenario *s, const struct node *node)
{
    if (edit_of(s, node->call) == EDIT_GRAPH)
        return 0;
    return max64(0, node_gap_ns(node) - delay_cut_ns(s, node));
}

/* A kernel that is launched and timed by itself shows a length that is so much more than what it
 * adds to a graph. Measured on an H100: a tiny one has 1.06 µs, and adds 0.90 to 0.92. */
enum { SPARED_IN_GRAPH_NS = 150 };
/* A longer kernel outlasts a launch, and so may have been queued. Of those it is not known. */
#define MAX_SPARED_KERNEL_NS (4 * US)

static inline int64_t length_in_graph_ns(const struct node *node)
{
    bool is_kernel = node->flags & NODE_TIMED && node->unit == UNIT_SMS;

    if (!is_kernel || node->work_ns > MAX_SPARED_KERNEL_NS)
        return node->work_ns;
    return max64(0, node->work_ns - SPARED_IN_GRAPH_NS);
}

/* From its start to its end, with its unit to itself. */
int64_t length_of(const struct model *m, const struct scenario *s, const struct node *node);

#endif
