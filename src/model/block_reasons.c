/* Decides what each call waits for: by the table where it has a rule, else by the timeline. A call
 * that no rule covers counts as a wait only if it was slow and ended with the work before it. */
#include <stdlib.h>

#include "model/build.h"

#define SLOW_CALL_NS (50 * US)
/* With no reason to suspect the call, a match must be beyond coincidence. */
#define UNEXPLAINED_WAIT_NS (2 * MS)
/* A launch that returns after so long a kernel has ended did not just happen to. */
#define SIGNIFICANT_KERNEL_NS (50 * US)
enum { MIN_TELLING_KERNELS = 3 };

struct backlog {
    VEC(uint32_t) nodes; /* timed work, in order */
    uint32_t done;       /* how many had ended at the last look */
    int64_t end_ns;
};

struct scan {
    struct model *m;
    const struct trace *t;
    struct backlog *streams;
    int64_t *context_end_ns;
    uint64_t *local_bytes; /* by context: set aside for stacks so far */
    struct map launched;   /* kernel names */
    bool capturing;
};

static bool did_run(const struct call *call)
{
    return !(call->flags & CALL_CAPTURED) && (!call->result || call->flags & CALL_PINPOINTED);
}

static bool launches_block(const struct trace *t)
{
    const char *setting = trace_setting(t, "CUDA_LAUNCH_BLOCKING");
    if (t->pinpointed || (setting && strtol(setting, NULL, 10) == 1))
        return true;
    uint64_t telling = 0, inside = 0;
    for (uint32_t i = 0; i < t->ops.count; i++) {
        const struct op *op = &t->ops.at[i];
        const struct call *call = &t->calls.at[op->call];
        if (call_kind(t, call) == API_LAUNCH && op->end_ns - op->start_ns > SIGNIFICANT_KERNEL_NS) {
            telling++;
            inside += op->start_ns >= call->start_ns && op->end_ns <= call->end_ns + slack_ns(call);
        }
    }
    return telling >= MIN_TELLING_KERNELS && inside * 20 >= telling * 19;
}

/* The GPU's record of a copy between host buffers spans the host's wait, and is no GPU work. */
static bool has_work(const struct scan *s, uint32_t index)
{
    const struct call *call = &s->t->calls.at[index];
    if (call->stream == NONE || (call_kind(s->t, call) == API_COPY && call->direction == COPY_H2H))
        return false;
    return call_ops(s->t, index) ||
           (api_enqueues(call_kind(s->t, call)) && did_run(call) && !s->capturing);
}

static struct node work_of(const struct trace *t, uint32_t index)
{
    const struct call *call = &t->calls.at[index];
    enum api_kind kind = call_kind(t, call);
    struct node node = {.start_ns = INT64_MAX, .call = index, .before = NONE};
    for (uint32_t i = 0; i < call_ops(t, index); i++) {
        const struct op *op = &t->ops.at[call->first_op + i];
        node.start_ns = min64(node.start_ns, op->start_ns);
        node.end_ns = max64(node.end_ns, op->end_ns);
        node.flags = NODE_TIMED | NODE_HAS_DURATION;
    }
    if (kind != API_EVENT_RECORD && kind != API_STREAM_WAIT)
        node.flags |= NODE_HAS_DURATION;
    return node;
}

static enum wait_scope scope_by_rule(const struct scan *s, const struct call *call)
{
    enum api_kind kind = call_kind(s->t, call);
    struct api_use use = {call->direction, call->memory, call_bytes(s->t, call),
                          call->flags & CALL_POOLED};
    enum wait_scope scope =
        api_waits_for(call_api(s->t, call), &use, (uint64_t)s->m->profile.staging_bytes);
    if (call->flags & CALL_POLLED && (!call->result || call->flags & CALL_UNFINISHED))
        scope = call->flags & CALL_POLLED_MANY ? WAIT_DEVICE
                : kind == API_QUERY_EVENT      ? WAIT_EVENT
                                               : WAIT_STREAM;
    else if (call->flags & (CALL_CAPTURED | CALL_UNSEEN) ||
             (call->result && !api_is_fault(call->result)))
        return WAIT_NOTHING;
    /* Where the trace does not say which, the call gets whatever had ended when it returned. */
    bool is_vague = (scope == WAIT_STREAM && call->stream == NONE) ||
                    (scope == WAIT_EVENT && !call_object(s->t, call));
    return is_vague && api_is_explicit_wait(kind) ? WAIT_DEVICE : is_vague ? WAIT_NOTHING : scope;
}

