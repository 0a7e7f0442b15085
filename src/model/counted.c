/* Counted work starts as soon as it can, and runs for as long as expected. What was measured then
 * corrects that: the copies and kernels that were timed, and the returns of waits.
 *
 *   - It has ended before anything that follows it was seen to begin. So no estimate contradicts
 *     an order, and no verdict on orders depends on one. A row that does not fit shrinks evenly.
 *   - If what follows it began much later, it has taken longer. The longest kernel of the row is
 *     taken to be the one. */
#include "model/counted.h"

#include <stdlib.h>

#include "model/ending.h"
#include "model/run_times.h"
#include "model/timing.h"
#include "model/work.h"
#include "trace/links.h"

/* From the return of a launch to the start of its work on an idle H100. */
#define START_AFTER_LAUNCH_NS (2 * US)

#define UNBOUNDED INT64_MAX
/* Work that is expected far too long would have to start before the run did. No sum overflows. */
#define EARLIEST_NS (INT64_MIN / 4)

struct fitter {
    struct model *m;
    const struct expected_run *runs; /* by call */

    /* By node: */
    int64_t *deadline_ns;   /* the first time at which something that follows it was seen */
    int64_t *latest_end_ns; /* that leaves what follows it the expected time */
    uint32_t *longest;      /* of the counted work that leads up to it since the last measurement */
    bool *is_stretched;     /* it lasts until its latest end */
    bool has_stretched;
};

/* 0 unless the node is counted work. */
static int64_t expected_ns(const struct fitter *f, uint32_t id)
{
    const struct node *node = &f->m->nodes.at[id];

    if (node->flags & (NODE_SYNC | NODE_TIMED))
        return 0;
    return f->runs[node->call].ns;
}

/* When a call's return shows that all it waited for had ended. */
static int64_t proven_end_ns(const struct call *call)
{
    if (call->result || call->flags & (CALL_UNFINISHED | CALL_POLLED_MANY))
        return UNBOUNDED;
    return max64(call->start_ns, call->end_ns - USUAL_TAIL_NS / 2);
}

/* When the nodes before this one must have ended. */
static int64_t latest_start_ns(const struct fitter *f, uint32_t id)
{
    const struct node *node = &f->m->nodes.at[id];
    int64_t end_ns = f->latest_end_ns[id];

    if (node->flags & NODE_TIMED)
        return node->start_ns - USUAL_GAP_NS;
    if (end_ns == UNBOUNDED || !expected_ns(f, id))
        return end_ns;
    return max64(EARLIEST_NS, end_ns - expected_ns(f, id) - USUAL_GAP_NS);
}

static void find_latest_ends(struct fitter *f)
{
    const struct model *m = f->m;
    const struct graph *g = &m->graph;

    for (uint32_t id = 0; id < m->nodes.count; id++) {
        uint32_t call = m->nodes.at[id].call;
        bool is_awaited = call_waits_at(m, call) == id;

        f->latest_end_ns[id] = is_awaited ? proven_end_ns(model_call(m, call)) : UNBOUNDED;
        f->deadline_ns[id] = f->latest_end_ns[id];
    }

    for (uint32_t id = m->nodes.count; id-- > 0;) {
        int64_t start_ns = latest_start_ns(f, id);
        int64_t deadline_ns = m->nodes.at[id].flags & NODE_TIMED ? start_ns : f->deadline_ns[id];

        for (uint32_t e = g->first_edge[id]; e < g->first_edge[id + 1]; e++) {
            uint32_t before = g->edges.at[e].from;

            f->latest_end_ns[before] = min64(f->latest_end_ns[before], start_ns);
            f->deadline_ns[before] = min64(f->deadline_ns[before], deadline_ns);
        }
    }
}

/* Where the time up to the deadline is too short for it and all that follows, it gets its share. */
static int64_t fitted_ns(const struct fitter *f, uint32_t id, int64_t start_ns)
{
    int64_t length_ns = expected_ns(f, id);
    if (start_ns + length_ns <= f->latest_end_ns[id])
        return length_ns;

    int64_t left_ns = max64(0, f->deadline_ns[id] - start_ns);
    int64_t needed_ns = f->deadline_ns[id] - f->latest_end_ns[id] + length_ns;

    return (int64_t)((double)length_ns * (double)left_ns / (double)max64(needed_ns, length_ns));
}

static void place_counted(struct fitter *f, uint32_t id, int64_t ready_ns)
{
    struct node *node = &f->m->nodes.at[id];
    const struct call *call = model_call(f->m, node->call);
    int64_t length_ns = expected_ns(f, id);
    int64_t earliest_ns = max64(ready_ns, call->start_ns);
    int64_t latest_end_ns = max64(earliest_ns, f->latest_end_ns[id]);

    int64_t start_ns = max64(ready_ns + USUAL_GAP_NS, call->end_ns + START_AFTER_LAUNCH_NS);
    node->start_ns = max64(earliest_ns, min64(start_ns, latest_end_ns - length_ns));

    node->end_ns = node->start_ns + fitted_ns(f, id, node->start_ns);
    if (f->is_stretched[id])
        node->end_ns = max64(node->end_ns, latest_end_ns);
}

