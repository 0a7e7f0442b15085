/* Pairs the launches that the user means, asks the model what orders each pair, and puts the most
 * usual answer into words. */
#include "query/order.h"

#include <stdlib.h>

#include "diagnose/diagnosis.h"
#include "model/chain.h"
#include "query/launches.h"
#include "symbols/kernel_name.h"

#define TO_FORCE_ORDER                                                                       \
    "launch both in one stream, or cudaEventRecord after the first and cudaStreamWaitEvent " \
    "before the second"

static const struct order_words {
    const char *name;             /* in JSON */
    const char *link;             /* follows a call's name in the chain */
    const char *to_allow_overlap; /* if this is the chain's weakest link */
} order_words[ORDER_NONE] = {
    [ORDER_STREAM].name = "stream",
    [ORDER_STREAM].link = "follows in the same stream",
    [ORDER_STREAM].to_allow_overlap =
        "launch them in different streams, made with cudaStreamNonBlocking",

    [ORDER_EVENT].name = "event",
    [ORDER_EVENT].link = "waits for an event recorded after that",
    [ORDER_EVENT].to_allow_overlap =
        "drop the wait for the event, or record the event before the first launch",

    [ORDER_LEGACY].name = "legacy-stream",
    [ORDER_LEGACY].link = "follows by the rule of the legacy default stream",
    [ORDER_LEGACY].to_allow_overlap =
        "make the streams with cudaStreamNonBlocking, keep all work off the default stream, or "
        "compile with --default-stream per-thread",

    [ORDER_HOST_WAIT].name = "host-wait",
    [ORDER_HOST_WAIT].link = "holds the host until that is done",
    [ORDER_HOST_WAIT].to_allow_overlap =
        "move the wait behind the second launch, and use two streams",

    [ORDER_HIDDEN_WAIT].name = "hidden-wait",
    [ORDER_HIDDEN_WAIT].link = "holds the host until that is done, as a side effect",
    [ORDER_HIDDEN_WAIT].to_allow_overlap =
        "move that call behind the second launch, and use two streams",

    [ORDER_INFERRED].name = "inferred",
    [ORDER_INFERRED].link =
        "evidently came after that, by an event or a thread's wait that the trace does not show",
    [ORDER_INFERRED].to_allow_overlap = "look for an event or a wait between the two",
};

struct pair {
    struct selected_launch first, second;
};
typedef VEC(struct pair) pairs;

/* The model numbers its nodes in the order in which the driver took their calls. */
static bool precedes(const struct model *m, struct selected_launch a, struct selected_launch b)
{
    if (a.call == b.call)
        return a.op < b.op;
    return m->work_of[a.call] < m->work_of[b.call];
}

/* Pairs each of `seconds` with the last of `firsts` before it, unless that one is taken. For
 * launches in the order a a b b a b, those are the second a with the first b, and the last two. */
static pairs pair_up(const struct model *m, const selected_launches *firsts,
                     const selected_launches *seconds)
{
    pairs all = {0};
    uint32_t next = 0;

    for (uint32_t i = 0; i < seconds->count; i++) {
        uint32_t first_unused = next;

        while (next < firsts->count && precedes(m, firsts->at[next], seconds->at[i]))
            next++;
        if (next > first_unused)
            VEC_PUSH(&all, (struct pair){.first = firsts->at[next - 1], .second = seconds->at[i]});
    }
    return all;
}

/* The op that a launch stands for, if its call has no kernel of its own, as a graph's; or NULL. */
static const struct op *inner_op(const struct diagnosis *d, struct selected_launch launch)
{
    if (launch.op == NONE || call_at(d, launch.call)->kernel != NONE)
        return NULL;
    return &d->t->ops.at[launch.op];
}

static struct span time_on_gpu(const struct diagnosis *d, struct selected_launch launch)
{
    const struct op *op = inner_op(d, launch);
    if (op)
        return (struct span){.start_ns = op->start_ns, .end_ns = op->end_ns};

    const struct node *node = call_work(d->m, launch.call);
    return (struct span){.start_ns = node->start_ns, .end_ns = node->end_ns};
}

static int64_t together_ns(const struct diagnosis *d, struct pair pair)
{
    return overlap_ns(time_on_gpu(d, pair.first), time_on_gpu(d, pair.second));
}

static bool is_one_graph(struct pair pair)
{
    return pair.first.call == pair.second.call;
}

