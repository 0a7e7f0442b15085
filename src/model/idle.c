/* A gap on the GPU ends when some work starts. So the gap is the fault of whatever kept that work
 * from being launched sooner, which is what its thread did during the gap:
 *
 *     host   ..wait..|  parse()  |launch|
 *     GPU    kernel|               gap    |kernel
 *                  ^-^ in a call         ^^ latency
 *
 * The walk goes back from the launch, call by call, and follows a handover to another thread.
 *
 * The profiler's part of a gap is what the gap loses in a replay without the profiler's cost. So a
 * cost counts once, wherever it shows, and not at all if a wait hides it. */
#include "model/idle.h"

#include <stdlib.h>

#include "model/busy.h"
#include "model/costs.h"
#include "model/pauses.h"
#include "model/timing.h"
#include "trace/links.h"

/* The profiler's part of a gap, by when the host bore it. */
struct gap_cost {
    int64_t within_ns, earlier_ns;
};

struct walk {
    const struct model *m;
    const spans *span;
    struct pauses pauses;
    idle_sink *sink;
    void *closure;

    struct work_times work;
    int64_t now_ns;                     /* all time before this is accounted for */
    int64_t until_ns[WORK_CLASS_COUNT]; /* when the work so far ends */
    uint32_t last_op[WORK_CLASS_COUNT]; /* which ends then */
    uint32_t next_span;                 /* the first that ends after now_ns */
    uint32_t drained_by;                /* of the gap that is being explained */
    int64_t gap_start_ns;               /* likewise */
    struct span whole_gap;              /* likewise, with any part that lies outside the span */
    int64_t shrink_ns;                  /* likewise: how much shorter it is without the profiler */
    struct gap_cost cost;               /* likewise: what is left of that */
    int64_t lead_ns; /* how far the replay without the profiler has been ahead, at most */
};

static void charge(const struct walk *w, enum idle_reason reason, uint32_t index, int64_t ns,
                   struct span gap)
{
    struct idle_part part = {
        .reason = reason,
        .index = index,
        .ns = ns,
        .at_ns = (gap.start_ns + gap.end_ns) / 2,
        .drained_by = w->drained_by,
        .gap_start_ns = w->gap_start_ns,
        .within = gap,
    };

    if (ns > 0)
        w->sink(&part, w->closure);
}

/* Returns how much of the pause within the gap is dispatch. */
static int64_t charge_segments(const struct walk *w, uint32_t call, struct span pause,
                               struct span gap)
{
    const struct segments *all = &w->m->segments;
    int64_t dispatch_ns = overlap_ns(pause, gap);

    if (!dispatch_ns || !has_segments(all, call))
        return dispatch_ns;

    for (uint32_t i = first_segment(all, call); is_segment_of(all, i, call); i++) {
        struct span span = all->list.at[i].span;

        charge(w, IDLE_IN_SEGMENT, i, overlap_ns(span, gap), intersection(span, gap));
        dispatch_ns -= overlap_ns(span, gap);
    }
    return dispatch_ns;
}

struct marked {
    int64_t pause_ns, call_ns;
};

/* The work that the profiler has marked as its own, in so much of a pause and of its call. */
static struct marked marked_cost(const struct model *m, uint32_t call, int64_t pause_ns,
                                 int64_t call_ns)
{
    const struct wait_info *wait = call_wait(m, call);

    return (struct marked){min64(pause_ns, wait->pause_tool_us * US),
                           min64(call_ns, wait->tool_us * US)};
}

/* Takes up to `max_ns` from an account. */
static int64_t take(int64_t *left_ns, int64_t max_ns)
{
    int64_t ns = min64(*left_ns, max_ns);

    *left_ns -= ns;
    return ns;
}

/* Charges a call and the pause before it. The profiler's cost lies in both, as in a replay. */
static void charge_call(struct walk *w, uint32_t call, struct span pause, struct span gap)
{
    const struct model *m = w->m;
    struct span own = call_span(m, call);
    struct span locked_out = {model_call(m, call)->start_ns, own.start_ns};

    int64_t dispatch_ns = charge_segments(w, call, pause, gap);
    int64_t call_ns = overlap_ns(own, gap);
    struct marked marked = marked_cost(m, call, dispatch_ns, call_ns);

    int64_t usual_ns = usual_profiler_cost_ns(m, call);
    int64_t in_pause_ns = take(&w->cost.within_ns, min64(dispatch_ns - marked.pause_ns, usual_ns));
    int64_t in_call_ns =
        take(&w->cost.within_ns, min64(call_ns - marked.call_ns, usual_ns - in_pause_ns));

    in_pause_ns += marked.pause_ns;
    in_call_ns += marked.call_ns;

    in_pause_ns += take(&w->cost.earlier_ns, dispatch_ns - in_pause_ns);
    if (model_kind(m, call) == API_LAUNCH)
        in_call_ns += take(&w->cost.earlier_ns, call_ns - in_call_ns);

    charge(w, IDLE_IN_RECORDER, call, in_pause_ns + in_call_ns, gap);
    charge(w, IDLE_IN_DISPATCH, call, dispatch_ns - in_pause_ns, gap);
    charge(w, IDLE_IN_CALL, map_get_or(&m->refill_of, call, call), call_ns - in_call_ns,
           intersection(own, gap));
    charge(w, IDLE_IN_CALL, call_lock_owner(m, call), overlap_ns(locked_out, gap),
           intersection(locked_out, gap));
}

