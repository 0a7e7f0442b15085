/* unexplained: the timeline shows that a call waited, and no rule says why. */
#include "diagnose/causes/cause.h"

/* What might explain it. */
struct unexplained_evidence {
    bool ran_under_fix;
    bool has_other_threads;
};

static bool claim_wait(const struct diagnosis *d, struct host_wait *wait)
{
    (void)d;
    return wait->reason == BLOCK_UNEXPLAINED;
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct unexplained_evidence *evidence = f->evidence;

    evidence->ran_under_fix = d->t->was_fixed;
    evidence->has_other_threads = d->m->free_threads && g->count;
    f->is_inferred = true;
}

static void word(const struct finding *f, struct words *words)
{
    const struct unexplained_evidence *evidence = f->evidence;

    set_text(&words->message, "%s ended with the GPU's work, and no rule says why", f->api);
    if (evidence->ran_under_fix)
        add_detail(words, "with very many streams, recording under --fix now and then holds a call "
                          "until the GPU has caught up; --no-record does not");
    if (evidence->has_other_threads)
        add_detail(words, "another thread's call may have held a lock in the driver");
}

const struct cause_info unexplained_cause = {
    .name = "unexplained",

    .calls = CALLS(OTHER),
    .why = "A call ended together with the GPU work that it evidently waited for, and no rule "
           "knows why.",
    .fix = "move the call to where the GPU is idle; `whywait probe` shows how this machine differs "
           "from the rules",

    .claim_wait = claim_wait,
    .evidence_size = sizeof(struct unexplained_evidence),
    .gather = gather,
    .word = word,
};