/* Whether timed work began, or a deliberate wait returned, too late for all that comes before it. A
 * call such as a free has work of its own, so its late return is no evidence. */
static bool is_late(const struct model *m, const struct node *node, int64_t ready_ns)
{
    const struct call *call = model_call(m, node->call);

    if (node->flags & NODE_SYNC) {
        if (!is_deliberate_wait(m, node->call) || proven_end_ns(call) == UNBOUNDED)
            return false;
        return call->end_ns - max64(ready_ns, call->start_ns) > SIGNIFICANT_DELAY_NS;
    }

    /* A slow call may have submitted its work as late as its return, unless it waits for that. */
    bool waits = call_wait(m, node->call)->scope != WAIT_NOTHING;
    int64_t submitted_ns = waits ? call->start_ns : call->end_ns;

    return node->start_ns - max64(ready_ns, submitted_ns) > SIGNIFICANT_DELAY_NS;
}

static void place_all(struct fitter *f)
{
    struct model *m = f->m;

    for (uint32_t id = 0; id < m->nodes.count; id++) {
        struct node *node = &m->nodes.at[id];
        uint32_t last;
        int64_t ready_ns = model_ready_ns(m, &m->graph, NULL, id, &last);
        uint32_t longest = last == NONE ? NONE : f->longest[last];

        if (expected_ns(f, id)) {
            place_counted(f, id, ready_ns);
            if (longest == NONE || expected_ns(f, id) >= expected_ns(f, longest))
                longest = id;
        } else if (node->flags & (NODE_TIMED | NODE_SYNC)) {
            if (longest != NONE && is_late(m, node, ready_ns) &&
                f->latest_end_ns[longest] != UNBOUNDED)
                f->has_stretched = f->is_stretched[longest] = true;

            if (node->flags & NODE_SYNC)
                node->start_ns = node->end_ns = ready_ns;
            longest = NONE;
        } else {
            /* A host function may take any time, and then explains the delay by itself. */
            node->start_ns = node->end_ns = max64(ready_ns, call_start_ns(m, node->call));
            if (node->flags & NODE_HAS_DURATION)
                longest = NONE;
        }
        f->longest[id] = longest;
    }
}

static void add_ops(struct trace *t, const struct fitter *f)
{
    /* Work that nothing has seen finish is then the suspect, and must not look finished. */
    bool has_ended_badly = was_stopped(t) || t->late_fault || find_first_fault(t) < t->calls.count;

    for (uint32_t id = 0; id < f->m->nodes.count; id++) {
        const struct node *node = &f->m->nodes.at[id];

        if (!expected_ns(f, id) || (has_ended_badly && f->latest_end_ns[id] == UNBOUNDED))
            continue;

        struct op op = {
            .start_ns = node->start_ns,
            .end_ns = node->end_ns,
            .call = node->call,
            .stream = NONE,
            .kernel = f->runs[node->call].kernel,
            .kind = OP_KERNEL,
        };
        VEC_PUSH(&t->ops, op);

        t->end_ns = max64(t->end_ns, op.end_ns);
        t->kernel_records++;
    }
    trace_link(t);
}

bool has_counted_launches(struct trace *t)
{
    bool has_any = false;

    for (uint32_t i = 0; i < t->calls.count; i++) {
        struct call *call = &t->calls.at[i];

        if (!(call->flags & CALL_COUNTED))
            continue;

        if (call_ops(t, i) || call->result || call->flags & CALL_CAPTURED)
            call->flags &= ~CALL_COUNTED;
        else
            has_any = true;
    }
    return has_any;
}

void add_counted_work(struct trace *t, struct model *draft)
{
    struct expected_run *runs = expect_runs(t);
    struct fitter f = {
        .m = draft,
        .runs = runs,
        .deadline_ns = xcalloc(draft->nodes.count, sizeof *f.deadline_ns),
        .latest_end_ns = xcalloc(draft->nodes.count, sizeof *f.latest_end_ns),
        .longest = new_indices(draft->nodes.count),
        .is_stretched = xcalloc(draft->nodes.count, sizeof *f.is_stretched),
    };

    find_latest_ends(&f);
    place_all(&f);
    if (f.has_stretched)
        place_all(&f);
    add_ops(t, &f);

    free(f.is_stretched);
    free(f.longest);
    free(f.latest_end_ns);
    free(f.deadline_ns);
    free(runs);
}