/* A trace lacks the edges inside a graph. */
static struct chain chain_of(const struct diagnosis *d, struct pair pair)
{
    if (is_one_graph(pair))
        return (struct chain){.weakest = ORDER_NONE};
    return chain_between(d->m, pair.first.call, pair.second.call);
}

/* A pair's outcome is the kind of its weakest link, or this one: unordered, and seen to overlap. */
enum { OUTCOME_OVERLAP = ORDER_NONE + 1, OUTCOME_COUNT };

static size_t outcome_of(const struct diagnosis *d, struct pair pair)
{
    struct chain chain = chain_of(d, pair);

    free(chain.links.at);
    if (chain.weakest == ORDER_NONE && together_ns(d, pair))
        return OUTCOME_OVERLAP;
    return chain.weakest;
}

/* Returns the first pair with the most usual outcome, and sets the order's counts. */
static struct pair usual_pair(const struct diagnosis *d, const pairs *all, struct order *order)
{
    uint64_t counts[OUTCOME_COUNT] = {0};
    uint32_t first_pair[OUTCOME_COUNT] = {0};
    size_t usual = 0;

    for (uint32_t i = 0; i < all->count; i++) {
        size_t outcome = outcome_of(d, all->at[i]);

        if (counts[outcome] == 0)
            first_pair[outcome] = i;
        counts[outcome]++;
        if (counts[outcome] >= counts[usual])
            usual = outcome;
    }

    order->pairs = all->count;
    order->pairs_alike = counts[usual];
    return all->at[first_pair[usual]];
}

/* Allocated: "step() at solver.cu:14, on stream 13" */
static char *describe_launch(const struct diagnosis *d, struct selected_launch launch)
{
    char *text = launch_text(d, launch.call);

    const struct op *op = inner_op(d, launch);
    if (op && op->kernel != NONE) {
        char *kernel = kernel_name(trace_text(d->t, d->t->kernels.at[op->kernel].name));
        set_text(&text, "%s() in %s", kernel, text);
        free(kernel);
    }

    char *stream = stream_text(d, call_at(d, launch.call)->stream);
    append(&text, ", on %s", stream);
    free(stream);
    return text;
}

/* Allocated. A launch is named by its kernel, unless it matters as the call that made the host
 * wait.
 */
static char *describe_link(const struct diagnosis *d, const struct link *link)
{
    if (launches_kernels(kind_at(d, link->call)) && link->kind != ORDER_HIDDEN_WAIT)
        return launch_text(d, link->call);
    return call_text(d, link->call);
}

static void list_links(const struct diagnosis *d, const struct chain *chain, struct order *order)
{
    for (uint32_t i = 0; i < chain->links.count; i++) {
        const struct link *link = &chain->links.at[i];
        char *call = describe_link(d, link);

        VEC_PUSH(&order->chain, xasprintf("%s %s", call, order_words[link->kind].link));
        if (link->kind == ORDER_HIDDEN_WAIT && chain->weakest == ORDER_HIDDEN_WAIT)
            set_text(&order->warning,
                     "only the hidden wait in %s orders them; change that call, and they may run "
                     "together",
                     call);
        free(call);
    }
}

static void explain_ordered(const struct diagnosis *d, const struct chain *chain,
                            struct order *order)
{
    const struct order_words *words = &order_words[chain->weakest];

    order->through = words->name;
    order->is_guaranteed = chain->weakest != ORDER_INFERRED;
    if (order->is_guaranteed)
        order->verdict = xstrdup("yes: the first must finish before the second starts");
    else
        order->verdict = xstrdup("probably: the second evidently waits for the first");
    list_links(d, chain, order);

    /* An order that the program has not asked for is one that it should not rely on. */
    if (chain->weakest >= ORDER_HIDDEN_WAIT)
        order->to_force_order = xstrdup(TO_FORCE_ORDER);
    order->to_allow_overlap = xstrdup(words->to_allow_overlap);
}

static double gpu_percent(const struct node *node)
{
    return 100.0 * node->share / WHOLE_UNIT;
}

/* Says why `late` started only after `early` had ended, although no rule made it. */
static void explain_no_overlap(const struct diagnosis *d, struct selected_launch early,
                               struct selected_launch late, struct order *order)
{
    const struct node *early_node = call_work(d->m, early.call);
    const struct node *late_node = call_work(d->m, late.call);
    int64_t finished_ns = time_on_gpu(d, early).end_ns;
    int64_t launched_ns = call_at(d, late.call)->end_ns;
    uint32_t ahead = work_before(d->m, d->m->work_of[late.call]);

