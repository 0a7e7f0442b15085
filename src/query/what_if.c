/* Turns a user's what-if into a scenario, and replays it. */
#include "query/what_if.h"

#include <stdlib.h>
#include <string.h>

#include "diagnose/diagnosis.h"

static bool is_selected(const struct finding *f, const char *word)
{
    char *place = location_text(&f->site), *number = xasprintf("%u", f->id);
    bool selected = strcmp(word, causes[f->cause].name) == 0 || strcmp(word, number) == 0 ||
                    (f->site.is_known && strcmp(base_name(word), place) == 0) ||
                    (strcmp(word, "all") == 0 && f->promises_saving);
    free(place);
    free(number);
    return selected;
}

/* A wait that promises no saving can be replayed without all the same, if the user insists. */
static void remove_finding(const struct diagnosis *d, const struct finding *f, uint32_t *fix_of,
                           uint8_t *edits, struct prediction *p)
{
    const struct group *g = &d->groups.at[f->group];
    char *call = call_text(d, g->worst.call);
    bool is_wait = causes[f->cause].least == SEVERITY_NOTE && f->blocked_ns && !f->is_start_up;
    edits[f->group] = g->edit != EDIT_NONE ? g->edit : EDIT_NO_WAIT;
    if (g->edit != EDIT_NONE || is_wait)
        texts_add(&p->removed, xasprintf("%u. %s: %s", f->id, causes[f->cause].name, call));
    if (g->edit == EDIT_NONE && is_wait) {
        for (uint32_t i = 0; i < d->t->calls.count; i++)
            fix_of[i] = d->group_of[i] == f->group ? f->group : fix_of[i];
        texts_add(&p->cautions, xasprintf("the program may need the wait in %s", call));
    } else if (g->edit == EDIT_NONE) {
        texts_add(&p->cautions, xasprintf("finding %u, %s, is no wait that a replay can remove",
                                          f->id, causes[f->cause].name));
    } else if (f->is_upper_bound) {
        texts_add(&p->cautions,
                  xasprintf("removing %s means restructuring, so this is an upper bound",
                            causes[f->cause].name));
    }
    free(call);
}

static bool remove_all_named(const struct diagnosis *d, const struct analysis *a, const char *word,
                             uint32_t *fix_of, uint8_t *edits, struct prediction *p,
                             struct error *err)
{
    uint32_t matches = 0;
    for (uint32_t i = 0; i < a->findings.count; i++) {
        if (is_selected(&a->findings.at[i], word)) {
            remove_finding(d, &a->findings.at[i], fix_of, edits, p);
            matches++;
        }
    }
    if (!matches && cause_named(word) == CAUSE_COUNT && strcmp(word, "all") != 0)
        return fail(err,
                    "--remove %s: that is no cause, and no number or place of a finding; whywait "
                    "report --all lists them",
                    word);
    if (!matches)
        texts_add(&p->cautions, xasprintf("no finding is removed by '%s'", word));
    return true;
}

static void add_cautions(const struct diagnosis *d, const struct analysis *a,
                         const struct scenario *s, struct prediction *p)
{
    for (uint32_t i = 0; i < a->doubts.count; i++)
        texts_add(&p->cautions, xstrdup(a->doubts.at[i]));
    if (s->batch)
        texts_add(&p->cautions,
                  xstrdup("batched submission is a model that no measurement here backs"));
    if (s->per_thread_streams)
        texts_add(&p->cautions,
                  xstrdup("the program may rely on the order that the legacy stream gives"));
    if (d->t->pinpointed)
        texts_add(
            &p->cautions,
            xstrdup("--pinpoint made each launch wait, so this says little about a normal run"));
}

bool predict(const struct diagnosis *d, const struct what_if *what_if, struct prediction *p,
             struct error *err)
{
    struct analysis *a = diagnosis_analysis(d);
    size_t bytes = d->t->calls.count * sizeof *d->fix_of;
    uint32_t *fix_of = memcpy(xmalloc(bytes), d->fix_of, bytes);
    uint8_t *edits = xcalloc(d->groups.count, 1);
    int64_t before_ns = replay(d->m, &(struct scenario){.without_recorder = true}, NULL);
    *p = (struct prediction){xstrdup(a->process), d->t->end_ns, d->unchanged_ns, before_ns,
                             .check = model_check(d->m)};
    bool done = true;
    for (uint32_t i = 0; done && i < what_if->removals.count; i++)
        done = remove_all_named(d, a, what_if->removals.at[i], fix_of, edits, p, err);
    struct scenario scenario = what_if->scenario;
    scenario.fix_of = fix_of;
    scenario.edits = edits;
    scenario.without_recorder = true;
    p->after_ns = replay(d->m, &scenario, NULL);
    add_cautions(d, a, &scenario, p);
    free(fix_of);
    free(edits);
    analysis_free(a);
    return done;
}

void prediction_free(struct prediction *p)
{
    free(p->process);
    texts_free(&p->removed);
    texts_free(&p->cautions);
}
