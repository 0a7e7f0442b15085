/* pageable-copy: an Async copy blocks, since its host memory is not pinned. */
#include "diagnose/causes/copies.h"

/* An upload that does not wait is still staged by the host. Below this size, that takes about as
 * long as the call itself. */
enum { SIGNIFICANT_STAGING_BYTES = 1 << 18 };

/* No other rule makes a graph's launch wait. */
static bool is_blocked_graph(const struct host_wait *wait)
{
    return wait->kind == API_GRAPH_LAUNCH && wait->reason == BLOCK_BY_RULE;
}

static bool claim_wait(const struct diagnosis *d, struct host_wait *wait)
{
    const struct call *call = call_at(d, wait->call);

    if (is_blocked_graph(wait)) {
        wait->edit = copy_edit(d, wait);
        return true;
    }

    if (!wait->is_copy || wait->is_blocking_copy)
        return false;
    if (call->memory != MEMORY_PAGEABLE || !call_api(d->t, call)->async)
        return false;
    if (wait->reason != BLOCK_BY_RULE && call_bytes(d->t, call) < SIGNIFICANT_STAGING_BYTES)
        return false;

    wait->edit = copy_edit(d, wait);
    return true;
}

static void word(const struct finding *f, struct words *words)
{
    const struct copy_evidence *evidence = f->evidence;

    if (api_find(f->api)->kind == API_GRAPH_LAUNCH) {
        set_text(&words->message, "%s blocks, because its graph copies %s %s pageable memory",
                 f->api, size(evidence->bytes).text,
                 evidence->direction == COPY_D2H ? "to" : "from");
    } else {
        begin_copy_message(f, words);
        append(&words->message, " blocks, because its host memory is pageable");
    }
    word_copy(f, words);
}

const struct cause_info pageable_copy_cause = {
    .name = "pageable-copy",
    .traits = TRAIT_IS_STEADY | TRAIT_LOSES_WHOLE_CALL,
    .topic = TOPIC_OTHER_COPY,
    .colour = COLOUR_COPY,

    .calls = CALLS(COPY) | CALLS(GRAPH_LAUNCH),
    .why = "An Async copy is asynchronous only with pinned memory. With ordinary, pageable memory "
           "a download waits for its stream, and so does an upload that is too large to stage. "
           "In a graph, such a copy makes the graph's launch wait.",
    .fix = "allocate the host buffer once with cudaMallocHost, or pin it with cudaHostRegister",
    .before = "out = malloc(n);\n"
              "cudaMemcpyAsync(out, d_out, n, cudaMemcpyDefault, s);",
    .after = "cudaMallocHost(&out, n);\n"
             "cudaMemcpyAsync(out, d_out, n, cudaMemcpyDefault, s);",

    .claim_wait = claim_wait,
    .evidence_size = sizeof(struct copy_evidence),
    .gather = gather_copy,
    .word = word,
};
