/* Replays a run with a chosen set of fixes. With few groups the same set comes up again and again,
 * and a replay of a long trace takes most of a second, so each result is kept. */
#include "diagnose/replays.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/progress.h"
#include "model/costs.h"

void choose_no_fixes(const struct diagnosis *d, uint8_t *edits)
{
    memset(edits, EDIT_NONE, d->groups.count);
}

static void choose_all_but(const struct diagnosis *d, enum cause_trait trait, uint8_t *edits)
{
    for (uint32_t i = 0; i < d->groups.count; i++) {
        const struct group *g = &d->groups.at[i];

        edits[i] = has_trait(g->worst.cause, trait) ? EDIT_NONE : g->edit;
    }
}

void choose_all_fixes(const struct diagnosis *d, uint8_t *edits)
{
    choose_all_but(d, TRAIT_HAS_NO_REMEDY, edits);
}

void choose_call_fixes(const struct diagnosis *d, uint8_t *edits)
{
    choose_all_but(d, TRAIT_IS_IDLING, edits);
}

void choose_problem(const struct diagnosis *d, uint32_t group, uint8_t *edits)
{
    for (uint32_t i = 0; i < d->groups.count; i++) {
        const struct group *g = &d->groups.at[i];

        edits[i] = g->lead == d->groups.at[group].lead ? g->edit : EDIT_NONE;
    }
}

struct scenario scenario_of(const struct diagnosis *d, const uint8_t *edits)
{
    return (struct scenario){
        .fix_of = d->fix_of,
        .fix_of_segment = d->fix_of_segment,
        .edits = edits,
        .changes = &d->changes,
    };
}

static bool lets_host_go_on(const struct diagnosis *d, uint32_t call)
{
    enum replay_edit edit =
        d->fix_of[call] == NONE ? EDIT_NONE : d->groups.at[d->fix_of[call]].edit;

    return edit == EDIT_NO_WAIT || edit == EDIT_ASYNC || edit == EDIT_REMOVE;
}

/* Each wait of the margin goes with the first later one that has its name and its stack. */
void fix_lead_in(struct diagnosis *d)
{
    const struct trace *t = d->t;
    uint32_t first_own = VEC_BELOW(&t->calls, start_ns, own_span(t).start_ns);
    struct map first_alike = {0};

    for (uint32_t i = first_own ? t->calls.count : 0; i-- > 0;) {
        if (!d->m->wait_of[i])
            continue;

        uint64_t key = key_pair(call_at(d, i)->stack, call_at(d, i)->name);
        uint32_t alike = map_get(&first_alike, key);

        if (i >= first_own) {
            map_set(&first_alike, key, i);
        } else if (alike != NONE && lets_host_go_on(d, alike)) {
            d->fix_of[i] = d->fix_of[alike];
            d->lead_in = first_own;
        }
    }
    map_free(&first_alike);
}

bool has_fix(const struct diagnosis *d)
{
    for (uint32_t i = 0; i < d->groups.count; i++)
        if (d->groups.at[i].edit != EDIT_NONE)
            return true;
    return false;
}

/* Groups without an edit do not count, so that a key outlasts the adding of such groups. */
static uint64_t key_of(const struct diagnosis *d, const uint8_t *edits)
{
    uint64_t key = 0;

    for (uint32_t i = 0; i < d->groups.count; i++)
        if (edits[i] != EDIT_NONE)
            key = hash_word(key, key_pair(i, edits[i]));
    return key;
}

static struct scenario begin_replay(const struct diagnosis *d, const uint8_t *edits)
{
    struct scenario scenario = scenario_of(d, edits);

    if (!d->t->slice.outline)
        progress_show("replaying", trace_text(d->t, d->t->path), 0, 0);
    scenario.without_recorder = true;
    scenario.lead_in = d->lead_in;
    return scenario;
}

static int64_t remember(struct diagnosis *d, const uint8_t *edits, int64_t ns)
{
    uint32_t index = VEC_PUSH(&d->replays_ns, ns);

    map_set(&d->replay_index, key_of(d, edits), index);
    d->replayed_groups = d->groups.count;
    return ns;
}

int64_t replayed_ns(struct diagnosis *d, const uint8_t *edits)
{
    uint64_t key = key_of(d, edits);
    uint32_t known = map_get(&d->replay_index, key);

    if (key == 0 && d->unfixed_ns)
        return d->unfixed_ns;
    if (known != NONE)
        return d->replays_ns.at[known];

    struct scenario scenario = begin_replay(d, edits);
    return remember(d, edits, replay(d->m, &scenario, NULL));
}

void replay_without_profiler(struct diagnosis *d)
{
    if (!has_profiler_cost(d->m))
        return;

    /* This is also the replay that all savings are measured from. It makes no fix, so it stays
     * valid whatever fixes are added. */
    uint8_t *edits = xmalloc(d->groups.count);
    choose_no_fixes(d, edits);

    struct scenario scenario = begin_replay(d, edits);
    d->unfixed_ns = replay_ends(d->m, &scenario, &d->m->bare_end_ns);
    free(edits);
}

int64_t replayed_unchanged_ns(struct diagnosis *d)
{
    if (has_profiler_cost(d->m))
        return replay(d->m, &(struct scenario){0}, NULL);

    /* With nothing to take out, this is the replay that all savings are measured from. */
    uint8_t *edits = xmalloc(d->groups.count);
    choose_no_fixes(d, edits);
    int64_t ns = replayed_ns(d, edits);

    free(edits);
    return ns;
}

int64_t *replayed_waits_ns(struct diagnosis *d, const uint8_t *edits)
{
    int64_t *waits_ns = xcalloc(d->m->waits.count, sizeof *waits_ns);
    struct scenario scenario = begin_replay(d, edits);

    remember(d, edits, replay_pending(d->m, &scenario, waits_ns));
    return waits_ns;
}
