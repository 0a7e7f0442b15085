/* slow-call: a repeated CUDA call costs time itself, though it waits for nothing. */
#include <string.h>

#include "diagnose/causes/cause.h"
#include "diagnose/objects.h"
#include "diagnose/site_sums.h"

/* Launches, copies, waits and allocations have causes of their own. */
static bool is_candidate(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);
    enum api_kind kind = kind_at(d, index);

    if (d->group_of[index] != NONE || call_wait(d->m, index)->block_reason != BLOCK_NONE)
        return false;
    if (call->flags & (CALL_CAPTURED | CALL_UNSEEN | CALL_UNFINISHED))
        return false;
    return kind == API_OTHER || kind == API_TRIVIAL || kind == API_STREAM_CREATE ||
           kind == API_CONFIGURE || kind == API_LOAD || kind == API_SHARE ||
           kind == API_EVENT_ELAPSED;
}

static bool instantiates_graph(const struct diagnosis *d, uint32_t call)
{
    return strstr(name_at(d, call), "GraphInstantiate");
}

/* A graph that is kept need not be captured again either. */
static void add_capture_before(struct diagnosis *d, uint32_t group, uint32_t instantiation)
{
    uint16_t thread = call_at(d, instantiation)->thread;

    for (uint32_t call = instantiation; call-- > 0;) {
        enum api_kind kind = kind_at(d, call);

        if (call_at(d, call)->thread != thread || kind == API_OTHER || kind == API_TRIVIAL)
            continue;
        if (!(call_at(d, call)->flags & CALL_CAPTURED) && kind != API_CAPTURE_END)
            return;
        if (d->group_of[call] == NONE)
            add_call_to_group(d, group, call, EDIT_REMOVE);
    }
}

static void detect(struct diagnosis *d)
{
    struct site_sums sums = sum_sites(d, is_candidate);

    for (uint32_t i = 0; i < d->first_fault && sums.has_costly; i++) {
        if (!is_at_costly_site(d, &sums, i))
            continue;

        uint32_t group = add_whole_call(d, CAUSE_SLOW_CALL, i);
        if (group == NONE)
            continue;

        add_call_to_group(d, group, i, EDIT_REMOVE);
        if (instantiates_graph(d, i))
            add_capture_before(d, group, i);
    }
    site_sums_free(&sums);
}

static void word(const struct finding *f, struct words *words)
{
    set_text(&words->message, "%s is slow, and is called again and again", f->api);
    word_repeated_object(f, words);
}

const struct cause_info slow_call_cause = {
    .name = "slow-call",
    .traits = TRAIT_LOSES_WHOLE_CALL,
    .topic = TOPIC_SLOW_CALL,
    .colour = COLOUR_DRIVER,

    .calls = CALLS(OTHER) | CALLS(STREAM_CREATE) | CALLS(CONFIGURE),
    .why = "Making a graph, a stream or a handle, or asking for a device's properties, takes from "
           "microseconds to milliseconds. In a loop that adds up, though nothing is waited for.",
    .fix = "make the call once before the loop, and keep its result",
    .before = "for (...) {\n"
              "    cudaGraphInstantiate(&exec, graph);\n"
              "    cudaGraphLaunch(exec, s);\n"
              "}",
    .after = "cudaGraphInstantiate(&exec, graph);\n"
             "for (...)\n"
             "    cudaGraphLaunch(exec, s);",

    .detect = detect,
    .phase = PHASE_AFTER_HIDDEN_WAITS,
    .word = word,
};