    if (launched_ns >= finished_ns) {
        order->kept_apart_by =
            xasprintf("timing: the host launched one %s after the other had finished",
                      duration(launched_ns - finished_ns).text);
        order->to_allow_overlap = xstrdup("launch them closer together");
    } else if (ahead != NONE && d->m->nodes.at[ahead].end_ns >= finished_ns) {
        char *work = launch_text(d, d->m->nodes.at[ahead].call);

        order->kept_apart_by = xasprintf("other work: one of them was queued behind %s", work);
        order->to_allow_overlap = xstrdup("give that one a stream of its own");
        free(work);
    } else if (early_node->share + late_node->share > WHOLE_UNIT) {
        order->kept_apart_by = xasprintf(
            "size: the one that ran first takes %.0f%% of the GPU, and the other needs %.0f%%",
            gpu_percent(early_node), gpu_percent(late_node));
        order->to_allow_overlap =
            xstrdup("launch fewer blocks; but a full GPU has nothing to gain from overlap");
    } else {
        order->kept_apart_by = xstrdup(
            "unknown: other work may have filled the GPU, or the streams share a hardware queue");
        order->to_allow_overlap = xstrdup("try CUDA_DEVICE_MAX_CONNECTIONS=32");
    }
}

static void explain_unordered(const struct diagnosis *d, struct pair pair, struct order *order)
{
    if (is_one_graph(pair))
        order->to_force_order = xstrdup("give the graph an edge from the first to the second");
    else
        order->to_force_order = xstrdup(TO_FORCE_ORDER);

    bool have_records = pair.first.op != NONE && pair.second.op != NONE;
    if (have_records && order->overlap_ns) {
        order->verdict = xasprintf("no: nothing orders them, and they ran together for %s",
                                   duration(order->overlap_ns).text);
        return;
    }
    if (is_one_graph(pair)) {
        order->verdict = xstrdup("unknown: they did not overlap, but the trace lacks the edges of "
                                 "the graph that holds both");
        return;
    }
    if (!have_records) {
        order->verdict =
            xstrdup("no: nothing orders them; whether they overlapped is not on record");
        return;
    }

    order->verdict = xstrdup("no: nothing orders them, though they did not overlap in this run");
    if (time_on_gpu(d, pair.first).start_ns <= time_on_gpu(d, pair.second).start_ns)
        explain_no_overlap(d, pair.first, pair.second, order);
    else
        explain_no_overlap(d, pair.second, pair.first, order);
}

static void answer(const struct diagnosis *d, const pairs *all, struct order *order)
{
    struct pair pair = usual_pair(d, all, order);

    order->first = describe_launch(d, pair.first);
    order->second = describe_launch(d, pair.second);
    order->overlap_ns = together_ns(d, pair);

    struct chain chain = chain_of(d, pair);
    if (chain.weakest == ORDER_NONE)
        explain_unordered(d, pair, order);
    else
        explain_ordered(d, &chain, order);
    free(chain.links.at);
}

bool find_order(const struct diagnosis *d, const char *a, const char *b, struct order *order,
                struct error *err)
{
    selected_launches of_a = {0};
    selected_launches of_b = {0};
    pairs all = {0};
    bool ok = false;

    *order = (struct order){.process = process_text(d->t)};
    if (!select_launches(d->m, a, &of_a, err) || !select_launches(d->m, b, &of_b, err))
        goto out;

    /* The user may have named the later launch first. */
    all = pair_up(d->m, &of_a, &of_b);
    if (!all.count)
        all = pair_up(d->m, &of_b, &of_a);
    if (!all.count) {
        error_set(err, "'%s' and '%s' name one and the same launch", a, b);
        goto out;
    }

    answer(d, &all, order);
    ok = true;

out:
    free(of_a.at);
    free(of_b.at);
    free(all.at);
    return ok;
}

void order_free(struct order *order)
{
    free(order->process);
    free(order->first);
    free(order->second);

    free(order->verdict);
    texts_free(&order->chain);
    free(order->kept_apart_by);
    free(order->warning);
    free(order->to_force_order);
    free(order->to_allow_overlap);
}
