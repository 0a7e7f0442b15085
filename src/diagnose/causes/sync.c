/* sync: a wait that has to stay. It is explicit, a polling loop, or inside a framework. */
#include "diagnose/causes/cause.h"
#include "diagnose/causes/outside.h"

enum sync_form { SYNC_EXPLICIT, SYNC_POLLED, SYNC_IN_JAX };

struct sync_evidence {
    enum sync_form form;
    enum need need;
};

static bool claim_wait(const struct diagnosis *d, struct host_wait *wait)
{
    enum need need = d->needs.of_call[wait->call];
    bool is_polled = call_at(d, wait->call)->flags & CALL_POLLED;

    if (wait->reason != BLOCK_BY_RULE || !is_deliberate_wait(d->m, wait->call))
        return false;
    if (need == NEED_NONE && !is_polled)
        return false;

    /* The model cannot say how long it waited for work that the trace lacks. */
    wait->loses_whole_call = need == NEED_UNKNOWN;
    return true;
}

static void detect(struct diagnosis *d)
{
    detect_outside_waits(d, CAUSE_SYNC);
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct sync_evidence *evidence = f->evidence;

    if (!g->worst.details) {
        evidence->form = SYNC_IN_JAX;
        gather_outside_wait(f);
        return;
    }

    evidence->need = d->needs.of_call[g->worst.call];
    if (call_at(d, g->worst.call)->flags & CALL_POLLED)
        evidence->form = SYNC_POLLED;
}

static void word(const struct finding *f, struct words *words)
{
    static const char *const reasons[] = {
        [NEED_DOWNLOAD] = "it guards a copy to the host",
        [NEED_UPLOAD] = "it guards the source of a pinned upload",
        [NEED_SHARED_MEMORY] = "it may guard managed or mapped memory",
        [NEED_PEER] = "it guards memory that another process has",
        [NEED_HOST_FUNCTION] = "it waits for a host function",
        [NEED_PRINTF] = "it flushes a kernel's printf",
        [NEED_ORDER] = "it orders one stream after another",
        [NEED_TIMER] = "a timer is read after it",
        [NEED_LAST] = "it is the last wait for the results",
        [NEED_STORED_ADDRESS] = ("it is unknown whether its work finds memory that the host or a "
                                 "peer sees, through a stored address"),
        [NEED_PAGEABLE_ACCESS] = ("it is unknown whether its work uses ordinary host memory, which "
                                  "this GPU can reach"),
        [NEED_UNREAD_ARGUMENTS] = ("it may guard managed or mapped memory, since the trace lacks "
                                   "what its kernels are handed"),
        [NEED_UNREAD_WORK] = "the trace does not show all that its work does",
        [NEED_LISTENER] = ("it is unknown whether a kernel that runs on is then told, through "
                           "pinned or managed memory, to use the results"),
        [NEED_EVENT_TIMER] = "it probably ends a timer, as it follows two events with work between",
        [NEED_MPI] = "it is unknown whether MPI reads the GPU's memory after it",
        [NEED_UNKNOWN] = "the trace does not show what it protects",
        [NEED_RARE_TIMER] = "a timer is read after it",
    };
    const struct sync_evidence *evidence = f->evidence;

    if (evidence->form == SYNC_IN_JAX) {
        set_text(&words->message, "JAX waits for an array");
        word_outside_wait(words);
        return;
    }

    if (evidence->form == SYNC_POLLED)
        set_text(&words->message, "a loop polls %s until the GPU is done", f->api);
    else
        set_text(&words->message, "%s waits, and should stay: %s", f->api, reasons[evidence->need]);

    if (!f->blocked_ns)
        set_text(&words->fix, "nothing: it cost no time");
    else if (evidence->need == NEED_ORDER)
        set_text(&words->fix,
                 "order the streams on the GPU, with cudaEventRecord and cudaStreamWaitEvent");
}

const struct cause_info sync_cause = {
    .name = "sync",
    .traits = TRAIT_IS_STEADY | TRAIT_ALWAYS_ADVISED,
    .topic = TOPIC_NEEDED_SYNC,

    .calls = EXPLICIT_WAITS | CALLS(QUERY_STREAM) | CALLS(QUERY_EVENT),
    .why = "An explicit wait that is needed, or a loop that polls a query. No saving is promised.",
    .fix = "do the host's other work before the wait, or make the GPU's work shorter",
    .before = "step<<<g, b>>>();\n"
              "cudaDeviceSynchronize();\n"
              "prepare_next();",
    .after = "step<<<g, b>>>();\n"
             "prepare_next();\n"
             "cudaDeviceSynchronize();",

    .claim_wait = claim_wait,
    .detect = detect,
    .phase = PHASE_AFTER_WAITS,
    .evidence_size = sizeof(struct sync_evidence),
    .gather = gather,
    .word = word,
};
