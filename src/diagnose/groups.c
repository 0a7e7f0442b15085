/* Collects occurrences into groups, one for each cause and site. */
#include "diagnose/groups.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "wire/environment.h"

bool is_call_of_fix(const struct diagnosis *d, uint32_t call)
{
    uint32_t module = frame_at(d->t, call_at(d, call)->stack)->module;

    return ends_with(trace_text(d->t, module), FIX_LIBRARY);
}

static bool is_reported(const struct diagnosis *d, const struct occurrence *o)
{
    if (o->is_between_calls)
        return true;

    /* What explains a wait belongs to the slice that has the wait. */
    if (!is_own_call(d, o->call) && !has_trait(o->cause, TRAIT_EXPLAINS_WAIT))
        return false;
    if (is_call_of_fix(d, o->call) && !has_trait(o->cause, TRAIT_IN_ANY_CALL))
        return false;

    /* An error outside the selected time is an error all the same. */
    bool counts_anywhere = cause_info(o->cause)->min_severity == SEVERITY_ERROR;

    return counts_anywhere || is_selected_time(&d->regions, call_start_ns(d->m, o->call));
}

static uint64_t hash_name(uint64_t seed, const struct trace *t, uint32_t name)
{
    return hash_text(seed, trace_text(t, name));
}

/* The one identity of a finding: its cause and its site. It groups the occurrences of a process,
 * and the findings of a job. Without a line of the user's, the call's name stands for the site. */
static uint64_t identity_of(const struct diagnosis *d, const struct occurrence *o)
{
    const struct call *call = call_at(d, o->call);
    const struct site *site = site_of(&d->sites, o->stack);
    uint64_t place = o->grouping == GROUP_BY_SITE ? site->key : site->user_key;
    uint64_t identity = hash_word(o->grouping == GROUP_WHOLE_PROCESS ? 0 : place, o->cause);

    if (site->user || o->is_between_calls || o->grouping == GROUP_WHOLE_PROCESS)
        return identity;

    identity = hash_name(identity, d->t, d->t->call_names.at[call->name].name);
    if (has_trait(o->cause, TRAIT_PER_KERNEL))
        identity = hash_name(identity, d->t, call_kernel_name(d->t, call));
    return identity;
}

/* A finding is shown at its worst occurrence. So one with a line of the user's goes before a longer
 * one on a library's own thread. */
static bool is_worse(const struct diagnosis *d, const struct occurrence *a,
                     const struct occurrence *b)
{
    if (a->is_start_up != b->is_start_up)
        return b->is_start_up;

    if (a->grouping == GROUP_WHOLE_PROCESS) {
        bool has_line = site_of(&d->sites, a->stack)->user;
        if (has_line != (bool)site_of(&d->sites, b->stack)->user)
            return has_line;
    }
    return a->lost_ns > b->lost_ns;
}

static void set_worst(struct group *g, const struct occurrence *o)
{
    free((void *)g->worst.details);
    g->worst = *o;
    if (o->details)
        g->worst.details = memcpy(xmalloc(o->details_size), o->details, o->details_size);
}

/* An occurrence that took no time still weighs a little, since it may once others are fixed. */
static void add_weight(const struct diagnosis *d, struct group *g, const struct occurrence *o)
{
    struct span call = call_span(d->m, o->call);
    int64_t weight_ns = max64(o->lost_ns, MIN_WAIT_NS);

    g->weight_ns += weight_ns;
    if (has_trait(o->cause, TRAIT_IS_IDLING) ||
        spans_contain(&d->span, (call.start_ns + call.end_ns) / 2))
        g->weight_in_span_ns += weight_ns;
}

static void weigh_stack(struct diagnosis *d, uint32_t group, const struct occurrence *o)
{
    struct group *g = &d->groups.at[group];
    uint64_t key = key_pair(group, o->stack);
    int64_t us = map_get_or(&d->stack_weights_us, key, 0) + max64(o->lost_ns, MIN_WAIT_NS) / US;

    map_set(&d->stack_weights_us, key, (uint32_t)min64(us, NONE - 1));
    if (us * US > g->usual_stack_ns) {
        g->usual_stack = o->stack;
        g->usual_stack_ns = us * US;
    }
}

void refute_occurrence(struct diagnosis *d, struct occurrence o)
{
    o.stack = call_at(d, o.call)->stack;
    VEC_PUSH(&d->refuted, identity_of(d, &o));
}

uint64_t verdict_key(const struct diagnosis *d, const struct group *g)
{
    const struct occurrence *o = &g->worst;
    bool is_by_need =
        o->cause == CAUSE_SYNC || o->cause == CAUSE_WIDE_SYNC || o->cause == CAUSE_NEEDLESS_SYNC;

    if (!is_by_need || o->is_between_calls || d->needs.of_call[o->call] == NEED_LAST)
        return g->identity;
    return line_key(d->m, &d->sites, o->call);
}

