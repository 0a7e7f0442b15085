/* A suggested command must work as printed. So the advice is the verdict of the policy that --fix
 * itself follows, on the call of the finding that waited longest. */
#include "diagnose/fix_advice.h"

#include <stdlib.h>

#include "diagnose/fix_facts.h"
#include "diagnose/words.h"

bool may_run_fixed(const struct diagnosis *d)
{
    return d->t->own_format && !d->t->was_fixed;
}

/* A note is not worth a run. */
static bool may_advise_fix(const struct diagnosis *d, const struct finding *f)
{
    return may_run_fixed(d) && f->severity != SEVERITY_NOTE;
}

static struct fix_advice advice_of(const struct diagnosis *d, enum fix_command command,
                                   enum keep_reason reason)
{
    return (struct fix_advice){
        .command = command,
        .reason = reason,
        .waits_for_ranks = d->t->waits_for_ranks,
    };
}

static bool guards_others_memory(enum need need)
{
    return need == NEED_SHARED_MEMORY || need == NEED_PEER || need == NEED_UNREAD_ARGUMENTS;
}

/* The user is not asked for their word where the trace itself shows what may rely on the wait. */
static bool may_ask_to_vouch(const struct diagnosis *d, uint32_t call, hazard_set hazards)
{
    if (hazards & (HAZARD(KEEP_PRINTS) | HAZARD(KEEP_HOST_WORK)))
        return false;

    /* The word is given for the line, and so for each of its calls. */
    for (uint32_t i = 0; i < d->t->calls.count; i++)
        if (d->group_of[i] == d->group_of[call] && guards_others_memory(d->needs.of_call[i]))
            return false;

    /* --vouch finds only lines of compiled code. */
    const struct frame *user = frame_at(d->t, site_at(d, call)->user);
    return user->line && user->kind == FRAME_NATIVE;
}

struct fix_advice advise_removal(const struct diagnosis *d, const struct group *g,
                                 struct finding *f)
{
    uint32_t call = g->worst.call;
    if (!may_advise_fix(d, f))
        return (struct fix_advice){0};

    struct wait_facts facts = fix_facts_at(d->t, &d->needs.account, call);
    struct wait_verdict verdict = hazards_decide(&facts);

    if (verdict.outcome == WAIT_REMOVED)
        return advice_of(d, FIX_COMMAND_PLAIN, KEEP_NONE);
    if (verdict.can_vouch && may_ask_to_vouch(d, call, facts.hazards))
        return advice_of(d, FIX_COMMAND_VOUCH, verdict.reason);
    return (struct fix_advice){0};
}

struct fix_advice advise_clearing_setting(const struct diagnosis *d, struct finding *f)
{
    if (!may_advise_fix(d, f))
        return (struct fix_advice){0};
    return advice_of(d, FIX_COMMAND_ENV, KEEP_NONE);
}

/* Allocated. It completes "--fix keeps this wait". */
static char *why_it_stays(const struct fix_advice *advice)
{
    if (advice->reason == KEEP_PINNED)
        return xstrdup("where work may reach pinned memory");
    if (advice->reason == KEEP_LIBRARY && advice->waits_for_ranks)
        return xstrdup("once MPI or NCCL has had memory of the GPU's");
    return xasprintf("because %s", keep_reason_sentence(advice->reason));
}

static void word_vouching(const struct fix_advice *advice, const struct finding *f,
                          struct words *words)
{
    char *why = why_it_stays(advice);
    add_detail(words, "--fix keeps this wait %s, unless you vouch that nothing relies on it", why);
    free(why);

    char *site = vouch_text(&f->site);
    set_text(&words->command, "whywait --fix --vouch %s", site);
    free(site);
}

void word_fix_advice(const struct fix_advice *advice, const struct finding *f, struct words *words)
{
    switch (advice->command) {
    case FIX_COMMAND_NONE:
        break;
    case FIX_COMMAND_PLAIN:
        set_text(&words->command, "whywait --fix");
        break;
    case FIX_COMMAND_VOUCH:
        word_vouching(advice, f, words);
        break;
    case FIX_COMMAND_ENV:
        set_text(&words->command, "whywait --fix=env");
        break;
    }
}
