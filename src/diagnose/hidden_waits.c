/* In a replay with every fix made, the calls that find work pending are those that would wait. */
#include "diagnose/hidden_waits.h"

#include <stdlib.h>

#include "diagnose/groups.h"
#include "diagnose/replays.h"

/* A replay places each launch to within a few microseconds, so a shorter wait in it is noise. */
#define MIN_HIDDEN_NS (20 * US)

/* A loop reads back a few values in a row. More than that, and the copies are the work. */
enum { MAX_COPIES_SKIPPED = 8 };

static bool may_hide_waits(const struct diagnosis *d)
{
    for (uint32_t i = 0; i < d->groups.count; i++) {
        const struct group *g = &d->groups.at[i];

        if (g->edit != EDIT_NONE && !has_trait(g->worst.cause, TRAIT_HIDES_NO_WAIT))
            return true;
    }
    return false;
}

/* The work that a call would wait for. The copies that other findings are about say less than the
 * work before them. */
static uint32_t hidden_work(const struct diagnosis *d, uint32_t call)
{
    uint32_t last = work_before(d->m, call_waits_at(d->m, call));
    uint32_t node = last;

    for (int skipped = 0; node != NONE && skipped < MAX_COPIES_SKIPPED; skipped++) {
        uint32_t launch = d->m->nodes.at[node].call;

        if (kind_at(d, launch) != API_COPY || d->fix_of[launch] == NONE)
            return node;
        node = work_before(d->m, node);
    }
    return last;
}

static void add_hidden_wait(struct diagnosis *d, uint32_t call, int64_t ns)
{
    uint32_t group = d->fix_of[call];
    struct group *g = &d->groups.at[group];

    /* An Async copy and the wait after it are one occurrence, which the copy counts. */
    bool is_partner = kind_at(d, call) != kind_at(d, g->worst.call) &&
                      call_api(d->t, call_at(d, g->worst.call))->async;

    if (blocked_ns_at(d, call) < MIN_WAIT_NS && !is_partner)
        g->hidden_count++;
    g->hidden_ns += ns;

    /* A group that has not waited yet has no other way to name its work. */
    uint32_t work = g->blocked_ns ? NONE : hidden_work(d, call);

    if (work != NONE)
        tally_work(d, group, d->m->nodes.at[work].call, 0);
}

static void drop_idle_fix(struct group *g)
{
    bool is_only_listed = g->worst.always_counts && !g->blocked_ns && !g->hidden_ns &&
                          !has_trait(g->worst.cause, TRAIT_COSTS_WHEN_IDLE);

    if (!group_is_finding(g)) {
        g->edit = EDIT_NONE;
    } else if (is_only_listed) {
        g->skipped_edit = g->edit;
        g->edit = EDIT_NONE;
    }
}

void find_hidden_waits(struct diagnosis *d)
{
    if (!may_hide_waits(d))
        return;

    uint8_t *edits = xmalloc(d->groups.count);
    choose_call_fixes(d, edits);
    int64_t *waits_ns = replayed_waits_ns(d, edits);

    for (uint32_t call = d->lead_in; call < d->t->calls.count; call++)
        if (d->fix_of[call] != NONE && waits_ns[d->m->wait_of[call]] >= MIN_HIDDEN_NS)
            add_hidden_wait(d, call, waits_ns[d->m->wait_of[call]]);

    for (uint32_t i = 0; i < d->groups.count; i++)
        drop_idle_fix(&d->groups.at[i]);

    free(waits_ns);
    free(edits);
}
