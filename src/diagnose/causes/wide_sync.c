/* wide-sync: a wait is needed, but for less than it covers. model/needs.c decides that. */
#include "diagnose/causes/cause.h"

/* Recording an event and waiting for it cost a few microseconds, so less surplus is no gain. */
#define MIN_SURPLUS_NS (50 * US)

struct wide_sync_evidence {
    const struct call_summary *enough; /* the last work that it is needed for */
    bool is_last_of_stream;
};

static bool claim_wait(const struct diagnosis *d, struct host_wait *wait)
{
    uint32_t node = map_get(&d->needs.enough, wait->call);

    if (wait->reason != BLOCK_BY_RULE || node == NONE || d->needs.of_call[wait->call] == NEED_LAST)
        return false;

    int64_t enough_ns = max64(d->m->nodes.at[node].end_ns, call_start_ns(d->m, wait->call));
    if (node_ready_ns(d->m, call_waits_at(d->m, wait->call)) - enough_ns < MIN_SURPLUS_NS)
        return false;

    wait->edit = EDIT_TAILORED;
    return true;
}

static void detect(struct diagnosis *d)
{
    for (uint32_t i = 0; i < d->first_fault && d->needs.enough.used; i++)
        if (cause_at(d, i) == CAUSE_WIDE_SYNC)
            changes_add(&d->changes, i)->awaits = map_get(&d->needs.enough, i);
}

static bool is_last_of_stream(const struct diagnosis *d, uint32_t work, uint32_t wait)
{
    for (uint32_t i = work + 1; i < wait; i++)
        if (call_work(d->m, i) && call_at(d, i)->stream == call_at(d, work)->stream)
            return false;
    return d->t->streams.at[call_at(d, work)->stream].kind != STREAM_LEGACY;
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct wide_sync_evidence *evidence = f->evidence;
    uint32_t work = d->m->nodes.at[map_get(&d->needs.enough, g->worst.call)].call;

    evidence->enough = finding_keep_call(f, d, work);
    evidence->is_last_of_stream = is_last_of_stream(d, work, g->worst.call);
}

static void word(const struct finding *f, struct words *words)
{
    const struct wide_sync_evidence *evidence = f->evidence;
    char *work = summary_as_launch(evidence->enough);

    set_text(&words->message, "%s is needed, but waits for more than it must", f->api);
    add_detail(words, "no work after %s reaches memory that the host or another process sees",
               work);

    if (evidence->is_last_of_stream)
        set_text(&words->fix, "wait only for %s, with cudaStreamSynchronize",
                 evidence->enough->stream);
    else
        set_text(&words->fix,
                 "record an event right after %s, and wait for that with cudaEventSynchronize",
                 work);
    free(work);
}

const struct cause_info wide_sync_cause = {
    .name = "wide-sync",
    .traits = TRAIT_IS_STEADY,
    .colour = COLOUR_NEEDLESS,

    .calls = EXPLICIT_WAITS,
    .why = "A wait guards memory that the host or another process uses next, but it also covers "
           "later work that cannot reach any such memory.",
    .fix = "wait for an event that is recorded right after the needed work",
    .before = "pack<<<g, b>>>(halo);\n"
              "interior<<<g, b>>>(field);\n"
              "cudaDeviceSynchronize();",
    .after = "pack<<<g, b>>>(halo);\n"
             "cudaEventRecord(packed);\n"
             "interior<<<g, b>>>(field);\n"
             "cudaEventSynchronize(packed);",

    .claim_wait = claim_wait,
    .detect = detect,
    .phase = PHASE_AFTER_WAITS,
    .evidence_size = sizeof(struct wide_sync_evidence),
    .gather = gather,
    .word = word,
};