/* Shares out the profiler's part of a gap. Marked work within the gap counts in any case. Next
 * comes the usual cost of the calls there, and the rest is from before the gap. */
static struct gap_cost share_out_cost(const struct walk *w, uint32_t call, struct span gap)
{
    if (!w->shrink_ns)
        return (struct gap_cost){0};

    int64_t marked_ns = 0;
    int64_t usual_ns = 0;

    while (call != NONE) {
        struct pause pause = pause_before(&w->pauses, call);
        int64_t pause_ns = overlap_ns(pause.span, gap);
        int64_t call_ns = overlap_ns(call_span(w->m, call), gap);
        struct marked marked = marked_cost(w->m, call, pause_ns, call_ns);

        marked_ns += marked.pause_ns + marked.call_ns;
        usual_ns += min64(usual_profiler_cost_ns(w->m, call), pause_ns + call_ns);
        if (pause.span.start_ns <= gap.start_ns)
            break;
        call = pause.after < call ? pause.after : NONE;
    }

    int64_t rest_ns = max64(0, w->shrink_ns - marked_ns);
    return (struct gap_cost){min64(rest_ns, usual_ns), max64(0, rest_ns - usual_ns)};
}

/* `call` is the last that the thread began before the gap's end. */
static void charge_host(struct walk *w, uint32_t call, struct span gap)
{
    while (call != NONE) {
        struct pause pause = pause_before(&w->pauses, call);

        charge_call(w, call, pause.span, gap);
        if (pause.span.start_ns <= gap.start_ns)
            return;

        /* Clocks and damaged files can make calls overlap. Each instant counts once. */
        gap.end_ns = min64(gap.end_ns, pause.span.start_ns);
        call = pause.after < call ? pause.after : NONE;
    }
    charge(w, IDLE_UNKNOWN, NONE, gap.end_ns - gap.start_ns, gap);
}

/* Where launches follow each other closely, a gap begins only after its launch has returned. It is
 * there since that launch came late, and so may be the profiler's doing. */
static void charge_latency(struct walk *w, uint32_t call, struct span gap)
{
    int64_t cost_ns = take(&w->cost.earlier_ns, length_ns(gap));

    charge(w, IDLE_IN_RECORDER, call, cost_ns, gap);
    charge(w, IDLE_IN_LATENCY, call, length_ns(gap) - cost_ns, gap);
}

/* The work of `call` had been submitted, and did not start. */
static void charge_queued(struct walk *w, uint32_t call, struct span gap)
{
    const struct model *m = w->m;
    int64_t ns = gap.end_ns - gap.start_ns;
    uint32_t function = NONE;

    if (ns > HOST_FUNCTION_DELAY_NS)
        function = host_function_before(m, m->work_of[call]);

    if (function != NONE)
        charge(w, IDLE_HOST_FUNCTION, function, ns, gap);
    else if (ns <= SIGNIFICANT_DELAY_NS || call_was_queued(m->trace, model_call(m, call)))
        charge_latency(w, call, gap);
    else
        charge(w, IDLE_HELD_UP, NONE, ns, gap);
}

/* The wait in which the thread of `call` was at `ns`, or NONE. */
static uint32_t wait_under_way(const struct walk *w, uint32_t call, int64_t ns)
{
    while (call != NONE && model_call(w->m, call)->start_ns >= ns) {
        uint32_t before = pause_before(&w->pauses, call).after;

        call = before < call ? before : NONE;
    }
    if (call == NONE || model_call(w->m, call)->end_ns < ns)
        return NONE;

    enum block_reason reason = call_wait(w->m, call)->block_reason;
    return reason == BLOCK_NONE || reason == BLOCK_QUEUE_FULL ? NONE : call;
}

/* `call` submits the work that ends the gap, or is NONE if no work follows. */
static void explain_gap(struct walk *w, struct span gap, uint32_t call)
{
    w->drained_by = wait_under_way(w, call, gap.start_ns);
    w->gap_start_ns = gap.start_ns;

    if (call == NONE || model_call(w->m, call)->flags & CALL_UNSEEN) {
        charge(w, IDLE_UNKNOWN, NONE, gap.end_ns - gap.start_ns, gap);
        return;
    }

    int64_t returned_ns = max64(gap.start_ns, min64(gap.end_ns, model_call(w->m, call)->end_ns));
    struct span on_host = {gap.start_ns, returned_ns};

    /* Of a gap that the span cuts, only the last piece has a share, and none from earlier: that
     * may be the whole cost of start-up. */
    w->cost = share_out_cost(w, call, on_host);
    if (gap.start_ns > w->whole_gap.start_ns)
        w->cost.earlier_ns = 0;
    if (gap.end_ns < w->whole_gap.end_ns)
        w->cost = (struct gap_cost){0};

    if (returned_ns > gap.start_ns)
        charge_host(w, call, on_host);
    charge_queued(w, call, (struct span){returned_ns, gap.end_ns});
}

