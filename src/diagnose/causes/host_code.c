/* host-code: the GPU idles during any other code, a sleep, a lock or I/O. */
#include "diagnose/causes/segments.h"

static const struct {
    const char *doing, *fix;
} by_state[HOST_STATE_COUNT] = {
    [HOST_UNKNOWN] = {"is elsewhere", NULL},
    [HOST_RUNNING] = {"computes", NULL},
    [HOST_PREEMPTED] = {"waits for a core",
                        "give the process more cores, or the machine fewer threads"},
    [HOST_SLEEPING] = {"sleeps", "launch the next work before the sleep, or sleep less"},
    [HOST_LOCK] = {"waits for a lock or another thread",
                   "launch the next work before this wait, or make the other thread faster"},
    [HOST_GIL] = {"waits for the GIL",
                  "move the other threads' Python work into processes of its own"},
    [HOST_IO] = {"reads or writes",
                 "read ahead, or write behind, on another thread; or do it less often"},
    [HOST_POLL] = {"waits for another process",
                   "launch the next work before this wait, or make the other process faster"},
};

static void detect(struct diagnosis *d)
{
    detect_segments(d, CAUSE_HOST_CODE, GROUP_BY_USER_LINE);
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    gather_segments(d, g, f);
    f->waits_for_process = main_state(f->evidence) == HOST_POLL;
}

static void word(const struct finding *f, struct words *words)
{
    const struct segment_evidence *evidence = f->evidence;
    enum host_state state = main_state(evidence);

    set_text(&words->message, "the GPU waits while the host %s", by_state[state].doing);
    word_segment_time(f, words);
    word_hot_spots(evidence, words);

    if (by_state[state].fix)
        set_text(&words->fix, "%s", by_state[state].fix);
}

const struct cause_info host_code_cause = {
    .name = "host-code",
    .colour = COLOUR_HOST,
    .traits = TRAIT_IS_IDLING | TRAIT_HAS_NO_REMEDY,
    .verb = "takes",

    .why = "The GPU idles while the thread that feeds it computes, sleeps, or waits for a lock or "
           "for I/O. whywait cannot know whether that time can go, so this is always a note, and "
           "its saving is no part of the headline's.",
    .fix = "do this less often or faster, on another thread, or while the GPU works on what was "
           "launched before it",
    .before = "table = build_table();\n"
              "step<<<g, b>>>(table);",
    .after = "if (!table)\n"
             "    table = build_table();\n"
             "step<<<g, b>>>(table);",

    .detect = detect,
    .phase = PHASE_AFTER_IDLE_TIME,
    .segments = SEGMENT_OTHER,
    .evidence_size = sizeof(struct segment_evidence),
    .gather = gather,
    .add = add_segments,
    .word = word,
};
