/* Applies the rules of api/ to recorded calls, which may lack the arguments that the rules need. */
#include "model/wait_rules.h"

#include <stdlib.h>

#include "model/clocks.h"

/* A shorter kernel can end inside its launch by chance, when the launch is a little slow. */
#define SIGNIFICANT_KERNEL_NS (50 * US)

enum {
    /* One or two such kernels can lie inside their launches because code was loaded for them. */
    MIN_SIGNIFICANT_KERNELS = 3,
    /* Nearly all must, with a few left for errors of the clocks. */
    MIN_PERCENT_INSIDE_LAUNCH = 95,
};

/* A loop that gave up while the GPU was busy did not wait for anything. */
static bool polled_until_ready(const struct call *call)
{
    return call->flags & CALL_POLLED && (!call->result || call->flags & CALL_UNFINISHED);
}

static enum wait_scope scope_of_polling_loop(const struct trace *t, const struct call *call)
{
    if (call->flags & CALL_POLLED_MANY)
        return WAIT_DEVICE;
    if (call_kind(t, call) == API_QUERY_EVENT)
        return WAIT_EVENT;
    return WAIT_STREAM;
}

static enum wait_scope scope_by_table(const struct model *m, const struct call *call)
{
    /* A refused call returns at once. One that reports a kernel's fault has waited for it. */
    bool was_refused = call->result && !api_is_fault(call->result);
    if (was_refused || call->flags & (CALL_CAPTURED | CALL_UNSEEN))
        return WAIT_NOTHING;

    struct api_use use = {
        .direction = call->direction,
        .memory = call->memory,
        .bytes = call_bytes(m->trace, call),
        .frees_nothing = call->flags & CALL_POOLED,
    };
    return api_waits_for(call_api(m->trace, call), &use, (uint64_t)m->profile.staging_bytes);
}

enum wait_scope scope_by_rule(const struct model *m, const struct call *call)
{
    const struct trace *t = m->trace;
    enum wait_scope scope;

    if (polled_until_ready(call))
        scope = scope_of_polling_loop(t, call);
    else
        scope = scope_by_table(m, call);

    bool lacks_stream = scope == WAIT_STREAM && call->stream == NONE;
    bool lacks_event = scope == WAIT_EVENT && !call_object(t, call);
    if (!lacks_stream && !lacks_event)
        return scope;

    /* The trace does not say what it waited for. An explicit wait is linked to every stream, and
     * the graph then keeps only the work that had ended when the call returned. */
    if (api_is_explicit_wait(call_kind(t, call)))
        return WAIT_DEVICE;
    return WAIT_NOTHING;
}

static bool ran_inside_its_call(const struct model *m, const struct op *op)
{
    int64_t start_ns = call_start_ns(m, op->call);
    int64_t end_ns = m->trace->calls.at[op->call].end_ns;

    return op->start_ns >= start_ns && op->end_ns <= end_ns + clock_slack_ns(end_ns - start_ns);
}

/* A debugger or a profiler makes launches block without the variable, and some traces do not show
 * the environment. */
static bool kernels_run_inside_launches(const struct model *m)
{
    const struct trace *t = m->trace;
    uint64_t significant = 0;
    uint64_t inside = 0;

    for (uint32_t i = 0; i < t->ops.count; i++) {
        const struct op *op = &t->ops.at[i];

        if (op->end_ns - op->start_ns <= SIGNIFICANT_KERNEL_NS ||
            call_kind(t, &t->calls.at[op->call]) != API_LAUNCH)
            continue;

        significant++;
        if (ran_inside_its_call(m, op))
            inside++;
    }

    return significant >= MIN_SIGNIFICANT_KERNELS &&
           inside * 100 >= significant * MIN_PERCENT_INSIDE_LAUNCH;
}

bool setting_blocks_launches(const struct trace *t)
{
    const char *setting = trace_setting(t, "CUDA_LAUNCH_BLOCKING");

    return setting && strtol(setting, NULL, 10) == 1;
}

bool all_launches_block(const struct model *m)
{
    return setting_blocks_launches(m->trace) || m->trace->pinpointed ||
           kernels_run_inside_launches(m);
}
