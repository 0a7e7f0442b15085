/* What each fix would gain, from replays. Waits hide each other, so each group is replayed twice:
 * fixed alone, and left alone while all others are fixed. It is rated by the larger gain. */
#include <stdlib.h>

#include "base/hash.h"
#include "base/progress.h"
#include "diagnose/diagnosis.h"

#define MIN_HIDDEN_NS (20 * US)
/* Replays are rationed, so that the time stays linear in the trace however many findings it has. */
enum { REPLAYED_CALLS = 1500000, MIN_REPLAYED_GROUPS = 3, MAX_PARTNERS = 6 };

struct bench {
    struct diagnosis *d;
    uint8_t *edits;
    int64_t baseline_ns, all_fixed_ns;
};

static void fix_all(struct bench *b, bool fixed)
{
    for (uint32_t i = 0; i < b->d->groups.count; i++)
        b->edits[i] = fixed ? b->d->groups.at[i].edit : EDIT_NONE;
}

static uint64_t key_of(const struct bench *b)
{
    uint64_t key = 0;
    for (uint32_t i = 0; i < b->d->groups.count; i++)
        key = b->edits[i] ? hash_word(key, key_pair(i, b->edits[i])) : key;
    return key;
}

/* `pending_ns` may be NULL. */
static int64_t run(const struct bench *b, int64_t *pending_ns)
{
    struct diagnosis *d = b->d;
    struct scenario s = {d->fix_of, b->edits, .without_recorder = true};
    progress_show("replaying", trace_text(d->t, d->t->path), 0, 0);
    int64_t ns = pending_ns ? replay_pending(d->m, &s, pending_ns) : replay(d->m, &s, NULL);
    map_set(&d->replay_index, key_of(b), VEC_PUSH(&d->replays_ns, ns));
    return ns;
}

/* With few groups, the same set of fixes comes up again and again. */
static int64_t end_ns(struct bench *b)
{
    uint32_t index = map_get(&b->d->replay_index, key_of(b));
    return index == NONE ? run(b, NULL) : b->d->replays_ns.at[index];
}

static bool may_hide_waits(const struct diagnosis *d)
{
    for (const struct group *g = d->groups.at; g && g < d->groups.at + d->groups.count; g++)
        if (g->edit != EDIT_NONE && g->worst.cause != CAUSE_QUEUE_FULL)
            return true;
    return false;
}

/* It is listed only because it could wait. A free costs time even so. */
static bool is_harmless(const struct group *g)
{
    return g->worst.is_certain && !g->blocked_ns && !g->hidden_ns && g->worst.cause != CAUSE_FREE;
}

/* What a call would wait for. The copies that other findings are about say less than the work
 * before them. */
static uint32_t hidden_work(const struct diagnosis *d, uint32_t call)
{
    enum { MAX_COPIES = 8 };
    uint32_t last = lasting_before(d, call_waits_at(d->m, call)), node = last;
    for (int step = 0; node != NONE && step < MAX_COPIES; step++, node = lasting_before(d, node))
        if (kind_at(d, d->m->nodes.at[node].call) != API_COPY ||
            d->fix_of[d->m->nodes.at[node].call] == NONE)
            return node;
    return last;
}

/* With every fix made, the calls that find work pending are those that the first waits hid. */
void find_hidden_waits(struct diagnosis *d)
{
    if (!may_hide_waits(d))
        return;
    struct bench b = {d, .edits = xcalloc(d->groups.count, 1)};
    int64_t *pending_ns = xcalloc(d->m->waits.count, sizeof *pending_ns);
    fix_all(&b, true);
    run(&b, pending_ns);
    for (uint32_t i = 0; i < d->t->calls.count; i++) {
        struct group *g = d->fix_of[i] == NONE ? NULL : &d->groups.at[d->fix_of[i]];
        if (!g || pending_ns[d->m->wait_of[i]] < MIN_HIDDEN_NS)
            continue;
        g->hidden_count += call_wait(d->m, i)->blocked_ns < MIN_WAIT_NS &&
                           (kind_at(d, i) == kind_at(d, g->worst.call) ||
                            !call_api(d->t, call_at(d, g->worst.call))->async);
        g->hidden_ns += pending_ns[d->m->wait_of[i]];
        uint32_t work = hidden_work(d, i);
        if (!g->blocked_ns && work != NONE)
            tally_work(d, d->fix_of[i], d->m->nodes.at[work].call, 0);
    }
    for (struct group *g = d->groups.at; g && g < d->groups.at + d->groups.count; g++) {
        if (group_is_finding(g) && is_harmless(g))
            g->declined = g->edit;
        if (!group_is_finding(g) || is_harmless(g))
            g->edit = EDIT_NONE;
    }
    free(pending_ns);
    free(b.edits);
}

