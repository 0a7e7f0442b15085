/* Adds a stand-in for each launch that the trace lacks.
 *
 * A profiler that starts in the middle of a run sees work whose launch came before, and a full
 * buffer loses records. The model needs a call for every op, so each such op gets one of no length,
 * on a thread of its own. Within a stream, the order of the calls stays the order of their work. */
#include "model/stand_ins.h"

#include <stdlib.h>

#include "trace/links.h"

/* A stream's first op counts as launched before the trace if it starts this early. That leaves time
 * for a long kernel, which the profiler did not see, to finish ahead of it. */
#define MAX_FIRST_QUEUED_START_NS (20 * MS)

/* So does the op after such a one, if the gap between them is too short for an idle stream. */
#define MAX_QUEUED_GAP_NS (100 * US)

#define STAND_IN_THREAD_ID INT64_MIN /* no real thread has it */

/* An op's place in its stream, and the latest time at which it can have been launched. */
struct queued_op {
    int64_t launch_ns;
    uint32_t op, stream;
};

static int compare_in_streams(const void *left, const void *right)
{
    const struct queued_op *a = left, *b = right;

    if (a->stream != b->stream)
        return compare64(a->stream, b->stream);
    return compare64(a->launch_ns, b->launch_ns);
}

static bool all_streams_are_known(const struct trace *t)
{
    for (uint32_t i = 0; i < trace_ops_without_call(t); i++)
        if (t->ops.at[i].stream == NONE)
            return false;
    return true;
}

/* All ops, by stream and then by start. An op that names no stream might be in any, so in that case
 * all are taken to be in one. */
static struct queued_op *ops_in_stream_order(const struct trace *t)
{
    struct queued_op *queue = xcalloc(t->ops.count, sizeof *queue);
    bool by_stream = all_streams_are_known(t);

    for (uint32_t i = 0; i < t->ops.count; i++) {
        queue[i].op = i;
        queue[i].launch_ns = t->ops.at[i].start_ns;
        if (by_stream)
            queue[i].stream = t->ops.at[i].stream;
    }

    sort(queue, t->ops.count, sizeof *queue, compare_in_streams);
    return queue;
}

/* An op was launched no later than it started, and no later than the next op of its stream was. */
static void bound_by_later_launches(const struct trace *t, struct queued_op *queue)
{
    for (uint32_t i = t->ops.count; i-- > 0;) {
        uint32_t call = t->ops.at[queue[i].op].call;
        bool has_next = i + 1 < t->ops.count && queue[i + 1].stream == queue[i].stream;

        if (call != NONE)
            queue[i].launch_ns = t->calls.at[call].start_ns;
        if (has_next)
            queue[i].launch_ns = min64(queue[i].launch_ns, queue[i + 1].launch_ns);
    }
}

/* Work that runs on without a gap from the start of the trace was in its queue already. */
static bool was_queued_before_trace(const struct trace *t, const struct queued_op *queue,
                                    uint32_t i)
{
    const struct op *op = &t->ops.at[queue[i].op];

    if (i == 0 || queue[i - 1].stream != queue[i].stream)
        return op->start_ns < MAX_FIRST_QUEUED_START_NS;

    const struct op *previous = &t->ops.at[queue[i - 1].op];
    bool previous_was_queued = previous->call == NONE && queue[i - 1].launch_ns == 0;
    return previous_was_queued && op->start_ns - previous->end_ns < MAX_QUEUED_GAP_NS;
}

static struct call stand_in_for(struct trace *t, const struct op *op, int64_t launch_ns)
{
    static const char *const names[] = {
        [OP_KERNEL] = "cudaLaunchKernel",
        [OP_COPY] = "cudaMemcpyAsync",
        [OP_MEMSET] = "cudaMemsetAsync",
    };
    struct call call = new_call();

    call.start_ns = launch_ns;
    call.end_ns = launch_ns;
    call.name = trace_call_name(t, names[op->kind]);
    call.flags = CALL_UNSEEN;

    call.thread = trace_thread(t, STAND_IN_THREAD_ID);
    t->threads.at[call.thread].name = trace_name(t, "launches that the trace lacks");
    return call;
}

/* At one time, stand-ins come first: the real call there may be the launch that bounded them. */
static int compare_calls(const void *left, const void *right)
{
    const struct call *a = left, *b = right;

    if (a->start_ns != b->start_ns)
        return compare64(a->start_ns, b->start_ns);
    return compare64(b->flags & CALL_UNSEEN, a->flags & CALL_UNSEEN);
}

/* Moves the appended stand-ins to their places. The sort is stable, and while it runs, first_op
 * holds each call's former index. */
static void sort_in(struct trace *t)
{
    for (uint32_t i = 0; i < t->calls.count; i++)
        t->calls.at[i].first_op = i;
    VEC_SORT(&t->calls, compare_calls);

    uint32_t *moved_to = new_indices(t->calls.count);
    for (uint32_t i = 0; i < t->calls.count; i++)
        moved_to[t->calls.at[i].first_op] = i;

    trace_relink(t, moved_to);
    free(moved_to);
}

void add_stand_ins(struct trace *t)
{
    if (!trace_ops_without_call(t))
        return;

    struct queued_op *queue = ops_in_stream_order(t);
    bound_by_later_launches(t, queue);

    if (!(t->evidence & SHOWS_START))
        for (uint32_t i = 0; i < t->ops.count; i++)
            if (was_queued_before_trace(t, queue, i))
                queue[i].launch_ns = 0;

    for (uint32_t i = 0; i < t->ops.count; i++) {
        struct op *op = &t->ops.at[queue[i].op];

        if (op->call == NONE)
            op->call = VEC_PUSH(&t->calls, stand_in_for(t, op, queue[i].launch_ns));
    }
    free(queue);

    sort_in(t);
}
