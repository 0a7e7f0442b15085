/* Replaces the file's ids by the trace's indices, and works out what no single record says: which
 * edges make a range, which number a stream has, and how the program ended. */
#include "load/wwt/convert.h"

#include <stdlib.h>

#include "load/wwt/calls.h"
#include "load/wwt/checks.h"
#include "load/wwt/collectives.h"
#include "load/wwt/own_cost.h"
#include "load/wwt/samples.h"
#include "load/wwt/stacks.h"

/* The recorder is gone this soon after a real exit. If it lived longer, the record of an exit came
 * from an exec that failed. */
#define MAX_EXIT_NS (6 * SECOND)

/* One op is enough to learn a stream's number, and a map of all calls would be as large as the
 * trace. So a stream's first calls are tried, and a few later ones in case those lost their ops. */
enum { FIRST_SAMPLED_CALLS = 64, SAMPLING_PERIOD = 4096 };

static uint32_t convert_shape(struct recording *r, const struct shape_record *shape)
{
    uint32_t name = recording_name(r, shape->name);
    struct kernel kernel = {
        .local_total_bytes = shape->local_total_bytes,
        .name = name,
        .grid = {shape->grid[0], shape->grid[1], shape->grid[2]},
        .block = {shape->block[0], shape->block[1], shape->block[2]},
        .shared_bytes = shape->shared_bytes,
        .registers = shape->registers,
        .prints = map_get(&r->printing_kernels, name) != NONE,
        .max_threads = shape->max_threads,
        .max_shared_bytes = shape->max_shared_bytes,
        .first_run_ns = shape->first_run_ns,
    };

    return trace_kernel(r->trace, &kernel);
}

static struct converted_ids convert_definitions(struct recording *r)
{
    convert_stacks(r);

    struct converted_ids ids = {.frame_of_stack = r->frame_of_stack};
    for (uint32_t i = 0; i < r->shapes.count; i++) {
        const struct shape_record *shape = &r->shapes.at[i];
        map_set(&ids.kernel_of_shape, shape->id, convert_shape(r, shape));
    }
    return ids;
}

/* Format 1 has the interpreter's own reads of the clock too, and nothing that tells them apart. */
static void note_unmarked_reads(struct trace *t)
{
    for (uint32_t i = 0; i < t->reads.count; i++) {
        const struct clock_read *read = &t->reads.at[i];

        if (!read->is_scripts && t->frames.at[read->stack].kind == FRAME_PYTHON) {
            trace_notice(t, NOTICE_PLAIN,
                         "Python's timers are not judged, since this recording does not tell "
                         "them from the interpreter's own reads of the clock");
            return;
        }
    }
}

/* The GPU's records come late, so a window's file has some of work that was over before it. */
static void drop_work_before_window(struct recording *r)
{
    struct trace *t = r->trace;
    uint32_t kept = 0;

    for (uint32_t i = 0; i < t->ops.count; i++) {
        const struct op *op = &t->ops.at[i];

        if (op->end_ns >= r->window_start_ns)
            t->ops.at[kept++] = *op;
        else if (op->kind == OP_KERNEL && op->kernel != SHAPE_OF_GRAPH_RUN && t->kernel_records)
            t->kernel_records--;
    }
    t->ops.count = kept;
}

static void convert_events(struct recording *r)
{
    struct trace *t = r->trace;
    struct converted_ids ids = convert_definitions(r);

    convert_calls(r, &ids);
    convert_collectives(r, &ids);
    convert_uses(r, &ids);

    for (uint32_t i = 0; i < t->reads.count; i++) {
        struct clock_read *read = &t->reads.at[i];
        read->function = recording_name(r, read->function);
        read->stack = map_get_or(&ids.frame_of_stack, read->stack, 0);
    }
    note_unmarked_reads(t);

    for (uint32_t i = 0; i < t->samples.count; i++)
        t->samples.at[i].stack = map_get_or(&ids.frame_of_stack, t->samples.at[i].stack, 0);

    for (uint32_t i = 0; i < t->earlier_runs.count; i++) {
        struct timed_run *run = &t->earlier_runs.at[i];

        run->stack = map_get_or(&ids.frame_of_stack, run->stack, 0);
        run->kernel = map_get(&ids.kernel_of_shape, run->kernel);
    }

    map_free(&ids.kernel_of_shape);
}

/* Edges with the same key nest like brackets. A handle is complemented to keep it apart from the
 * pairs of thread and domain, which are small numbers too. */
static uint64_t nesting_key(const struct range_edge *edge)
{
    if (edge->record.handle)
        return ~edge->record.handle;
    return key_pair(edge->thread, edge->record.domain);
}

