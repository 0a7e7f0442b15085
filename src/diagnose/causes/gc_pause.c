/* gc-pause: the GPU idles while Python's collector walks the heap. */
#include "diagnose/causes/segments.h"

/* A collection starts on whichever line allocates one object too many, and one fix ends them all.
 */
static void detect(struct diagnosis *d)
{
    detect_segments(d, CAUSE_GC_PAUSE, GROUP_WHOLE_PROCESS);
}

static void word(const struct finding *f, struct words *words)
{
    set_text(&words->message, "the GPU waits for Python's garbage collector");
    word_segment_time(f, words);
    add_detail(words, "this line triggers most collections, by making objects that stay alive; a "
                      "full collection then visits every object of the program");
}

const struct cause_info gc_pause_cause = {
    .name = "gc-pause",
    .colour = COLOUR_RUNTIME,
    .traits = TRAIT_IS_IDLING,
    .verb = "takes",

    .why = "Python collects garbage whenever enough new containers have stayed alive, and now and "
           "then visits the whole heap for that. No kernel is launched meanwhile.",
    .fix = "call gc.freeze() and gc.disable() before the loop, and gc.collect() where a pause does "
           "no harm",
    .before = "for step in range(steps):\n"
              "    history.append(decode())",
    .after = "gc.freeze()\n"
             "gc.disable()\n"
             "for step in range(steps):\n"
             "    history.append(decode())",

    .detect = detect,
    .phase = PHASE_AFTER_IDLE_TIME,
    .segments = SEGMENT_GC,
    .evidence_size = sizeof(struct segment_evidence),
    .gather = gather_segments,
    .add = add_segments,
    .word = word,
};
