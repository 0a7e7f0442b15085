/* Picks the launches that the user means, and puts the model's chain between them into words. */
#include "query/order.h"

#include <stdlib.h>
#include <string.h>

#include "diagnose/diagnosis.h"
#include "model/chain.h"
#include "symbols/demangle.h"

enum { MAX_NAMES_LISTED = 8 };

/* A launch, and the op of it that is meant, or NONE. */
struct pick {
    uint32_t call, op;
};
typedef VEC(struct pick) picks;

struct pair {
    struct pick first, second;
};

/* By kernel: 2 if that is its name, 1 if its name holds that. */
static uint8_t *match_names(const struct trace *t, const char *wanted, uint8_t *best)
{
    uint8_t *matches = xcalloc(t->kernels.count, 1);
    for (uint32_t i = 0; i < t->kernels.count; i++) {
        const char *full = trace_text(t, t->kernels.at[i].name);
        char *plain = plain_name(full);
        const char *colon = strrchr(plain, ':');
        bool is_exact = !strcmp(plain, wanted) || !strcmp(full, wanted) ||
                        (colon && !strcmp(colon + 1, wanted));
        matches[i] = is_exact ? 2 : strstr(full, wanted) || strstr(plain, wanted);
        *best = matches[i] > *best ? matches[i] : *best;
        free(plain);
    }
    return matches;
}

static bool passes_line(const struct trace *t, uint32_t frame, const char *file, uint32_t line)
{
    for (; frame; frame = t->frames.at[frame].outer) {
        const char *path = trace_text(t, t->frames.at[frame].file);
        if (t->frames.at[frame].line == line && strcmp(base_name(path), base_name(file)) == 0)
            return true;
    }
    return false;
}

/* Cuts a number off the end of the text, after `mark`; 0 if there is none. */
static uint32_t cut_number(char *text, char mark)
{
    char *at = strrchr(text, mark);
    if (!at || !at[1] || at[1 + strspn(at + 1, "0123456789")])
        return 0;
    *at = '\0';
    return (uint32_t)strtoul(at + 1, NULL, 10);
}

static picks pick_launches(const struct diagnosis *d, const char *selector)
{
    const struct trace *t = d->t;
    char *wanted = xstrdup(selector);
    uint32_t nth = cut_number(wanted, '#'), line = cut_number(wanted, ':'), seen = 0;
    uint8_t best = 1, *matches = match_names(t, wanted, &best);
    picks found = {0};
    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = call_at(d, i);
        struct pick pick = {i, call_ops(t, i) ? call->first_op : NONE};
        if (d->m->work_of[i] == NONE ||
            !(d->m->nodes.at[d->m->work_of[i]].flags & NODE_HAS_DURATION))
            continue;
        bool is_meant = line ? passes_line(t, call->stack, wanted, line)
                             : call->kernel != NONE && matches[call->kernel] == best;
        for (uint32_t op = call->first_op;
             !line && !is_meant && op < call->first_op + call_ops(t, i); op++) {
            is_meant = t->ops.at[op].kernel != NONE && matches[t->ops.at[op].kernel] == best;
            pick.op = op;
        }
        if (is_meant && (!nth || ++seen == nth))
            VEC_PUSH(&found, pick);
    }
    free(matches);
    free(wanted);
    return found;
}

static bool refuse(const struct diagnosis *d, const char *selector, struct error *err)
{
    texts names = {0};
    char *list = xstrdup("");
    for (uint32_t i = 0; i < d->t->kernels.count && names.count <= MAX_NAMES_LISTED; i++)
        texts_add(&names, plain_name(trace_text(d->t, d->t->kernels.at[i].name)));
    for (uint32_t i = 0; i < names.count; i++)
        append(&list, "%s%.60s", i ? ", " : "; its kernels are ",
               i < MAX_NAMES_LISTED ? names.at[i] : "and more");
    error_set(err, "no launch in the trace matches '%s'%s", selector, list);
    texts_free(&names);
    free(list);
    return false;
}

typedef VEC(struct pair) pairs;

/* Each launch of `b`, with the last launch of `a` before it unless an earlier `b` has that. */
static pairs pair_up(const picks *a, const picks *b)
{
    pairs all = {0};
    for (uint32_t i = 0, j = 0; j < b->count; j++) {
        uint32_t was = i;
        while (i < a->count && (a->at[i].call < b->at[j].call ||
                                (a->at[i].call == b->at[j].call && a->at[i].op < b->at[j].op)))
            i++;
        if (i != was)
            VEC_PUSH(&all, (struct pair){a->at[i - 1], b->at[j]});
    }
    return all;
}