/* Moves past the work that had ended at `ns`, and returns how much is left. */
static uint32_t backlog_at(const struct model *m, struct backlog *b, int64_t ns)
{
    while (b->done < b->nodes.count && m->nodes.at[b->nodes.at[b->done]].end_ns <= ns)
        b->done++;
    return b->nodes.count - b->done;
}

static bool met_full_queue(struct scan *s, const struct call *call, struct wait_info *step)
{
    struct backlog *b = &s->streams[call->stream];
    int64_t depth = s->m->profile.queue_depth, waiting = backlog_at(s->m, b, call->start_ns);
    /* Large arguments fill the queue sooner; the evidence must then be stronger. */
    bool looks_full = waiting * 100 >= depth * 99 ? call_ns(call) > SLOW_CALL_NS
                                                  : waiting * 10 >= depth * 6 && call_ns(call) > MS;
    int64_t left = backlog_at(s->m, b, call->end_ns);
    s->m->queue_depth = max64(s->m->queue_depth, left + 1);
    if (!(call->flags & CALL_QUEUE_FULL) && !(looks_full && left && left < waiting))
        return false;
    step->ahead = b->done ? b->nodes.at[b->done - 1] : NONE;
    return true;
}

/* Whether work that ended at `end_ns` kept the call for `least_ns`, and for `percent` of it. */
static bool ended_with(const struct call *call, int64_t end_ns, int64_t least_ns, int percent)
{
    int64_t waited_ns = end_ns - call->start_ns;
    return waited_ns >= least_ns && waited_ns >= call_ns(call) / 100 * percent &&
           end_ns <= call->end_ns + 20 * US;
}

/* What about the call itself would explain a wait. */
static enum block_reason suspicion(struct scan *s, const struct call *call)
{
    enum api_kind kind = call_kind(s->t, call);
    bool grew = false, is_first = false;
    if (kind == API_LAUNCH && call->kernel != NONE) {
        const struct kernel *k = &s->t->kernels.at[call->kernel];
        uint64_t *local_bytes = &s->local_bytes[call->context];
        grew = *local_bytes && k->local_total_bytes > *local_bytes;
        *local_bytes = k->local_total_bytes > *local_bytes ? k->local_total_bytes : *local_bytes;
        is_first = map_get(&s->launched, key_pair(call->context, k->name)) == NONE;
        if (is_first)
            map_set(&s->launched, key_pair(call->context, k->name), true);
    }
    if (grew || kind == API_CONFIGURE)
        return BLOCK_RECONFIGURE;
    return kind == API_LOAD || call->flags & CALL_LOADED || is_first ? BLOCK_LOAD
                                                                     : BLOCK_UNEXPLAINED;
}

static void hold_by_timeline(struct scan *s, const struct call *call, struct wait_info *step,
                             enum block_reason suspect)
{
    int64_t context_ns = s->context_end_ns[call->context];
    if (suspect != BLOCK_UNEXPLAINED && ended_with(call, context_ns, 10 * SLOW_CALL_NS, 50)) {
        *step = (struct wait_info){.block_reason = suspect, .scope = WAIT_DEVICE};
    } else if (call_kind(s->t, call) == API_COPY && call->memory == MEMORY_PAGEABLE &&
               call->stream != NONE &&
               ended_with(call, s->streams[call->stream].end_ns, 10 * SLOW_CALL_NS, 80)) {
        *step = (struct wait_info){.block_reason = BLOCK_BY_RULE,
                                   .scope = WAIT_STREAM,
                                   .is_from_timeline = true}; /* staging ran out */
    } else if (ended_with(call, context_ns, UNEXPLAINED_WAIT_NS, 95)) {
        *step = (struct wait_info){.block_reason = BLOCK_UNEXPLAINED, .scope = WAIT_DEVICE};
    } else if (call->stream != NONE &&
               ended_with(call, s->streams[call->stream].end_ns, UNEXPLAINED_WAIT_NS, 95)) {
        *step = (struct wait_info){.block_reason = BLOCK_UNEXPLAINED, .scope = WAIT_STREAM};
    }
}

