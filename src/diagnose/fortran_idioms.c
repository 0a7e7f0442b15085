/* What a CUDA Fortran compiler puts around a launch shows as several calls from one line. */
#include "diagnose/fortran_idioms.h"

#include "diagnose/groups.h"

/* An array's descriptor has a few words for each of up to seven dimensions. */
enum { MAX_DESCRIPTOR_BYTES = 512 };
/* One statement makes a few calls for each argument. The limit keeps the search short. */
enum { MAX_CALLS_OF_A_STATEMENT = 64 };

/* What the calls of one statement do. */
struct statement {
    bool allocates, frees, launches;
    bool uploads_descriptor;
    bool copies_before_launch, copies_after_launch;
};

static bool is_on_same_line(const struct diagnosis *d, uint32_t call, uint32_t other)
{
    return !call_at(d, call)->stack || site_at(d, call)->key == site_at(d, other)->key;
}

/* A loop around one line repeats the statement, and each round ends with its free. */
static bool begins_round(const struct diagnosis *d, uint32_t call)
{
    return call && kind_at(d, call) == API_ALLOC && kind_at(d, call - 1) == API_FREE;
}

static void add_call(const struct diagnosis *d, uint32_t index, struct statement *s)
{
    const struct call *call = call_at(d, index);
    enum api_kind kind = kind_at(d, index);

    s->allocates |= kind == API_ALLOC;
    s->frees |= kind == API_FREE;
    s->launches |= kind == API_LAUNCH;
    if (kind != API_COPY)
        return;

    bool is_small = call_bytes(d->t, call) <= MAX_DESCRIPTOR_BYTES;

    s->uploads_descriptor |= call->direction == COPY_H2D && is_small;
    if (s->launches)
        s->copies_after_launch |= call->direction != COPY_H2D;
    else
        s->copies_before_launch |= call->direction == COPY_D2D || !is_small;
}

static struct statement statement_around(const struct diagnosis *d, uint32_t call)
{
    int64_t earliest = max64(0, (int64_t)call - MAX_CALLS_OF_A_STATEMENT);
    int64_t end = min64(d->t->calls.count, (int64_t)call + MAX_CALLS_OF_A_STATEMENT);
    struct statement s = {0};
    uint32_t first = call;

    while (first > earliest && is_on_same_line(d, first - 1, call) && !begins_round(d, first))
        first--;

    for (uint32_t i = first; i < end; i++) {
        if (!is_on_same_line(d, i, call) || (i != first && begins_round(d, i)))
            break;
        add_call(d, i, &s);
    }
    return s;
}

enum fortran_idiom find_fortran_idiom(const struct diagnosis *d, const struct group *g,
                                      const struct finding *f)
{
    /* A pageable copy is an Async one, which only the user writes. */
    bool is_copy = f->cause == CAUSE_BLOCKING_COPY || f->cause == CAUSE_READBACK;
    bool is_allocation = cause_info(f->cause)->topic == TOPIC_ALLOCATION;

    if (!is_copy && !is_allocation)
        return FORTRAN_NO_IDIOM;
    if (!may_be_cuda_fortran(&f->site, site_of(&d->sites, g->worst.stack)->library))
        return FORTRAN_NO_IDIOM;

    struct statement s = statement_around(d, g->worst.call);

    if (s.copies_before_launch && s.copies_after_launch)
        return FORTRAN_SECTION;
    if (s.allocates && s.uploads_descriptor && s.launches && s.frees)
        return FORTRAN_DESCRIPTOR;
    if (is_copy && !s.launches && group_has_fix(g) && is_fortran_assignment(f->source_line))
        return FORTRAN_ASSIGNMENT;
    return FORTRAN_NO_IDIOM;
}
