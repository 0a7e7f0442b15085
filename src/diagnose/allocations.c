/* Allocating and freeing again and again, which costs time even when nothing is waited for. */
#include "diagnose/diagnosis.h"

/* An allocation is repeated if one from the same place has been freed before. Where a trace has no
 * addresses, any free of that kind of memory stands for that. */
void find_repeated_allocations(struct diagnosis *d)
{
    struct map allocation_at = {0}, freed = {0};
    bool has_addresses = d->t->evidence & SHOWS_ADDRESSES;
    d->is_repeated = xcalloc(d->t->calls.count, sizeof *d->is_repeated);
    for (uint32_t i = 0; i < d->fault; i++) {
        const struct call *call = call_at(d, i);
        enum api_kind kind = kind_at(d, i);
        if (call->result || (kind != API_ALLOC && kind != API_FREE) || call->flags & CALL_POOLED)
            continue;
        uint64_t address =
            has_addresses ? call_object(d->t, call) : call_api(d->t, call)->memory == MEMORY_PINNED;
        uint32_t made = kind == API_ALLOC ? i : map_get(&allocation_at, address);
        if (made == NONE)
            continue;
        uint64_t place = has_addresses ? call_at(d, made)->stack : address;
        uint32_t spare = map_get(&freed, place) == NONE ? 0 : map_get(&freed, place);
        if (kind == API_ALLOC)
            map_set(&allocation_at, address, i);
        d->is_repeated[i] = kind == API_ALLOC ? spare > 0 : d->is_repeated[made];
        map_set(&freed, place, kind == API_FREE ? spare + 1 : spare - (spare > 0));
    }
    map_free(&allocation_at);
    map_free(&freed);
}

static void describe(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    const struct call *call = call_at(d, g->worst.call);
    f->is_inferred = !(d->t->evidence & SHOWS_ADDRESSES);
    if (f->is_inferred)
        add_detail(
            f, "inferred: the trace has no addresses, so any earlier free counts as this buffer's");
    const char *doing = kind_at(d, g->worst.call) == API_FREE ? "frees"
                        : call->memory == MEMORY_PINNED       ? "pins"
                                                              : "allocates";
    set_text(&f->words.message, "%s %s %s again and again", f->api, doing,
             call_bytes(d->t, call) ? size(call_bytes(d->t, call)).text : "memory");
}

/* A free that waits, now or after other fixes, stays a `free`. */
void diagnose_allocations(struct diagnosis *d)
{
    for (uint32_t i = 0; i < d->fault; i++) {
        if (!d->is_repeated[i] ||
            (d->group_of[i] != NONE && group_is_finding(&d->groups.at[d->group_of[i]])))
            continue;
        uint32_t group =
            sight(d, (struct sighting){CAUSE_SLOW_ALLOC, describe, i, .ns = call_ns(call_at(d, i)),
                                       .is_certain = true});
        if (group != NONE)
            sight_also(d, group, i, EDIT_REMOVE);
    }
}
