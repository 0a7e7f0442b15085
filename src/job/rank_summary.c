/* Looks things up in a rank's summary, and owns its memory. rank.c makes it. */
#include <stdlib.h>

#include "job/rank.h"

void rank_shift(struct rank_summary *s, int64_t by_ns)
{
    for (uint32_t i = 0; i < s->visits.count; i++) {
        s->visits.at[i].span.start_ns += by_ns;
        s->visits.at[i].span.end_ns += by_ns;
    }
    for (uint32_t i = 0; i < s->edges.count; i++)
        s->edges.at[i].at_ns += by_ns;
}

uint32_t rank_reason(const struct rank_summary *s, uint64_t key)
{
    for (uint32_t i = 0; i < s->reasons.count; i++)
        if (s->reasons.at[i].key == key)
            return i;
    return NONE;
}

const struct promise *rank_promise(const struct rank_summary *s, uint64_t identity)
{
    for (uint32_t i = 0; i < s->promises.count; i++)
        if (s->promises.at[i].identity == identity)
            return &s->promises.at[i];
    return NULL;
}

void place_free(struct finding *place)
{
    if (place)
        finding_free(place);
    free(place);
}

void rank_summary_free(struct rank_summary *s)
{
    if (!s)
        return;

    for (uint32_t i = 0; i < s->reasons.count; i++)
        place_free(s->reasons.at[i].at);
    for (uint32_t i = 0; i < s->sites.count; i++)
        place_free(s->sites.at[i].at);

    free(s->visits.at);
    free(s->edges.at);
    free(s->attendances.at);
    free(s->communicators.at);
    free(s->sites.at);
    free(s->reasons.at);
    free(s->shares.at);
    free(s->promises.at);
    free(s->process);
    free(s->path);
    free(s->last_seen);
    free(s);
}
