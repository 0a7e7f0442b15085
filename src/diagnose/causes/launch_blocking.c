/* launch-blocking: each launch waits for its own kernel. */
#include "diagnose/causes/cause.h"
#include "diagnose/fix_advice.h"
#include "model/wait_rules.h"

struct launch_blocking_evidence {
    const char *setting; /* of CUDA_LAUNCH_BLOCKING, or NULL if only the timeline shows it */
    bool is_ruled_out;   /* the variable is off, so something else makes launches block */
    struct fix_advice fix_advice;
};

static bool claim_wait(const struct diagnosis *d, struct host_wait *wait)
{
    /* Under --pinpoint these waits are whywait's own. */
    if (wait->reason != BLOCK_SYNC_LAUNCH || d->t->pinpointed)
        return false;

    wait->edit = EDIT_NO_WAIT;
    return true;
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct launch_blocking_evidence *evidence = f->evidence;
    const char *setting = trace_setting(d->t, "CUDA_LAUNCH_BLOCKING");

    (void)g;
    f->is_inferred = !setting_blocks_launches(d->t);
    evidence->is_ruled_out = f->is_inferred && setting;
    if (f->is_inferred)
        return;

    evidence->setting = finding_keep(f, xstrdup(setting));
    evidence->fix_advice = advise_clearing_setting(d, f);
}

static void word(const struct finding *f, struct words *words)
{
    const struct launch_blocking_evidence *evidence = f->evidence;

    set_text(&words->message, "each launch waits for its own kernel");
    if (evidence->setting)
        append(&words->message, ", because CUDA_LAUNCH_BLOCKING=%s", evidence->setting);
    else
        add_detail(words, "inferred from the timeline: %sa debugger or a profiler does that",
                   evidence->is_ruled_out ? "" : "CUDA_LAUNCH_BLOCKING, ");

    if (evidence->is_ruled_out)
        set_text(&words->fix, "run it without the debugger or the other profiler");

    word_fix_advice(&evidence->fix_advice, f, words);
}

const struct cause_info launch_blocking_cause = {
    .name = "launch-blocking",
    .traits = TRAIT_IS_STEADY,
    .colour = COLOUR_LAUNCH,

    .calls = CALLS(LAUNCH),
    .why = "CUDA_LAUNCH_BLOCKING=1, or a profiler or debugger, makes each launch wait for its own "
           "kernel.",
    .fix = "unset CUDA_LAUNCH_BLOCKING, which may come from a shell profile, a container or a job "
           "script",
    .before = "CUDA_LAUNCH_BLOCKING=1 ./app",
    .after = "env -u CUDA_LAUNCH_BLOCKING ./app",

    .claim_wait = claim_wait,
    .evidence_size = sizeof(struct launch_blocking_evidence),
    .gather = gather,
    .word = word,
};
