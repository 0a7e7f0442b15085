/* readback: the host fetches a value, and so waits for all the work before it. */
#include "diagnose/causes/copies.h"
#include "diagnose/causes/outside.h"
#include "diagnose/queue_advice.h"

static bool claim_wait(const struct diagnosis *d, struct host_wait *wait)
{
    if (!wait->is_blocking_copy || !is_small_download(d, wait->call))
        return false;

    wait->edit = copy_edit(d, wait);
    return true;
}

static void detect(struct diagnosis *d)
{
    detect_outside_waits(d, CAUSE_READBACK);
}

/* The replay drops the wait altogether, while a real fix still needs the value at some time. */
static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    if (g->worst.details)
        gather_copy(d, g, f);
    else
        gather_outside_wait(f);
    f->is_upper_bound = true;
}

static void word(const struct finding *f, struct words *words)
{
    if (f->is_inferred) {
        set_text(&words->message, "JAX waits for an array, to read it on the host");
        word_outside_wait(words);
        return;
    }

    begin_copy_message(f, words);
    append(&words->message, " waits for all work before it");
    word_copy(f, words);
    word_queue_advice(f, words);
}

const struct cause_info readback_cause = {
    .name = "readback",
    .traits = TRAIT_IS_STEADY | TRAIT_ADVISES_QUEUE,
    .topic = TOPIC_READBACK,
    .colour = COLOUR_READBACK,

    .calls = CALLS(COPY),
    .why = "A copy of up to 4 KiB to the host, blocking or followed at once by a wait, makes the "
           "host wait for everything before it. The copy is cheap; the drained queue is not.",
    .fix = "keep the value on the GPU; or, if the host only tests or prints it, read it less often "
           "or one step late from pinned memory, so that a loop may stop a few steps later",
    .before = "step<<<g, b>>>(d_error);\n"
              "cudaMemcpy(&error, d_error, 4, cudaMemcpyDefault);",
    .after = "step<<<g, b>>>(d_error);\n"
             "if (i % 50 == 0)\n"
             "    cudaMemcpy(&error, d_error, 4, cudaMemcpyDefault);",

    .claim_wait = claim_wait,
    .detect = detect,
    .phase = PHASE_AFTER_WAITS,
    .evidence_size = sizeof(struct copy_evidence),
    .gather = gather,
    .word = word,
};
