/* Applies what frames/ knows about libraries to a finding. */
#include "diagnose/library_evidence.h"

#include "diagnose/fortran_idioms.h"
#include "diagnose/groups.h"
#include "frames/activities.h"
#include "frames/frameworks/pytorch.h"

/* A package between the user and the framework chose to wait, as Transformers does with PyTorch. */
static bool is_others_line(const struct diagnosis *d, const struct site *site)
{
    if (frame_at(d->t, site->inside)->kind != FRAME_PYTHON || !site->advisor)
        return false;
    return site->is_in_package || (site->library && !site->library->advice);
}

void choose_library_advice(const struct diagnosis *d, const struct group *g, enum topic topic,
                           struct finding *f)
{
    const struct site *site = site_of(&d->sites, g->worst.stack);
    struct stack_part route = site_route(&d->sites, g->worst.stack);
    struct library_evidence *evidence = &f->library_evidence;
    const char *advice = library_advice(site->advisor, topic, route);

    if (!advice)
        advice = library_advice(site->innermost, topic, route);

    /* Without Python's stacks, only the name of a range shows whose loader it is. */
    if (!advice && topic == TOPIC_INPUT)
        advice = library_advice(activity_of(&d->sites, g->worst.stack).library, topic, route);
    if (!advice)
        return;

    /* Where the wait has to stay, the cause says so, and advice on removing it would mislead. */
    bool is_start = g->worst.is_start_up && kind_at(d, g->worst.call) != API_TEARDOWN;

    if (group_has_fix(g) || is_start || has_trait(f->cause, TRAIT_ALWAYS_ADVISED))
        evidence->fix = finding_keep(f, xstrdup(advice));

    /* Idling is mended by a setting or around the call, and not at the package's line. */
    evidence->is_others_line =
        group_has_fix(g) && !has_trait(f->cause, TRAIT_IS_IDLING) && is_others_line(d, site);
    evidence->is_inserted = site->library && is_inserted_call(route);
}

/* The stack with which backward() was called, or 0. It is that of the last call before autograd's
 * threads took over, if that call made the first gradient. */
static uint32_t stack_of_backward(const struct diagnosis *d, uint32_t call)
{
    while (call && is_autograd_thread(d->t, call_at(d, call)->thread))
        call--;

    uint32_t stack = call_at(d, call)->stack;
    return makes_first_gradient(site_route(&d->sites, stack)) ? stack : 0;
}

static void gather_backward(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct library_evidence *evidence = &f->library_evidence;

    /* An imported trace may lack the threads' names. */
    evidence->is_in_backward =
        is_autograd_thread(d->t, call_at(d, g->worst.call)->thread) ||
        (!f->site.is_known && is_in_autograd(site_route(&d->sites, g->worst.stack)));
    if (!evidence->is_in_backward)
        return;

    evidence->backward = site_location(&d->sites, stack_of_backward(d, g->worst.call));
    evidence->backward_node = finding_keep(f, autograd_node(d->t, g->worst.stack));
}

void gather_library_evidence(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    const struct site *site = site_of(&d->sites, g->worst.stack);

    if (site->is_in_package && site->library)
        f->library_evidence.framework = finding_keep(f, xstrdup(site->library->name));

    choose_library_advice(d, g, cause_info(f->cause)->topic, f);
    gather_backward(d, g, f);
    f->library_evidence.fortran = find_fortran_idiom(d, g, f);

    /* A compiler that times its kernels waits for each. That is start-up wherever it happens, or
     * XLA's autotuning would be the longest wait of every short run. */
    if (is_in_compiler(&d->sites, g->worst.stack) && f->severity == SEVERITY_NOTE &&
        f->cause != CAUSE_COMPILE)
        f->is_start_up = true;
}