static struct wait_info step_for(struct scan *s, const struct call *call, bool works)
{
    enum api_kind kind = call_kind(s->t, call);
    enum block_reason suspect = suspicion(s, call);
    struct wait_info step = {.scope = scope_by_rule(s, call)};
    if (step.scope == WAIT_OWN && !works)
        step.scope = call->stream == NONE ? WAIT_NOTHING : WAIT_STREAM;
    if (step.scope != WAIT_NOTHING)
        step.block_reason = BLOCK_BY_RULE;
    else if (works && s->m->launches_block && !(call->flags & CALL_UNSEEN) &&
             (kind == API_LAUNCH || (kind == API_GRAPH_LAUNCH && s->t->pinpointed)))
        step = (struct wait_info){.block_reason = BLOCK_SYNC_LAUNCH, .scope = WAIT_OWN};
    else if (works && met_full_queue(s, call, &step))
        step.block_reason = BLOCK_QUEUE_FULL;
    else if (call_ns(call) > SLOW_CALL_NS && kind != API_INIT && !call->result)
        hold_by_timeline(s, call, &step, suspect);
    return step;
}

static uint32_t add_work(struct scan *s, uint32_t index)
{
    const struct call *call = &s->t->calls.at[index];
    enum api_kind kind = call_kind(s->t, call);
    struct node node = work_of(s->t, index);
    uint32_t id = VEC_PUSH(&s->m->nodes, node);
    if (node.flags & NODE_TIMED) {
        struct backlog *b = &s->streams[call->stream];
        VEC_PUSH(&b->nodes, id);
        b->end_ns = max64(b->end_ns, node.end_ns);
        s->context_end_ns[call->context] = max64(s->context_end_ns[call->context], node.end_ns);
    } else {
        s->m->untimed_work += kind == API_LAUNCH;
        s->m->has_untimed |= (node.flags & NODE_HAS_DURATION) != 0;
    }
    return id;
}

void find_holds(struct model *m)
{
    const struct trace *t = m->trace;
    struct scan s = {m,
                     t,
                     xcalloc(t->streams.count, sizeof *s.streams),
                     xcalloc(t->contexts.count, sizeof *s.context_end_ns),
                     xcalloc(t->contexts.count, sizeof *s.local_bytes),
                     .capturing = false};
    m->launches_block = launches_block(t);
    m->queue_depth = m->profile.queue_depth;
    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        enum api_kind kind = call_kind(t, call);
        if (!t->own_format && (kind == API_CAPTURE_BEGIN || kind == API_CAPTURE_END))
            s.capturing = kind == API_CAPTURE_BEGIN; /* own traces mark each captured call */
        bool works = has_work(&s, i);
        struct wait_info step = step_for(&s, call, works);
        struct node gate = {.call = i, .before = NONE, .flags = NODE_SYNC};
        bool has_gate = step.scope != WAIT_NOTHING && step.scope != WAIT_OWN;
        step.sync_node = has_gate ? VEC_PUSH(&m->nodes, gate) : NONE;
        if (step.block_reason != BLOCK_NONE)
            *own_step(m, i) = step;
        m->work_of[i] = works ? add_work(&s, i) : NONE;
    }
    for (uint32_t i = 0; i < t->streams.count; i++)
        free(s.streams[i].nodes.at);
    free(s.streams);
    free(s.context_end_ns);
    free(s.local_bytes);
    map_free(&s.launched);
}
