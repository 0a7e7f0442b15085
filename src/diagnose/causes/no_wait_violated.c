/* no-wait-violated: a wait lies in a region that the program marks as free of waits. */
#include "diagnose/causes/cause.h"
#include "diagnose/library_evidence.h"
#include "frames/frameworks/pytorch.h"

/* Both the details and the evidence. */
struct violation {
    enum cause usual; /* what the wait would be outside the region */
    bool is_outside_cuda;
};

static void add_violation(struct diagnosis *d, uint32_t call, uint32_t stack, int64_t lost_ns,
                          struct violation violation)
{
    struct occurrence occurrence = {
        .cause = CAUSE_NO_WAIT_VIOLATED,
        .call = call,
        .stack = stack,
        .lost_ns = lost_ns,
        .always_counts = true,
        OCCURRENCE_DETAILS(violation),
    };

    add_occurrence(d, occurrence);
}

/* Only calls that wait by rule count, so that the verdict does not depend on the run's timing. A
 * polling loop is one only where the GPU happens to be busy. */
static bool always_waits(const struct diagnosis *d, uint32_t call)
{
    enum block_reason reason = call_wait(d->m, call)->block_reason;

    if (reason == BLOCK_SYNC_LAUNCH)
        return !d->t->pinpointed;
    return reason == BLOCK_BY_RULE && !(call_at(d, call)->flags & CALL_POLLED);
}

static enum cause usual_cause(const struct diagnosis *d, uint32_t call)
{
    enum cause cause = cause_at(d, call);

    if (cause == CAUSE_COUNT)
        cause = cause_of_wait(d, call);

    /* The one wait that no cause claims is the end of a context. */
    return cause == CAUSE_COUNT ? CAUSE_FIRST_CALL : cause;
}

static void detect_in_calls(struct diagnosis *d)
{
    /* Autograd's threads work for the one that called backward(): the last other one to call. */
    uint32_t caller = 0;

    for (uint32_t i = 0; i < d->first_fault; i++) {
        const struct call *call = call_at(d, i);

        if (!is_autograd_thread(d->t, call->thread))
            caller = call->thread;
        if (!always_waits(d, i))
            continue;

        if (must_not_wait(&d->regions, call->thread, call->start_ns) ||
            must_not_wait(&d->regions, caller, call->start_ns))
            add_violation(d, i, call->stack, blocked_ns_at(d, i),
                          (struct violation){.usual = usual_cause(d, i)});
    }
}

static void detect(struct diagnosis *d)
{
    if (!d->t->ranges.count)
        return;

    for (uint32_t i = 0; i < d->outside_waits.count; i++) {
        const struct outside_wait *wait = &d->outside_waits.at[i];

        if (must_not_wait(&d->regions, call_at(d, wait->launch)->thread, wait->span.start_ns))
            add_violation(d, wait->launch, wait->stack, wait->span.end_ns - wait->span.start_ns,
                          (struct violation){.usual = CAUSE_SYNC, .is_outside_cuda = true});
    }
    detect_in_calls(d);
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct violation *evidence = f->evidence;

    *evidence = *(const struct violation *)g->worst.details;
    choose_library_advice(d, g, cause_info(evidence->usual)->topic, f);

    if (evidence->is_outside_cuda)
        set_text(&f->api, "%s", f->library ? f->library : "a library");
}

static void word(const struct finding *f, struct words *words)
{
    const struct violation *evidence = f->evidence;
    const struct cause_info *usual = cause_info(evidence->usual);

    set_text(&words->message, "%s waits for the GPU inside a no-wait region", f->api);

    /* The fixes of these two keep the wait. */
    if (evidence->usual == CAUSE_SYNC || evidence->usual == CAUSE_FIRST_CALL)
        return;

    add_detail(words, "outside the region this would be a `%s`", usual->name);
    set_text(&words->fix, "%s", usual->fix);
}

const struct cause_info no_wait_violated_cause = {
    .name = "no-wait-violated",
    .min_severity = SEVERITY_ERROR,
    .traits = TRAIT_ALWAYS_ADVISED,
    .colour = COLOUR_FAILURE,

    .why = "A call that waits, or would wait if the GPU were busy, lies in a region that is marked "
           "as free of waits.",
    .fix = "move the call out of the region, use a form that does not wait, or mark it as allowed",
    .before = "whywait_no_wait_begin();\n"
              "cudaFree(tmp);\n"
              "whywait_end();",
    .after = "whywait_no_wait_begin();\n"
             "cudaFreeAsync(tmp, s);\n"
             "whywait_end();",

    .detect = detect,
    .phase = PHASE_AFTER_WAITS,
    .evidence_size = sizeof(struct violation),
    .gather = gather,
    .word = word,
};
