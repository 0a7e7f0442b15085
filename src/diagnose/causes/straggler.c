/* straggler: ranks wait for one that comes late. job/stragglers.c and job/hangs.c find it. */
#include "diagnose/causes/straggler.h"

#include "diagnose/causes/cause.h"

static void word_hang(const struct finding *f, struct words *words)
{
    const struct straggler_evidence *evidence = f->evidence;

    set_text(&words->evidence, "%s entered %s, and waited for %s", evidence->waiting,
             evidence->collective, duration(f->blocked_ns).text);
    set_text(&words->fix, "make every rank call the same collectives in the same order, also when "
                          "it has no data left, takes another branch, or meets an error");

    if (evidence->disagrees)
        set_text(&words->message, "the job hangs: its ranks are in different collectives");
    else if (evidence->late)
        set_text(&words->message, "the job hangs: %s never came to %s", evidence->late, f->api);
    else
        set_text(&words->message, "the job hangs in %s, which every recorded rank entered", f->api);

    if (!evidence->disagrees && !evidence->late)
        set_text(&words->fix, "look at the ranks that are not recorded, at the work that is queued "
                              "before it, and at the network");

    for (size_t i = 0; i < COUNT_OF(evidence->whereabouts) && evidence->whereabouts[i]; i++)
        add_detail(words, "%s", evidence->whereabouts[i]);
}

static const char *activity(const struct straggler_evidence *evidence)
{
    if (evidence->kind == LATE_UNEXPLAINED)
        return "leaves the GPU idle, for a reason that the trace does not show";
    if (evidence->kind == LATE_BY_WORK && evidence->moves)
        return "has more work for the GPU";
    if (evidence->kind == LATE_BY_WORK)
        return evidence->has_same_work ? "takes longer for as many kernels" : "runs more kernels";

    switch (evidence->cause) {
    case CAUSE_INPUT_BOUND:
        return "waits for its input";
    case CAUSE_GC_PAUSE:
        return "collects garbage";
    case CAUSE_COMPILE:
        return "compiles";
    case CAUSE_HOST_CODE:
        return "is held up in host code";
    case CAUSE_LAUNCH_BOUND:
        return "launches more slowly";
    default:
        return "loses time in CUDA calls";
    }
}

static void word_fix(const struct straggler_evidence *evidence, struct words *words)
{
    if (evidence->kind == LATE_BY_IDLING && evidence->cause != CAUSE_HOST_CODE)
        set_text(&words->fix, "%s", cause_info(evidence->cause)->fix);
    else if (evidence->kind == LATE_BY_WORK && evidence->has_same_work && !evidence->moves)
        set_text(&words->fix, "give it no larger inputs than the others; if they are equal, check "
                              "that GPU's clocks, temperature and other users with nvidia-smi -q");
    else if (evidence->kind == LATE_BY_WORK)
        set_text(&words->fix, "share the work out evenly in each step, as by batching inputs of "
                              "like size");
}

static void word(const struct finding *f, struct words *words)
{
    const struct straggler_evidence *evidence = f->evidence;
    const char *each = evidence->is_per_step ? " a step" : "";

    if (evidence->kind == LATE_FOR_GOOD) {
        word_hang(f, words);
        return;
    }

    if (evidence->moves) {
        set_text(&words->message, "the job waits for one rank after another, whichever %s",
                 activity(evidence));
        set_text(&words->evidence, "%s%s in the average rank, but not at the same time in all",
                 duration(evidence->own_ns).text, each);
    } else {
        set_text(&words->message, "the job waits for %s, %s %s", evidence->late,
                 evidence->late_ranks > 1 ? "each of which" : "which", activity(evidence));
        set_text(&words->evidence, "%s%s in %s, against %s in a usual rank",
                 duration(evidence->own_ns).text, each, f->process,
                 duration(evidence->usual_ns).text);
    }

    if (evidence->kind == LATE_BY_IDLING)
        append(&words->evidence, " (%s)", cause_info(evidence->cause)->name);
    if (evidence->kind == LATE_BY_WORK && f->site.is_known)
        add_detail(words, "this line launches the kernel that takes most of that time");
    add_detail(words, "other ranks wait in collectives for up to %s", duration(f->blocked_ns).text);
    word_fix(evidence, words);
}

const struct cause_info straggler_cause = {
    .name = "straggler",
    .colour = COLOUR_RANKS,

    .why = "A collective ends only when its last rank has come, so one late rank holds up all. The "
           "others wait inside MPI or gloo, or inside an NCCL kernel, which looks like work. The "
           "saving is the job's, and stops at the next slowest rank. A rank that never comes is an "
           "error.",
    .fix = "take this off the late rank's path: do it on another thread, less often, or in equal "
           "parts on all ranks",
    .before = "if rank == 0:\n"
              "    write_log(stats)\n"
              "dist.all_reduce(gradient)",
    .after = "if rank == 0:\n"
             "    log_thread.submit(write_log, stats)\n"
             "dist.all_reduce(gradient)",

    .evidence_size = sizeof(struct straggler_evidence),
    .word = word,
};