static struct span span_of(const struct diagnosis *d, struct pick pick)
{
    const struct node *node = &d->m->nodes.at[d->m->work_of[pick.call]];
    if (pick.op != NONE && call_at(d, pick.call)->kernel == NONE)
        return (struct span){d->t->ops.at[pick.op].start_ns, d->t->ops.at[pick.op].end_ns};
    return (struct span){node->start_ns, node->end_ns};
}

static int64_t together_ns(const struct diagnosis *d, struct pair pair)
{
    return overlap_ns(span_of(d, pair.first), span_of(d, pair.second));
}

static struct chain chain_of(const struct diagnosis *d, struct pair pair)
{
    if (pair.first.call == pair.second.call)
        return (struct chain){.weakest = ORDER_NONE};
    return chain_between(d->m, pair.first.call, pair.second.call);
}

/* Sets the counts, and returns the first pair of the most usual kind. */
static struct pair most_usual(const struct diagnosis *d, const pairs *all, struct order *order)
{
    uint64_t counts[ORDER_NONE + 2] = {0};
    struct pair firsts[ORDER_NONE + 2] = {0};
    size_t best = 0;
    for (uint32_t i = 0; i < all->count; i++) {
        struct chain chain = chain_of(d, all->at[i]);
        size_t kind = chain.weakest + (chain.weakest == ORDER_NONE && together_ns(d, all->at[i]));
        if (!counts[kind]++)
            firsts[kind] = all->at[i];
        best = counts[kind] >= counts[best] ? kind : best;
        free(chain.links.at);
    }
    order->pairs = all->count;
    order->pairs_alike = counts[best];
    return firsts[best];
}

static char *pick_text(const struct diagnosis *d, struct pick pick)
{
    const struct call *call = call_at(d, pick.call);
    char *text = launch_text(d, pick.call), *stream = stream_text(d, call->stream);
    if (call->kernel == NONE && pick.op != NONE && d->t->ops.at[pick.op].kernel != NONE) {
        char *name =
            plain_name(trace_text(d->t, d->t->kernels.at[d->t->ops.at[pick.op].kernel].name));
        set_text(&text, "%s() in %s", name, text);
        free(name);
    }
    append(&text, ", on %s", stream);
    free(stream);
    return text;
}

static const struct {
    const char *name, *link, *to_allow_overlap;
} bonds[ORDER_NONE] = {
    [ORDER_STREAM] = {"stream", "follows in the same stream",
                      "launch them in different streams, made with cudaStreamNonBlocking"},
    [ORDER_EVENT] = {"event", "waits for an event recorded after that",
                     "drop the wait for the event, or record the event before the first launch"},
    [ORDER_LEGACY] = {"legacy-stream", "follows by the rule of the legacy default stream",
                      "make the streams with cudaStreamNonBlocking, keep all work off the default "
                      "stream, or compile with --default-stream per-thread"},
    [ORDER_HOST_WAIT] = {"host-wait", "holds the host until that is done",
                         "move the wait behind the second launch, and use two streams"},
    [ORDER_HIDDEN_WAIT] = {"hidden-wait", "holds the host until that is done, as a side effect",
                           "move that call behind the second launch, and use two streams"},
    [ORDER_INFERRED] =
        {"inferred",
         "evidently came after that, by an event or a thread's wait that the trace does not show",
         "look for an event or a wait between the two"},
};

#define FORCE_ORDER                                                                          \
    "launch both in one stream, or cudaEventRecord after the first and cudaStreamWaitEvent " \
    "before the second"

static void explain_chain(const struct diagnosis *d, const struct chain *chain, struct order *order)
{
    order->through = bonds[chain->weakest].name;
    order->is_guaranteed = chain->weakest != ORDER_INFERRED;
    order->verdict =
        xstrdup(order->is_guaranteed ? "yes: the first must finish before the second starts"
                                     : "probably: the second evidently waits for the first");
    order->to_allow_overlap = xstrdup(bonds[chain->weakest].to_allow_overlap);
    if (chain->weakest >= ORDER_HIDDEN_WAIT)
        order->to_force_order = xstrdup(FORCE_ORDER);
    for (const struct link *link = chain->links.at;
         link && link < chain->links.at + chain->links.count; link++) {
        bool is_launch =
            launches_kernels(kind_at(d, link->call)) && link->kind != ORDER_HIDDEN_WAIT;
        char *call = is_launch ? launch_text(d, link->call) : call_text(d, link->call);
        VEC_PUSH(&order->chain, xasprintf("%s %s", call, bonds[link->kind].link));
        if (link->kind == ORDER_HIDDEN_WAIT && chain->weakest == ORDER_HIDDEN_WAIT)
            set_text(&order->warning,
                     "only the hidden wait in %s orders them; change that call, and they may run "
                     "together",
                     call);
        free(call);
    }
}

