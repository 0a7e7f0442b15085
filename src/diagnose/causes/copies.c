/* The evidence that the three causes about copies share. */
#include "diagnose/causes/copies.h"

void gather_copy(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct copy_evidence *evidence = f->evidence;
    const struct host_wait *wait = g->worst.details;
    const struct call *call = call_at(d, g->worst.call);

    evidence->bytes = call_bytes(d->t, call);
    evidence->direction = call->direction;
    evidence->is_pageable = call->memory == MEMORY_PAGEABLE;
    evidence->has_partner = wait->partner != NONE;
    evidence->fix_advice = advise_removal(d, g, f);
}

const char *partner_phrase(const struct copy_evidence *evidence)
{
    return evidence->has_partner ? ", with the wait right after it," : "";
}

void word_copy(const struct finding *f, struct words *words)
{
    const struct copy_evidence *evidence = f->evidence;

    word_fix_advice(&evidence->fix_advice, f, words);

    if (!f->promises_saving)
        set_text(&words->fix, "nothing, if this fetches the result; else %s", sync_cause.fix);
    else if (evidence->direction == COPY_H2H)
        set_text(&words->fix, "use memcpy: a copy between host buffers waits in either form");
}
