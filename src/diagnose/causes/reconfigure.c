/* reconfigure: the driver waits for the device, to change a limit or to grow the threads' stacks.
 */
#include "diagnose/causes/cause.h"

struct reconfigure_evidence {
    bool is_launch;
    uint64_t local_total_bytes; /* after it */
};

static bool claim_wait(const struct diagnosis *d, struct host_wait *wait)
{
    (void)d;
    if (wait->reason != BLOCK_RECONFIGURE)
        return false;

    wait->edit = EDIT_NO_WAIT;
    return true;
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct reconfigure_evidence *evidence = f->evidence;
    uint32_t kernel = call_at(d, g->worst.call)->kernel;

    evidence->is_launch = kernel != NONE;
    if (evidence->is_launch)
        evidence->local_total_bytes = d->t->kernels.at[kernel].local_total_bytes;
}

static void word(const struct finding *f, struct words *words)
{
    const struct reconfigure_evidence *evidence = f->evidence;

    if (!evidence->is_launch) {
        set_text(&words->message, "%s waits for all work on the GPU, to change a setting", f->api);
        return;
    }

    set_text(&words->message,
             "the launch of %s() waits for all work on the GPU, to get more local memory",
             f->kernel ? f->kernel : "a kernel");
    add_detail(words, "the memory set aside for all threads' stacks grew to %s",
               size(evidence->local_total_bytes).text);
}

const struct cause_info reconfigure_cause = {
    .name = "reconfigure",
    .colour = COLOUR_DRIVER,

    .calls = CALLS(CONFIGURE) | CALLS(LAUNCH),
    .why = "To give a kernel more local memory than any before it, or to change a limit, the "
           "driver waits for all work on the device.",
    .fix = "set limits, and launch the kernel with the largest stack once, during start-up",
    .before = "long_step<<<g, b>>>();\n"
              "big_stack<<<g, b>>>();",
    .after = "cudaDeviceSetLimit(cudaLimitStackSize, 16384);\n"
             "long_step<<<g, b>>>();\n"
             "big_stack<<<g, b>>>();",

    .claim_wait = claim_wait,
    .evidence_size = sizeof(struct reconfigure_evidence),
    .gather = gather,
    .word = word,
};
