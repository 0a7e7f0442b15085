/* communication: collectives that no computing overlaps. job/transfers.c finds them. */
#include "diagnose/causes/cause.h"
#include "diagnose/causes/straggler.h"

static void word(const struct finding *f, struct words *words)
{
    const struct communication_evidence *evidence = f->evidence;

    set_text(&words->message, "the GPU computes nothing during %s", f->api);

    begin_evidence(f, words);
    if (evidence->bytes)
        append(&words->evidence, ", of %s each", size(evidence->bytes).text);
    append(&words->evidence, ", %s in the average rank", duration(f->blocked_ns).text);
    if (evidence->hidden_ns)
        append(&words->evidence, "; computing hides %s more", duration(evidence->hidden_ns).text);

    if (evidence->may_hold_waiting)
        add_detail(words, "some of that may be waiting for a late rank: to tell, whywait needs the "
                          "traces of all ranks, with the same collectives in each");
}

const struct cause_info communication_cause = {
    .name = "communication",
    .colour = COLOUR_RANKS,
    .traits = TRAIT_HAS_NO_REMEDY,

    .why = "All ranks have come to a collective, its data is under way, and the GPU has nothing "
           "else to do. whywait cannot know whether any work is independent of it, so this is "
           "always a note, and its saving is an upper bound and no part of the headline's.",
    .fix = "start it sooner and compute meanwhile, join small collectives into one, or send less",
    .before = "dist.all_reduce(gradient)\n"
              "forward(next_batch)",
    .after = "pending = dist.all_reduce(gradient, async_op=True)\n"
             "forward(next_batch)\n"
             "pending.wait()",

    .evidence_size = sizeof(struct communication_evidence),
    .word = word,
};
