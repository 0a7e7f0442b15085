/* Says what became of each finding, and gathers the rest of a comparison from its own files. */
#include "query/diff.h"

#include <stdlib.h>

#include "query/comparability.h"
#include "query/finding_pairs.h"

const char *const change_names[CHANGE_COUNT] = {
    [CHANGE_NEW] = "new",   [CHANGE_WORSE] = "worse", [CHANGE_BETTER] = "better",
    [CHANGE_GONE] = "gone", [CHANGE_SAME] = "same",
};

/* Start-up is left out, and so are notes that come and go with the timing of a run. */
static bool is_compared(const struct finding *f)
{
    if (!f || f->is_start_up)
        return false;
    return f->severity != SEVERITY_NOTE || has_trait(f->cause, TRAIT_IS_STEADY);
}

static enum change_kind kind_of_change(const struct finding *was, const struct finding *now)
{
    if (!was)
        return CHANGE_NEW;
    if (!now)
        return CHANGE_GONE;
    if (now->severity > was->severity)
        return CHANGE_WORSE;
    if (now->severity < was->severity)
        return CHANGE_BETTER;
    return CHANGE_SAME;
}

static void add_change(struct comparison *c, const struct finding *was, const struct finding *now)
{
    if (!is_compared(was) && !is_compared(now))
        return;

    enum change_kind kind = kind_of_change(was, now);
    VEC_PUSH(&c->changes, (struct change){.kind = kind, .was = was, .now = now});
    c->counts[kind]++;
}

static void add_changes(struct comparison *c, const struct pairing *pairs)
{
    const struct analysis *old = c->runs[OLD];
    const struct analysis *new = c->runs[NEW];

    for (uint32_t i = 0; i < new->findings.count; i++) {
        uint32_t partner = pairs->partner[NEW][i];

        add_change(c, partner == NONE ? NULL : &old->findings.at[partner], &new->findings.at[i]);
    }

    for (uint32_t i = 0; i < old->findings.count; i++)
        if (pairs->partner[OLD][i] == NONE)
            add_change(c, &old->findings.at[i], NULL);
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;

    if (a->kind != b->kind)
        return compare64(a->kind, b->kind);
    if (a->kind == CHANGE_GONE)
        return compare64(a->was->id, b->was->id);
    return compare64(a->now->id, b->now->id);
}

struct comparison compare_analyses(const struct analysis *old, const struct analysis *new)
{
    struct comparison c = {.runs = {old, new}};
    struct pairing pairs = pair_findings(c.runs);

    add_changes(&c, &pairs);
    VEC_SORT(&c.changes, compare_changes);

    c.time = compare_times(c.runs);
    c.promise = find_promise(c.runs, &pairs, &c.time);
    c.warnings = doubt_comparison(c.runs, &c.time);

    pairing_free(&pairs);
    return c;
}

void comparison_free(struct comparison *c)
{
    free(c->changes.at);
    time_change_free(&c->time);
    free(c->promise.fixed.at);
    texts_free(&c->warnings);
}
