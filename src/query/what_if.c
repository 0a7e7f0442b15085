/* Turns a user's what-if into a scenario, and replays it. The diagnosis is left unchanged, so that
 * it can be asked again. */
#include "query/what_if.h"

#include <stdlib.h>
#include <string.h>

#include "diagnose/diagnosis.h"

/* The fixes that the user has chosen so far, in the form that struct scenario takes. */
struct choice {
    const struct diagnosis *d;
    const struct analysis *a;
    uint32_t *fix_of; /* by call */
    uint8_t *edits;   /* by group */
    struct prediction *p;
};

static void add_caution(struct prediction *p, const char *text)
{
    texts_add(&p->cautions, xstrdup(text));
}

static bool has_number(const struct finding *f, const char *word)
{
    char *number = xasprintf("%u", f->id);
    bool is_equal = strcmp(word, number) == 0;

    free(number);
    return is_equal;
}

/* Folders do not count: "src/solver.cu:15" names the line solver.cu:15. */
static bool has_site(const struct finding *f, const char *word)
{
    if (!f->site.is_known)
        return false;

    char *site = location_text(&f->site);
    bool is_equal = strcmp(base_name(word), site) == 0;

    free(site);
    return is_equal;
}

static bool is_named_by(const struct finding *f, const char *word)
{
    if (strcmp(word, "all") == 0)
        return f->promises_saving && !has_trait(f->cause, TRAIT_HAS_NO_REMEDY);
    return cause_named(word) == f->cause || has_number(f, word) || has_site(f, word);
}

static void list_as_removed(struct choice *choice, const struct finding *f, const char *call)
{
    texts_add(&choice->p->removed,
              xasprintf("%u. %s: %s", f->id, cause_info(f->cause)->name, call));
}

static void apply_fix(struct choice *choice, const struct finding *f, const char *call)
{
    choice->edits[f->group] = choice->d->groups.at[f->group].edit;
    list_as_removed(choice, f, call);

    if (f->is_upper_bound)
        texts_add(&choice->p->cautions,
                  xasprintf("removing %s means restructuring, so this is an upper bound",
                            cause_info(f->cause)->name));
}

/* A wait that has no fix can be replayed without all the same, if the user insists. */
static void force_removal(struct choice *choice, const struct finding *f, const char *call)
{
    const struct diagnosis *d = choice->d;

    for (uint32_t i = 0; i < d->t->calls.count; i++)
        if (d->group_of[i] == f->group)
            choice->fix_of[i] = f->group;

    list_as_removed(choice, f, call);
    texts_add(&choice->p->cautions, xasprintf("the program may need the wait in %s", call));
}

static void remove_finding(struct choice *choice, const struct finding *f)
{
    const struct group *g = &choice->d->groups.at[f->group];
    const struct cause_info *cause = cause_info(f->cause);
    char *call = call_text(choice->d, g->worst.call);

    /* A cause that is never a mere note is a mistake, such as a fault, and not a wait. */
    bool is_wait = cause->min_severity == SEVERITY_NOTE && f->blocked_ns && !f->is_start_up;

    choice->edits[f->group] = EDIT_NO_WAIT; /* unless it has a fix of its own */
    if (g->edit != EDIT_NONE)
        apply_fix(choice, f, call);
    else if (is_wait)
        force_removal(choice, f, call);
    else
        texts_add(
            &choice->p->cautions,
            xasprintf("finding %u, %s, is no wait that a replay can remove", f->id, cause->name));
    free(call);
}

static bool remove_named(struct choice *choice, const char *word, struct error *err)
{
    bool has_match = false;

    for (uint32_t i = 0; i < choice->a->findings.count; i++) {
        if (is_named_by(&choice->a->findings.at[i], word)) {
            remove_finding(choice, &choice->a->findings.at[i]);
            has_match = true;
        }
    }
    if (has_match)
        return true;

    /* A run may well lack a cause. A number or a place that matches nothing is a slip. */
    if (cause_named(word) == CAUSE_COUNT && strcmp(word, "all") != 0)
        return fail(err,
                    "--remove %s: that is no cause, and no number or place of a finding; whywait "
                    "report --all lists them",
                    word);

    texts_add(&choice->p->cautions, xasprintf("no finding is removed by '%s'", word));
    return true;
}

static void add_general_cautions(const struct choice *choice, const struct scenario *s)
{
    struct prediction *p = choice->p;

    for (uint32_t i = 0; i < choice->a->doubts.count; i++)
        add_caution(p, choice->a->doubts.at[i]);

    if (s->batch)
        add_caution(p, "batched submission is a model that no measurement here backs");
    if (s->per_thread_streams)
        add_caution(p, "the program may rely on the order that the legacy stream gives");
    if (choice->d->t->pinpointed)
        add_caution(p, "--pinpoint made each launch wait, so this says little about a normal run");
}

static bool replay_choice(struct choice *choice, const struct what_if *what_if, struct error *err)
{
    for (uint32_t i = 0; i < what_if->removals.count; i++)
        if (!remove_named(choice, what_if->removals.at[i], err))
            return false;

    struct scenario scenario = what_if->scenario;
    scenario.fix_of = choice->fix_of;
    scenario.fix_of_segment = choice->d->fix_of_segment;
    scenario.edits = choice->edits;
    scenario.changes = &choice->d->changes;
    scenario.without_recorder = true;

    choice->p->after_ns = replay(choice->d->m, &scenario, NULL);
    add_general_cautions(choice, &scenario);
    return true;
}

bool predict(const struct diagnosis *d, const struct what_if *what_if, struct prediction *p,
             struct error *err)
{
    struct analysis *a = diagnosis_analysis(d);

    *p = (struct prediction){
        .process = xstrdup(a->process),
        .recorded_ns = d->t->end_ns,
        .unchanged_ns = d->unchanged_ns,
        .before_ns = replay(d->m, &(struct scenario){.without_recorder = true}, NULL),
        .check = model_check(d->m),
    };

    struct choice choice = {
        .d = d,
        .a = a,
        .fix_of = new_indices(d->t->calls.count),
        .edits = xcalloc(d->groups.count, sizeof *choice.edits),
        .p = p,
    };
    memcpy(choice.fix_of, d->fix_of, d->t->calls.count * sizeof *d->fix_of);
    bool ok = replay_choice(&choice, what_if, err);

    free(choice.fix_of);
    free(choice.edits);
    analysis_free(a);
    return ok;
}

void prediction_free(struct prediction *p)
{
    free(p->process);
    texts_free(&p->removed);
    texts_free(&p->cautions);
}