/* What is suppressed stays in the program, so every replay keeps its wait. */
void keep_suppressed_waits(struct diagnosis *d)
{
    const struct suppressions *s = d->options->suppressions;
    for (uint32_t i = 0; s && i < d->groups.count; i++) {
        struct group *g = &d->groups.at[i];
        struct finding f;
        if (g->edit == EDIT_NONE)
            continue;
        describe_group(d, i, &f);
        if (suppressions_reason(s, &f)) {
            g->declined = g->edit;
            g->edit = EDIT_NONE;
        }
        finding_free(&f);
    }
}

/* No fix gains more than this. What is hidden counts in full only once per run. */
static int64_t stake_ns(const struct diagnosis *d, const struct group *g)
{
    return g->blocked_ns + g->own_ns + g->locked_out_ns + min64(g->hidden_ns, d->saving_ns);
}

struct stake {
    int64_t ns;
    uint32_t group;
};

static int compare_stakes(const void *left, const void *right)
{
    const struct stake *a = left, *b = right;
    return a->ns != b->ns ? compare64(b->ns, a->ns) : compare64(a->group, b->group);
}

static void rate(struct bench *b, uint32_t index)
{
    struct diagnosis *d = b->d;
    struct group *g = &d->groups.at[index];
    fix_all(b, false);
    b->edits[index] = g->edit;
    g->saving_alone_ns = max64(0, b->baseline_ns - end_ns(b));
    fix_all(b, true);
    b->edits[index] = EDIT_NONE;
    g->saving_last_ns = max64(0, end_ns(b) - b->all_fixed_ns);
    g->saving_ns = max64(g->saving_alone_ns, g->saving_last_ns);
}

/* A partner is a fix without which this one loses most of its worth. */
static void find_partners(struct bench *b, uint32_t index, const struct stake *stakes,
                          uint32_t count)
{
    struct group *g = &b->d->groups.at[index];
    if (g->saving_ns < MS || g->saving_alone_ns * 2 > g->saving_ns)
        return;
    for (uint32_t i = 0; i < count && i < MAX_PARTNERS; i++) {
        const struct group *other = &b->d->groups.at[stakes[i].group];
        if (other == g || other->saving_last_ns * 2 < g->saving_ns)
            continue;
        fix_all(b, true);
        b->edits[index] = b->edits[stakes[i].group] = EDIT_NONE;
        if ((end_ns(b) - b->all_fixed_ns - other->saving_last_ns) * 2 < g->saving_ns)
            VEC_PUSH(&g->pays_with, stakes[i].group);
    }
}

static void rate_groups(struct bench *b)
{
    struct diagnosis *d = b->d;
    VEC(struct stake) stakes = {0};
    for (uint32_t i = 0; i < d->groups.count; i++)
        if (d->groups.at[i].edit != EDIT_NONE)
            VEC_PUSH(&stakes, (struct stake){stake_ns(d, &d->groups.at[i]), i});
    VEC_SORT(&stakes, compare_stakes);
    uint32_t ration =
        (uint32_t)max64(MIN_REPLAYED_GROUPS, REPLAYED_CALLS / 2 / (d->t->calls.count + 1));
    int64_t warns_from_ns = warning_ns(d);
    for (uint32_t i = 0; i < stakes.count; i++) {
        struct group *g = &d->groups.at[stakes.at[i].group];
        /* One that could be a warning is worth a replay beyond the ration. */
        bool could_warn = min64(stakes.at[i].ns, d->saving_ns) >= warns_from_ns;
        g->is_estimated = i >= ration * (could_warn ? 4 : 1);
        if (g->is_estimated)
            g->saving_ns = g->saving_alone_ns =
                min64(min64(g->blocked_ns, g->idle_after_ns), d->saving_ns);
        else
            rate(b, stakes.at[i].group);
    }
    for (uint32_t i = 0; i < stakes.count && i < MAX_PARTNERS; i++)
        find_partners(b, stakes.at[i].group, stakes.at, stakes.count);
    for (uint32_t i = 0; i < stakes.count; i++)
        d->saving_ns = max64(d->saving_ns, d->groups.at[stakes.at[i].group].saving_ns);
    free(stakes.at);
}

bool has_fix(const struct diagnosis *d)
{
    for (uint32_t i = 0; i < d->groups.count; i++)
        if (d->groups.at[i].edit != EDIT_NONE)
            return true;
    return false;
}

void find_savings(struct diagnosis *d)
{
    struct bench b = {d, .edits = xcalloc(d->groups.count, 1)};
    d->unchanged_ns = replay(d->m, &(struct scenario){0}, NULL);
    /* Waits of our own, or a run that was cut short, leave nothing to predict from. */
    bool is_broken = d->t->pinpointed || d->fault < d->t->calls.count;
    for (uint32_t i = 0; is_broken && i < d->groups.count; i++)
        d->groups.at[i].edit = EDIT_NONE;
    if (has_fix(d)) {
        b.baseline_ns = end_ns(&b);
        fix_all(&b, true);
        b.all_fixed_ns = end_ns(&b);
        d->saving_ns = max64(0, b.baseline_ns - b.all_fixed_ns);
        rate_groups(&b);
    }
    free(b.edits);
}
