/* call-failed: a call other than a launch failed, and the program went on without looking. */
#include "diagnose/causes/cause.h"

struct call_failed_evidence {
    int code;
    enum api_kind kind;
    uint64_t bytes; /* or 0 */
};

/* These say that there was nothing to do, or nothing yet, and leave the program as it meant. */
static bool is_harmless(int code)
{
    enum { CONTEXT_ACTIVE = 708, PEER_ENABLED = 704, PEER_NOT_ENABLED = 705, REGISTERED = 712 };

    return code == RESULT_NOT_READY || code == RESULT_SHUTTING_DOWN || code == CONTEXT_ACTIVE ||
           code == PEER_ENABLED || code == PEER_NOT_ENABLED || code == REGISTERED;
}

/* The runtime gets over some of the driver's failures by itself, and then makes further calls. */
static bool is_runtimes_own(const struct diagnosis *d, uint32_t call)
{
    const struct site *site = site_at(d, call);
    uint32_t next = d->m->next_call[call];

    if (!site->runtime || next == NONE || call_at(d, next)->result)
        return false;
    return site_at(d, next)->user == site->user &&
           call_at(d, next)->stack != call_at(d, call)->stack;
}

/* Libraries probe for what is there, and what they ignore is their business. */
static bool is_made_by_user(const struct diagnosis *d, uint32_t call)
{
    const struct site *site = site_at(d, call);

    return site->user && !site->library && frame_at(d->t, site->user)->kind == FRAME_NATIVE;
}

static bool is_unseen_failure(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);

    if (!(call->flags & CALL_UNCHECKED) || is_harmless(call->result))
        return false;
    if (launches_kernels(kind_at(d, index)) || site_at(d, index)->is_launch)
        return false;
    return is_made_by_user(d, index) && !is_runtimes_own(d, index);
}

static void detect(struct diagnosis *d)
{
    for (uint32_t i = 0; i < d->first_fault; i++) {
        struct occurrence failure = {CAUSE_CALL_FAILED, i, .always_counts = true};

        if (is_unseen_failure(d, i))
            d->group_of[i] = add_occurrence(d, failure);
    }
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    const struct call *call = call_at(d, g->worst.call);

    *(struct call_failed_evidence *)f->evidence = (struct call_failed_evidence){
        .code = call->result,
        .kind = call_kind(d->t, call),
        .bytes = call_bytes(d->t, call),
    };
}

static void word_consequence(const struct call_failed_evidence *evidence, struct words *words)
{
    struct quantity amount = evidence->bytes ? size(evidence->bytes) : (struct quantity){"memory"};

    if (evidence->kind == API_COPY || evidence->kind == API_MEMSET) {
        add_detail(words, "the %s that it was to write kept what was there before", amount.text);
        if (evidence->code == RESULT_INVALID_VALUE)
            add_detail(words, "the size may exceed a buffer, or a pointer be of the wrong kind");
    } else if (evidence->kind == API_ALLOC || evidence->kind == API_POOL_ALLOC) {
        add_detail(words, "the program did not get the %s, and has no valid pointer", amount.text);
    }
}

static void word(const struct finding *f, struct words *words)
{
    const struct call_failed_evidence *evidence = f->evidence;
    const struct api_result *result = api_result(evidence->code);

    set_text(&words->message, "%s failed, and the program went on without looking", f->api);

    begin_evidence(f, words);
    append(&words->evidence, " failed with error %d", evidence->code);
    if (result)
        append(&words->evidence, ", %s", result->name);

    word_consequence(evidence, words);
}

const struct cause_info call_failed_cause = {
    .name = "call-failed",
    .min_severity = SEVERITY_ERROR,
    .colour = COLOUR_FAILURE,

    .why = "A call other than a launch failed. The program neither read its result nor asked "
           "cudaGetLastError, and went on as if it had worked.",
    .fix = "correct the call, and check what it returns",
    .before = "cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice);",
    .after = "check(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice));",

    .detect = detect,
    .phase = PHASE_BEFORE_WAITS,
    .evidence_size = sizeof(struct call_failed_evidence),
    .gather = gather,
    .word = word,
};