static void add_work(const struct walk *w, enum work_class class, int64_t ns)
{
    w->work.of_class[class] += ns;
    if (w->work.of_op)
        w->work.of_op[w->last_op[class]] += ns;
}

/* Accounts for a stretch in which nothing changes, as far as it lies in the span. */
static void account(struct walk *w, struct span stretch, enum work_class class, uint32_t call)
{
    for (; w->next_span < w->span->count; w->next_span++) {
        struct span selected = w->span->at[w->next_span];
        int64_t ns = overlap_ns(stretch, selected);

        if (ns && class == WORK_CLASS_COUNT)
            explain_gap(w, intersection(stretch, selected), call);
        else if (ns)
            add_work(w, class, ns);

        if (selected.end_ns > stretch.end_ns)
            break;
    }
}

static bool ends_in_span(const struct walk *w, struct span gap)
{
    return spans_contain(w->span, gap.end_ns - 1);
}

/* A gap shrinks by what the replay gains in it. A lead that the replay loses again, as when it then
 * waits for a loader, has to be made up first. */
static int64_t find_shrink_ns(struct walk *w, struct span gap, uint32_t call)
{
    const struct model *m = w->m;
    if (!m->bare_end_ns || m->work_of[call] == NONE)
        return 0;

    int64_t lead_ns = call_work(m, call)->end_ns - m->bare_end_ns[m->work_of[call]];
    int64_t shrink_ns = max64(0, lead_ns - w->lead_ns);

    w->lead_ns = ends_in_span(w, gap) ? w->lead_ns + shrink_ns : lead_ns;
    return shrink_ns;
}

/* Goes on to `ns`, at which the work of `call` starts, or else the span ends. */
static void advance(struct walk *w, int64_t ns, uint32_t call, bool is_work)
{
    for (enum work_class class = 0; class <= WORK_CLASS_COUNT; class ++) {
        int64_t end_ns = class == WORK_CLASS_COUNT ? ns : min64(ns, w->until_ns[class]);
        struct span stretch = {w->now_ns, end_ns};

        if (end_ns <= w->now_ns)
            continue;

        if (class == WORK_CLASS_COUNT) {
            w->whole_gap = stretch;
            w->shrink_ns = is_work && call != NONE ? find_shrink_ns(w, stretch, call) : 0;
        }
        account(w, stretch, class, call);
        w->now_ns = end_ns;
    }
}

/* The thread whose last calls follow the last work: it makes the first call after that, if any. */
static uint32_t last_call_after(const struct model *m, int64_t start_ns, int64_t end_ns)
{
    const struct trace *t = m->trace;
    uint32_t call = VEC_BELOW(&t->calls, start_ns, start_ns);

    if (call == t->calls.count)
        call = t->calls.count - 1;
    while (m->next_call[call] != NONE && model_call(m, call)->end_ns < end_ns)
        call = m->next_call[call];
    return call;
}

/* By kernel. */
static bool *find_collectives(const struct trace *t)
{
    bool *is_collective = xcalloc(t->kernels.count, sizeof *is_collective);

    for (uint32_t i = 0; i < t->kernels.count; i++)
        is_collective[i] = kernel_is_collective(t, &t->kernels.at[i]);
    return is_collective;
}

static enum work_class class_of(const struct op *op, bool is_collective)
{
    if (op->kind == OP_COPY)
        return WORK_TRANSFER;
    return is_collective ? WORK_COMMUNICATION : WORK_COMPUTE;
}

enum work_class op_class(const struct trace *t, const struct op *op)
{
    return class_of(op, op->kernel != NONE && kernel_is_collective(t, &t->kernels.at[op->kernel]));
}

bool split_device_time(const struct model *m, uint32_t device, const spans *span,
                       struct work_times work, idle_sink *sink, void *closure)
{
    const struct trace *t = m->trace;
    op_starts starts = ops_by_start(t, device);
    if (!starts.count) {
        free(starts.at);
        return false;
    }

    struct walk w = {m, span, pauses_new(m), sink, closure, .work = work};
    bool *is_collective = find_collectives(t);
    int64_t last_end_ns = 0;

    for (uint32_t i = 0; i < starts.count; i++) {
        const struct op *op = &t->ops.at[starts.at[i].op];
        enum work_class class = class_of(op, op->kernel != NONE && is_collective[op->kernel]);

        advance(&w, op->start_ns, op->call, true);
        if (op->end_ns > w.until_ns[class]) {
            w.until_ns[class] = op->end_ns;
            w.last_op[class] = starts.at[i].op;
        }
        last_end_ns = max64(last_end_ns, op->end_ns);
    }

    /* After the last work, the span may go on for as long as the host does. */
    int64_t end_ns = spans_bounds(span).end_ns;

    advance(&w, end_ns, last_call_after(m, last_end_ns, end_ns), false);

    pauses_free(&w.pauses);
    free(is_collective);
    free(starts.at);
    return true;
}
