/* Collects sightings into groups, with the evidence that each wait brings: which work it waited
 * for, and how long the GPU then had nothing to do. */
#include "base/hash.h"
#include "diagnose/diagnosis.h"
#include "wire/environment.h"
#include "wire/trace_format.h"

static int compare_spans(const void *left, const void *right)
{
    return compare64(((const struct span *)left)->start_ns, ((const struct span *)right)->start_ns);
}

int64_t spans_join(spans *list)
{
    uint32_t kept = 0;
    int64_t total_ns = 0;
    VEC_SORT(list, compare_spans);
    for (uint32_t i = 0; i < list->count; i++) {
        if (kept && list->at[i].start_ns <= list->at[kept - 1].end_ns)
            list->at[kept - 1].end_ns = max64(list->at[kept - 1].end_ns, list->at[i].end_ns);
        else
            list->at[kept++] = list->at[i];
    }
    list->count = kept;
    for (uint32_t i = 0; i < kept; i++)
        total_ns += list->at[i].end_ns - list->at[i].start_ns;
    return total_ns;
}

uint32_t span_after(const spans *list, int64_t ns)
{
    return VEC_BELOW(list, end_ns, ns + 1);
}

void tally_work(struct diagnosis *d, uint32_t group, uint32_t call, int64_t ns)
{
    const struct call *c = call_at(d, call);
    if (kind_at(d, call) == API_MEMSET && is_remedys_call(d, call))
        return; /* it zeroes a freed block, and is nothing that the user knows */
    uint64_t key = hash_word(site_of(&d->sites, c->stack)->key, key_pair(group, c->stream));
    key = hash_word(key, key_pair(call_kernel_name(d->t, c), c->name));
    uint32_t index = map_get(&d->tally_index, key);
    if (index == NONE)
        map_set(&d->tally_index, key,
                index = VEC_PUSH(&d->tallies, (struct tally){group, call, 0}));
    d->tallies.at[index].ns += ns;
}

uint32_t lasting_before(const struct diagnosis *d, uint32_t node)
{
    enum { MAX_STEPS = 64 }; /* over events and earlier waits */
    for (int step = 0; step < MAX_STEPS; step++) {
        model_ready_ns(d->m, &d->m->graph, NULL, node, &node);
        if (node == NONE || d->m->nodes.at[node].flags & NODE_HAS_DURATION)
            return node;
    }
    return NONE;
}

uint32_t last_awaited(const struct diagnosis *d, uint32_t call)
{
    const struct wait_info *step = call_wait(d->m, call);
    uint32_t node = call_waits_at(d->m, call);
    if (step->block_reason == BLOCK_QUEUE_FULL)
        return step->ahead;
    return node == NONE || step->block_reason == BLOCK_SYNC_LAUNCH ? node : lasting_before(d, node);
}

void tally_chain(struct diagnosis *d, uint32_t group, uint32_t node, struct span wait)
{
    for (; node != NONE; node = lasting_before(d, node)) {
        const struct node *n = &d->m->nodes.at[node];
        if (n->end_ns <= wait.start_ns)
            break;
        tally_work(d, group, n->call, overlap_ns(wait, (struct span){n->start_ns, n->end_ns}));
    }
}

static void add_idle_after(const struct diagnosis *d, struct group *g, const struct call *call)
{
    int64_t until_ns = next_work_ns(d, call);
    if (until_ns == INT64_MAX || until_ns == g->last_gap_ns)
        return;
    g->idle_after_ns += max64(0, until_ns - call->end_ns);
    g->last_gap_ns = until_ns;
}

void sight_also(struct diagnosis *d, uint32_t group, uint32_t call, enum replay_edit remedy)
{
    struct group *g = &d->groups.at[group];
    const struct call *c = call_at(d, call);
    int64_t own_ns = call_ns(c) - call_wait(d->m, call)->blocked_ns;
    d->group_of[call] = group;
    g->transfer_ns += own_ns;
    if (remedy != EDIT_NONE) {
        d->fix_of[call] = group;
        map_free(&d->replay_index); /* those replays did not know of this */
        g->edit = remedy;
        g->own_ns += own_ns;
    }
    if (call_wait(d->m, call)->blocked_ns >= MIN_WAIT_NS) {
        tally_chain(d, group, last_awaited(d, call), (struct span){c->start_ns, c->end_ns});
        add_idle_after(d, g, c);
    }
}

static uint64_t group_key(const struct diagnosis *d, const struct sighting *s)
{
    const struct call *call = call_at(d, s->call);
    const struct site *site = site_of(&d->sites, s->stack);
    /* A framework loads code, or finds the queue full, on dozens of its lines, and the advice is
     * one for all. */
    bool is_any_line = (s->is_start_up && s->cause == CAUSE_MODULE_LOAD) ||
                       (s->cause == CAUSE_QUEUE_FULL && d->t->own_format);
    uint64_t key = hash_word(is_any_line ? site->user_key : site->key, s->cause);
    if (site->user)
        return key;
    bool is_about_kernel = s->cause == CAUSE_LAUNCH_FAILED || s->cause == CAUSE_NARROW_LAUNCH;
    return hash_word(key, key_pair(call->name, is_about_kernel ? call_kernel_name(d->t, call) : 0));
}

bool is_remedys_call(const struct diagnosis *d, uint32_t call)
{
    return ends_with(trace_text(d->t, d->t->frames.at[call_at(d, call)->stack].module),
                     FIX_LIBRARY);
}

static bool is_judged(const struct diagnosis *d, const struct sighting *s)
{
    /* A fault or a hang is the program's, in whichever call it shows. */
    if (is_remedys_call(d, s->call) && s->cause != CAUSE_DEVICE_FAULT && s->cause != CAUSE_HANG)
        return false;
    int64_t ns = call_at(d, s->call)->start_ns;
    uint32_t next = span_after(&d->judged, ns);
    return !d->judged.count || causes[s->cause].least == SEVERITY_ERROR ||
           (next < d->judged.count && d->judged.at[next].start_ns <= ns);
}

uint32_t sight(struct diagnosis *d, struct sighting s)
{
    if (!is_judged(d, &s))
        return NONE;
    s.stack = s.stack ? s.stack : call_at(d, s.call)->stack;
    uint64_t key = group_key(d, &s);
    uint32_t index = map_get(&d->group_index, key);
    if (index == NONE)
        map_set(&d->group_index, key, index = VEC_PUSH(&d->groups, (struct group){.worst = s}));
    struct group *g = &d->groups.at[index];
    if (s.is_start_up == g->worst.is_start_up ? s.ns > g->worst.ns : g->worst.is_start_up)
        g->worst = s;
    g->sightings++;
    g->bytes += call_bytes(d->t, call_at(d, s.call));
    if (s.is_certain || s.ns >= MIN_WAIT_NS) {
        g->count++;
        g->blocked_ns += s.ns;
    }
    return index;
}