/* The edges are sorted. A range that was never closed lasts to the end of the trace. */
static void pair_range_edges(struct recording *r)
{
    struct trace *t = r->trace;
    struct map innermost = {0};                              /* by nesting key: the open range */
    uint32_t *enclosing = new_indices(r->range_edges.count); /* by range */

    for (uint32_t i = 0; i < r->range_edges.count; i++) {
        const struct range_edge *edge = &r->range_edges.at[i];
        uint64_t key = nesting_key(edge);
        uint32_t open = map_get(&innermost, key);

        if (edge->opens) {
            struct range range = {
                .start_ns = edge->record.at_ns,
                .end_ns = t->end_ns,
                .name = recording_name(r, edge->record.name),
                .thread = edge->thread,
            };
            uint32_t opened = VEC_PUSH(&t->ranges, range);

            enclosing[opened] = open;
            map_set(&innermost, key, opened);
        } else if (open != NONE) {
            t->ranges.at[open].end_ns = edge->record.at_ns;
            map_set(&innermost, key, enclosing[open]);
        }
    }

    map_free(&innermost);
    free(enclosing);
}

static bool runs_op_in_its_stream(const struct trace *t, const struct call *call)
{
    if (call->stream == NONE || call->flags & CALL_CAPTURED)
        return false;

    enum api_kind kind = call_kind(t, call);
    return kind == API_LAUNCH || kind == API_COPY || kind == API_MEMSET;
}

/* Maps the correlations of some calls of each stream to that stream. */
static struct map sample_streams(const struct trace *t)
{
    struct map stream_of_call = {0};
    uint32_t *calls_of_stream = xcalloc(t->streams.count, sizeof *calls_of_stream);

    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        if (!runs_op_in_its_stream(t, call))
            continue;

        uint32_t number = ++calls_of_stream[call->stream];
        if (number <= FIRST_SAMPLED_CALLS || number % SAMPLING_PERIOD == 0)
            map_set(&stream_of_call, call->correlation, call->stream);
    }

    free(calls_of_stream);
    return stream_of_call;
}

/* Calls name a stream by its handle, and ops by CUPTI's number, which is what profilers show. An op
 * runs in its call's stream, and so gives that stream its number. */
static void number_streams(struct trace *t)
{
    struct map stream_of_call = sample_streams(t);

    for (uint32_t i = 0; i < t->ops.count; i++) {
        struct op *op = &t->ops.at[i];
        uint32_t stream = map_get(&stream_of_call, op->call);

        if (stream != NONE)
            t->streams.at[stream].id = op->stream;
        op->stream = NONE; /* trace_finish() takes the call's */
    }
    map_free(&stream_of_call);
}

/* The checks on the signs keep the subtractions from overflowing on a damaged file. */
static bool has_exited(const struct recording *r)
{
    int64_t start_ns = r->trace->start_ns;
    if (start_ns < 0 || r->exit_ns <= start_ns)
        return false;
    return max64(r->alive_ns, 0) - r->exit_ns < MAX_EXIT_NS;
}

struct trace *recording_to_trace(struct recording *r)
{
    struct trace *t = r->trace;
    int64_t run_ns = 0;

    t->tool = trace_name(t, "whywait");
    t->own_format = true;
    t->evidence |= SHOWS_RESULTS | SHOWS_ARGUMENTS | SHOWS_ADDRESSES | SHOWS_SETTINGS;
    if (r->window_start_ns)
        drop_work_before_window(r);
    else
        t->evidence |= SHOWS_START;

    if (has_exited(r)) {
        t->ending = ENDING_EXIT;
        t->end_ns = r->exit_ns;
        run_ns = r->exit_ns - t->start_ns;
    } else if (r->is_snapshot) {
        t->ending = ENDING_UNKNOWN;
        t->end_ns = r->alive_ns;
    } else {
        t->ending = r->is_cut ? ENDING_UNKNOWN : ENDING_SIGNAL;
        t->end_ns = r->alive_ns;
    }

    /* Unsigned, so that the times of a damaged file cannot overflow. */
    t->wall_start_ns = (int64_t)((uint64_t)r->anchor.wall_ns - (uint64_t)r->anchor.at_ns);

    convert_events(r);
    pair_range_edges(r);
    number_streams(t);
    trace_finish(t);
    spread_sampled_stacks(t, &r->stack_of_stretch);
    find_own_cost(r);

    /* From here on, times count from the start of the trace. */
    t->exit_ns = min64(run_ns, t->end_ns);

    r->trace = NULL;
    return t;
}
