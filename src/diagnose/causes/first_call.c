/* first-call: the driver starts, or a context begins or ends. No saving is promised. */
#include "diagnose/causes/cause.h"
#include "diagnose/significance.h"

/* Other tools do not show the driver's calls, so a context's start hides in the runtime's first
 * slow call. A context takes 100 ms or more, and no other call on an idle GPU takes this long. */
#define HIDDEN_START_NS (20 * MS)

struct first_call_evidence {
    bool is_teardown;
};

static bool hides_start(const struct diagnosis *d, uint32_t call, int64_t ns)
{
    enum api_kind kind = kind_at(d, call);

    if (d->t->own_format || ns <= HIDDEN_START_NS || blocked_ns_at(d, call))
        return false;

    /* In a window on a longer run, a slow copy may wait for work from before the window. */
    if (kind == API_COPY)
        return d->t->evidence & SHOWS_START;
    return !api_is_explicit_wait(kind) && kind != API_LOAD;
}

static void detect(struct diagnosis *d)
{
    bool *has_worked = xcalloc(d->t->contexts.count, sizeof *has_worked);

    for (uint32_t i = 0; i < d->first_fault; i++) {
        const struct call *call = call_at(d, i);
        enum api_kind kind = kind_at(d, i);
        int64_t ns = call_duration_ns(d->m, i) - call_wait(d->m, i)->tool_us * US;
        bool is_start = kind == API_INIT || kind == API_TEARDOWN ||
                        (!has_worked[call->context] && hides_start(d, i, ns));

        if (is_start && ns >= SIGNIFICANT_NS && !(call->flags & CALL_UNFINISHED)) {
            struct occurrence start = {CAUSE_FIRST_CALL, i, .lost_ns = ns, .is_start_up = true};

            d->group_of[i] = add_occurrence(d, start);
        }

        if (call_ops(d->t, i))
            has_worked[call->context] = true;
    }
    free(has_worked);
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct first_call_evidence *evidence = f->evidence;
    enum api_kind kind = kind_at(d, g->worst.call);

    evidence->is_teardown = kind == API_TEARDOWN;
    f->is_inferred = kind != API_INIT && kind != API_TEARDOWN;
}

static void word(const struct finding *f, struct words *words)
{
    const struct first_call_evidence *evidence = f->evidence;

    set_text(&words->evidence, "%s, once", duration(f->blocked_ns).text);

    if (evidence->is_teardown) {
        set_text(&words->message, "%s destroys a context", f->api);
        set_text(&words->fix, "keep one context for the whole run");
    } else {
        set_text(&words->message, "%s starts the driver and a context", f->api);
    }
}

const struct cause_info first_call_cause = {
    .name = "first-call",
    .topic = TOPIC_FIRST_CALL,
    .colour = COLOUR_START,
    .verb = "starts CUDA:",

    .calls = CALLS(INIT) | CALLS(TEARDOWN) | CALLS(LAUNCH) | CALLS(ALLOC),
    .why = "The first CUDA call, whichever it is, starts the driver and a context. Destroying a "
           "context is slow too. No saving is promised.",
    .fix = "call cudaFree(0) before any timer starts, or on a thread while the input loads",
    .before = "start_timer();\n"
              "step<<<g, b>>>();",
    .after = "cudaFree(0);\n"
             "start_timer();\n"
             "step<<<g, b>>>();",

    .detect = detect,
    .phase = PHASE_BEFORE_WAITS,
    .evidence_size = sizeof(struct first_call_evidence),
    .gather = gather,
    .word = word,
};
