/* queue-full: a launch waits for room in its stream's queue. */
#include "diagnose/causes/cause.h"

struct queue_full_evidence {
    int64_t queue_depth;
};

static bool claim_wait(const struct diagnosis *d, struct host_wait *wait)
{
    (void)d;
    if (wait->reason != BLOCK_QUEUE_FULL)
        return false;

    wait->edit = EDIT_NO_WAIT;
    return true;
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct queue_full_evidence *evidence = f->evidence;

    evidence->queue_depth = d->m->profile.queue_depth;
    f->is_inferred = !(call_at(d, g->worst.call)->flags & CALL_QUEUE_FULL);
    f->is_upper_bound = true; /* the replay has a queue without end */
}

static void word(const struct finding *f, struct words *words)
{
    const struct queue_full_evidence *evidence = f->evidence;
    const char *source =
        f->is_inferred ? "inferred from how much was pending" : "the driver said that it was full";

    set_text(&words->message, "%s waits for room in the launch queue", f->api);
    add_detail(words, "%s; a stream holds about %s operations", source,
               grouped((uint64_t)evidence->queue_depth).text);
}

const struct cause_info queue_full_cause = {
    .name = "queue-full",
    .traits = TRAIT_HIDES_NO_WAIT,
    .topic = TOPIC_QUEUE_FULL,
    .colour = COLOUR_LAUNCH,

    .calls = CALLS(LAUNCH) | CALLS(GRAPH_LAUNCH) | CALLS(COPY) | CALLS(MEMSET),
    .why = "A stream holds about a thousand operations, fewer with large arguments. When it is "
           "full, a launch waits for room. The GPU is then the bottleneck, so this seldom costs "
           "time.",
    .fix = "launch fewer and larger kernels or a CUDA graph, or do the host's other work first",
    .before = "for (i = 0; i < n; i++)\n"
              "    row<<<1, b>>>(i);",
    .after = "rows<<<n, b>>>();",

    .claim_wait = claim_wait,
    .evidence_size = sizeof(struct queue_full_evidence),
    .gather = gather,
    .word = word,
};
