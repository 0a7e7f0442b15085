/* It goes back in time, until it has enough runs of each stack and shape. */
#include "load/wwt/timed_runs.h"

struct collector {
    timed_runs runs;
    struct map count_of; /* by stack and shape */
};

static void collect(struct collector *c, struct timed_run run)
{
    uint64_t key = key_pair(run.stack, run.kernel);
    uint32_t count = map_get_or(&c->count_of, key, 0);

    if (count < LATEST_RUNS) {
        map_set(&c->count_of, key, count + 1);
        VEC_PUSH(&c->runs, run);
    }
}

/* The index of each kernel's op, by its correlation. */
static struct map index_kernels(const struct trace *t)
{
    struct map index = {0};

    for (uint32_t i = 0; i < t->ops.count; i++) {
        const struct op *op = &t->ops.at[i];
        bool is_timed = op->start_ns > 0 && op->end_ns >= op->start_ns;

        if (op->kind == OP_KERNEL && op->kernel != SHAPE_OF_GRAPH_RUN && is_timed)
            map_set(&index, op->call, i);
    }
    return index;
}

timed_runs timed_runs_after(const timed_runs *before, const struct recording *r, struct extent time)
{
    struct collector c = {0};
    struct map op_of = index_kernels(r->trace);
    uint32_t first = VEC_BELOW(&r->calls, record.start_ns, time.start_ns);

    for (uint32_t i = VEC_BELOW(&r->calls, record.start_ns, time.end_ns); i-- > first;) {
        const struct call_record *call = &r->calls.at[i].record;
        uint32_t index = map_get(&op_of, call->correlation);
        if (index == NONE)
            continue;

        const struct op *op = &r->trace->ops.at[index];

        collect(&c, (struct timed_run){call->stack, op->kernel, op->end_ns - op->start_ns});
    }

    for (uint32_t i = 0; i < before->count; i++)
        collect(&c, before->at[i]);

    map_free(&op_of);
    map_free(&c.count_of);
    return c.runs;
}
