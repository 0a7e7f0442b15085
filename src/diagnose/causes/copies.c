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

/* An imported trace may lack either figure, and a memset has no direction. */
void begin_copy_message(const struct finding *f, struct words *words)
{
    const struct copy_evidence *evidence = f->evidence;

    set_text(&words->message, "%s", f->api);
    if (evidence->bytes)
        append(&words->message, " of %s", size(evidence->bytes).text);

    if (evidence->direction == COPY_H2D)
        append(&words->message, " to the GPU");
    else if (evidence->direction == COPY_D2H)
        append(&words->message, " to the host");
    else if (evidence->direction == COPY_D2D)
        append(&words->message, " from device to device");
    else if (evidence->direction == COPY_H2H)
        append(&words->message, " from host to host");
}

void word_copy(const struct finding *f, struct words *words)
{
    const struct copy_evidence *evidence = f->evidence;

    /* In a library, the two calls are one to the user. */
    if (evidence->has_partner && !f->library)
        add_detail(words,
                   "the copy is Async, but the synchronization right after it makes it block");
    word_fix_advice(&evidence->fix_advice, f, words);

    if (!f->promises_saving)
        set_text(&words->fix, "nothing, if this fetches the result; else %s", sync_cause.fix);
    else if (evidence->direction == COPY_H2H)
        set_text(&words->fix, "use memcpy: a copy between host buffers waits in either form");
}