/* `late` started only after `early` had ended, though no rule says so. */
static void explain_distance(const struct diagnosis *d, struct pick early, struct pick late,
                             struct order *order)
{
    uint32_t node = d->m->work_of[late.call], holder = work_before(d->m, node);
    const struct node *earlier = &d->m->nodes.at[d->m->work_of[early.call]];
    int64_t end_ns = span_of(d, early).end_ns, launched_ns = call_at(d, late.call)->end_ns;
    if (launched_ns >= end_ns) {
        set_text(&order->kept_apart_by,
                 "timing: the host launched one %s after the other had finished",
                 duration(launched_ns - end_ns).text);
        set_text(&order->to_allow_overlap, "launch them closer together");
    } else if (holder != NONE && d->m->nodes.at[holder].end_ns >= end_ns) {
        char *work = launch_text(d, d->m->nodes.at[holder].call);
        set_text(&order->kept_apart_by, "other work: one of them was queued behind %s", work);
        set_text(&order->to_allow_overlap, "give that one a stream of its own");
        free(work);
    } else if (earlier->share + d->m->nodes.at[node].share > WHOLE_UNIT) {
        set_text(&order->kept_apart_by,
                 "size: the one that ran first takes %.0f%% of the GPU, and the other needs %.0f%%",
                 100.0 * earlier->share / WHOLE_UNIT,
                 100.0 * d->m->nodes.at[node].share / WHOLE_UNIT);
        set_text(&order->to_allow_overlap,
                 "launch fewer blocks; but a full GPU has nothing to gain from overlap");
    } else {
        set_text(
            &order->kept_apart_by,
            "unknown: other work may have filled the GPU, or the streams share a hardware queue");
        set_text(&order->to_allow_overlap, "try CUDA_DEVICE_MAX_CONNECTIONS=32");
    }
}

static void explain_freedom(const struct diagnosis *d, struct pair pair, struct order *order)
{
    bool are_timed = pair.first.op != NONE && pair.second.op != NONE;
    bool is_one_graph = pair.first.call == pair.second.call;
    order->to_force_order =
        xstrdup(is_one_graph ? "give the graph an edge from the first to the second" : FORCE_ORDER);
    if (order->overlap_ns && are_timed)
        set_text(&order->verdict, "no: nothing orders them, and they ran together for %s",
                 duration(order->overlap_ns).text);
    else if (is_one_graph)
        set_text(&order->verdict, "unknown: they did not overlap, but the trace lacks the edges of "
                                  "the graph that holds both");
    else if (!are_timed)
        set_text(&order->verdict,
                 "no: nothing orders them; whether they overlapped is not on record");
    else
        set_text(&order->verdict,
                 "no: nothing orders them, though they did not overlap in this run");
    if (order->overlap_ns || is_one_graph || !are_timed)
        return;
    bool in_order = span_of(d, pair.first).start_ns <= span_of(d, pair.second).start_ns;
    explain_distance(d, in_order ? pair.first : pair.second, in_order ? pair.second : pair.first,
                     order);
}

static void answer(const struct diagnosis *d, const pairs *all, struct order *order)
{
    struct pair pair = most_usual(d, all, order);
    struct chain chain = chain_of(d, pair);
    order->first = pick_text(d, pair.first);
    order->second = pick_text(d, pair.second);
    order->overlap_ns = together_ns(d, pair);
    if (chain.weakest == ORDER_NONE)
        explain_freedom(d, pair, order);
    else
        explain_chain(d, &chain, order);
    free(chain.links.at);
}

bool find_order(const struct diagnosis *d, const char *a, const char *b, struct order *order,
                struct error *err)
{
    picks firsts = pick_launches(d, a), seconds = pick_launches(d, b);
    pairs all = pair_up(&firsts, &seconds);
    if (!all.count)
        all = pair_up(&seconds, &firsts);
    *order = (struct order){.process = process_text(d->t)};
    bool done = (firsts.count || refuse(d, a, err)) && (seconds.count || refuse(d, b, err)) &&
                (all.count || fail(err, "'%s' and '%s' name one and the same launch", a, b));
    if (done)
        answer(d, &all, order);
    free(firsts.at);
    free(seconds.at);
    free(all.at);
    return done;
}

void order_free(struct order *order)
{
    char *owned[] = {order->process,        order->first,           order->second,
                     order->verdict,        order->kept_apart_by,   order->warning,
                     order->to_force_order, order->to_allow_overlap};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    texts_free(&order->chain);
}