uint32_t add_occurrence(struct diagnosis *d, struct occurrence o)
{
    if (!is_reported(d, &o))
        return NONE;
    if (!o.stack && !o.is_between_calls)
        o.stack = call_at(d, o.call)->stack;

    uint64_t identity = identity_of(d, &o);
    const struct run_facts *run = d->options->run;

    if (run && map_get(&run->refuted, identity) != NONE)
        return NONE;

    uint32_t index = map_get(&d->group_index, identity);

    if (index == NONE) {
        index = VEC_PUSH(&d->groups, (struct group){.identity = identity, .lead = d->groups.count});
        map_set(&d->group_index, identity, index);
    }

    struct group *g = &d->groups.at[index];

    if (!g->occurrences || is_worse(d, &o, &g->worst))
        set_worst(g, &o);
    if (!g->occurrences && run)
        g->waits_elsewhere = map_get(&run->confirmed, identity) != NONE ||
                             map_get(&run->confirmed, verdict_key(d, g)) != NONE;
    g->occurrences++;
    add_weight(d, g, &o);
    weigh_stack(d, index, &o);
    g->bytes += call_bytes(d->t, call_at(d, o.call));

    if (o.always_counts || o.lost_ns >= MIN_WAIT_NS) {
        g->count++;
        g->blocked_ns += o.lost_ns;
    } else if (o.lost_ns > 0) {
        g->short_count++;
        g->short_ns += o.lost_ns;

        /* A slice passes on half of its share, since slices differ. Their sum then decides. */
        g->has_many_short = g->short_ns >= SIGNIFICANT_NS / (run ? 2 * run->slices : 1);
    }
    return index;
}

static void add_idle_after(const struct diagnosis *d, struct group *g, const struct call *call)
{
    int64_t gap_end_ns = next_work_ns(&d->busy, call);

    if (gap_end_ns == INT64_MAX || gap_end_ns == g->last_gap_end_ns)
        return;

    g->idle_after_ns += max64(0, gap_end_ns - call->end_ns);
    g->last_gap_end_ns = gap_end_ns;
}

static void set_edit(struct diagnosis *d, uint32_t group, enum replay_edit edit)
{
    /* Any replay so far that made this fix has left a part of it out. */
    if (group < d->replayed_groups)
        map_free(&d->replay_index);
    d->groups.at[group].edit = edit;
}

void edit_call(struct diagnosis *d, uint32_t group, uint32_t call, enum replay_edit edit)
{
    /* Any replay so far has made another group's fix to this call. */
    if (d->fix_of[call] != NONE && d->fix_of[call] != group)
        map_free(&d->replay_index);

    d->fix_of[call] = group;
    set_edit(d, group, edit);
}

void add_segment_to_group(struct diagnosis *d, uint32_t group, uint32_t segment)
{
    d->fix_of_segment[segment] = group;
    set_edit(d, group, EDIT_REMOVE);
}

void add_call_to_group(struct diagnosis *d, uint32_t group, uint32_t call, enum replay_edit edit)
{
    struct group *g = &d->groups.at[group];
    int64_t own_ns = call_duration_ns(d->m, call) - blocked_ns_at(d, call);

    d->group_of[call] = group;
    g->own_ns += own_ns;

    if (edit != EDIT_NONE) {
        edit_call(d, group, call, edit);
        g->edited_own_ns += own_ns;
    }

    if (blocked_ns_at(d, call) >= MIN_WAIT_NS) {
        tally_chain(d, group, last_awaited_work(d->m, call), call_span(d->m, call));
        add_idle_after(d, g, call_at(d, call));
    }
}

void tally_work(struct diagnosis *d, uint32_t group, uint32_t call, int64_t ns)
{
    const struct call *launch = call_at(d, call);

    /* --fix zeroes each freed block, which is no work that the user knows. */
    if (kind_at(d, call) == API_MEMSET && is_call_of_fix(d, call))
        return;

    uint64_t key = hash_word(site_at(d, call)->key, key_pair(group, launch->stream));
    key = hash_word(key, key_pair(call_kernel_name(d->t, launch), launch->name));

    uint32_t index = map_get(&d->tally_index, key);

    if (index == NONE) {
        index = VEC_PUSH(&d->tallies, (struct tally){.group = group, .call = call});
        map_set(&d->tally_index, key, index);
    }
    d->tallies.at[index].ns += ns;
}

void tally_chain(struct diagnosis *d, uint32_t group, uint32_t node, struct span wait)
{
    for (; node != NONE; node = work_before(d->m, node)) {
        const struct node *work = &d->m->nodes.at[node];
        struct span span = {work->start_ns, work->end_ns};

        if (span.end_ns <= wait.start_ns)
            break;
        tally_work(d, group, work->call, overlap_ns(wait, span));
    }
}

static int compare_tallies(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;

    if (a->group != b->group)
        return compare64(a->group, b->group);
    if (a->ns != b->ns)
        return compare64(b->ns, a->ns);
    return compare64(a->call, b->call);
}

void tallies_finish(struct diagnosis *d)
{
    VEC_SORT(&d->tallies, compare_tallies);

    for (uint32_t i = d->tallies.count; i-- > 0;)
        d->groups.at[d->tallies.at[i].group].first_tally = i;
}

void groups_free(struct diagnosis *d)
{
    for (uint32_t i = 0; i < d->groups.count; i++) {
        free((void *)d->groups.at[i].worst.details);
        free(d->groups.at[i].pays_with.at);
    }

    free(d->groups.at);
    free(d->tallies.at);
    map_free(&d->group_index);
    map_free(&d->tally_index);
    map_free(&d->stack_weights_us);
    free(d->group_of);
    free(d->fix_of);
    changes_free(&d->changes);
    free(d->fix_of_segment);
}
