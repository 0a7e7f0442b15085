/* A twin is a timed launch of the same kernel from the same stack. One with the same grid and block
 * is preferred, but a decoder's grids grow with each token. A window on a long run may have no twin
 * of a rare launch, and the kernel's first run in the process then stands in. */
#include "model/run_times.h"

#include <stdlib.h>
#include <string.h>

/* A longer run from before the trace comes from a damaged file. */
#define MAX_EARLIER_RUN_NS (3600 * SECOND)

struct twins {
    int64_t runs_ns[LATEST_RUNS]; /* a ring */
    int64_t median_ns;            /* 0 until it is asked for */
    uint64_t count;
    uint32_t kernel;
};

struct table {
    const struct trace *t;
    struct map index;
    VEC(struct twins) twins;
};

struct keys {
    uint64_t any_shape, same_shape;
};

static struct keys keys_of(const struct trace *t, uint32_t stack, uint32_t kernel_index)
{
    const struct kernel *kernel = &t->kernels.at[kernel_index];
    uint64_t any_shape = hash_word(key_pair(stack, kernel->name), 0);
    uint64_t same_shape = any_shape;

    for (int i = 0; i < 3; i++)
        same_shape = hash_word(same_shape, key_pair(kernel->grid[i], kernel->block[i]));
    return (struct keys){any_shape, same_shape};
}

static void add_twin(struct table *table, uint64_t key, uint32_t kernel, int64_t ns)
{
    uint32_t index = map_get(&table->index, key);

    if (index == NONE) {
        index = VEC_PUSH(&table->twins, (struct twins){0});
        map_set(&table->index, key, index);
    }

    struct twins *twins = &table->twins.at[index];

    twins->runs_ns[twins->count++ % LATEST_RUNS] = max64(1, ns);
    twins->median_ns = 0;
    twins->kernel = kernel;
}

static void add_run(struct table *table, struct timed_run run)
{
    struct keys keys = keys_of(table->t, run.stack, run.kernel);

    add_twin(table, keys.any_shape, run.kernel, run.ns);
    add_twin(table, keys.same_shape, run.kernel, run.ns);
}

/* First runs are kept as those of this stack. */
#define ANY_STACK NONE

static void learn_first_runs(struct table *table)
{
    for (uint32_t i = 0; i < table->t->kernels.count; i++) {
        int64_t ns = table->t->kernels.at[i].first_run_ns;

        if (ns > 0 && ns < MAX_EARLIER_RUN_NS)
            add_run(table, (struct timed_run){ANY_STACK, i, ns});
    }
}

static void learn_earlier_runs(struct table *table)
{
    const timed_runs *runs = &table->t->earlier_runs;

    for (uint32_t i = runs->count; i-- > 0;)
        if (runs->at[i].kernel != NONE && runs->at[i].ns < MAX_EARLIER_RUN_NS)
            add_run(table, runs->at[i]);
}

static void learn_from(struct table *table, uint32_t index)
{
    const struct trace *t = table->t;
    const struct call *call = &t->calls.at[index];

    if (call_ops(t, index) != 1)
        return;

    const struct op *op = &t->ops.at[call->first_op];

    if (op->kernel != NONE)
        add_run(table, (struct timed_run){call->stack, op->kernel, op->end_ns - op->start_ns});
}

static int64_t median_of(struct twins *twins)
{
    if (!twins->median_ns) {
        int64_t runs_ns[LATEST_RUNS];

        memcpy(runs_ns, twins->runs_ns, sizeof runs_ns);
        twins->median_ns = median_ns(runs_ns, (size_t)min64((int64_t)twins->count, LATEST_RUNS));
    }
    return twins->median_ns;
}

static struct expected_run look_up(struct table *table, uint32_t stack, uint32_t kernel)
{
    struct keys keys = keys_of(table->t, stack, kernel);

    uint32_t same = map_get(&table->index, keys.same_shape);
    if (same != NONE)
        return (struct expected_run){median_of(&table->twins.at[same]),
                                     table->twins.at[same].kernel};

    uint32_t any = map_get(&table->index, keys.any_shape);
    if (any != NONE)
        return (struct expected_run){median_of(&table->twins.at[any]), kernel};
    return (struct expected_run){0};
}

static struct expected_run expect(struct table *table, const struct call *call)
{
    struct expected_run run = look_up(table, call->stack, call->kernel);

    return run.ns ? run : look_up(table, ANY_STACK, call->kernel);
}

struct expected_run *expect_runs(const struct trace *t)
{
    struct expected_run *runs = xcalloc(t->calls.count, sizeof *runs);
    struct table table = {.t = t};

    learn_first_runs(&table);

    /* A trace that is a part of a run may begin with counted launches. They take the next twins. */
    for (uint32_t i = t->calls.count; i-- > 0;)
        learn_from(&table, i);
    learn_earlier_runs(&table);

    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];

        if (call_ops(t, i))
            learn_from(&table, i);
        else if (call->flags & CALL_COUNTED && call->kernel != NONE && table.twins.at)
            runs[i] = expect(&table, call);
    }

    map_free(&table.index);
    free(table.twins.at);
    return runs;
}
