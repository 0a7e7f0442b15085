/* device-fault: a kernel died. The driver does not say which, so the launches that no wait had seen
 * finish are the suspects. */
#include "diagnose/causes/cause.h"

/* More would not fit on two lines, and --pinpoint names the one. */
enum { MAX_SUSPECTS_NAMED = 8 };

struct device_fault_evidence {
    int code;
    bool is_pinpointed; /* a wait right after the launch met the fault */

    /* The likeliest first, each kernel and line once. One more than is named shows "and more". */
    const struct call_summary *suspects[MAX_SUSPECTS_NAMED + 1];
    uint32_t suspect_count;

    const struct call_summary *reporter; /* the call that returned the fault, or NULL */
    const char *mangled_name;            /* of the likeliest suspect, or NULL */
};

typedef VEC(uint32_t) call_list;

/* 0 if no kernel faulted. */
static int fault_code(const struct diagnosis *d)
{
    if (has_fault(d))
        return call_at(d, d->first_fault)->result;
    return d->t->late_fault;
}

/* Whether the call that returned the fault is a launch that waited for its own kernel. */
static bool is_pinpointed(const struct diagnosis *d)
{
    if (!has_fault(d) || !d->m->launches_block || !launches_kernels(kind_at(d, d->first_fault)))
        return false;
    return !d->t->pinpointed || call_at(d, d->first_fault)->flags & CALL_PINPOINTED;
}

/* A kernel that has been seen to finish before is the less likely, and comes later. */
static call_list find_suspects(const struct diagnosis *d)
{
    call_list suspects = {0};
    call_list less_likely = {0};
    struct map has_finished = {0}; /* by the kernel's name */

    if (is_pinpointed(d)) {
        VEC_PUSH(&suspects, d->first_fault);
        return suspects;
    }

    for (uint32_t i = 0; i < d->first_fault; i++) {
        uint32_t node = d->m->work_of[i];
        uint32_t name = call_kernel_name(d->t, call_at(d, i));

        if (node == NONE || !launches_kernels(kind_at(d, i)))
            continue;

        if (d->needs.covered_by[node] != NONE || d->m->nodes.at[node].flags & NODE_TIMED)
            map_set(&has_finished, name, true);
        else if (name && map_get(&has_finished, name) != NONE)
            VEC_PUSH(&less_likely, i);
        else
            VEC_PUSH(&suspects, i);
    }

    for (uint32_t i = 0; i < less_likely.count; i++)
        VEC_PUSH(&suspects, less_likely.at[i]);
    free(less_likely.at);
    map_free(&has_finished);
    return suspects;
}

static void detect(struct diagnosis *d)
{
    if (!fault_code(d) || !d->t->calls.count)
        return;

    call_list suspects = find_suspects(d);
    struct occurrence fault = {
        .cause = CAUSE_DEVICE_FAULT,
        .call = (uint32_t)min64(d->first_fault, d->t->calls.count - 1),
        .always_counts = true,
    };

    if (suspects.count)
        fault.call = suspects.at[0];
    add_occurrence(d, fault);
    free(suspects.at);
}

static void gather_suspects(const struct diagnosis *d, struct finding *f)
{
    struct device_fault_evidence *evidence = f->evidence;
    call_list suspects = find_suspects(d);
    texts named = {0}; /* launches that would read the same are one suspect */

    for (uint32_t i = 0; i < suspects.count && named.count < COUNT_OF(evidence->suspects); i++) {
        texts_add(&named, launch_text(d, suspects.at[i]));
        if (named.count > evidence->suspect_count)
            evidence->suspects[evidence->suspect_count++] = finding_keep_call(f, d, suspects.at[i]);
    }

    texts_free(&named);
    free(suspects.at);
}

/* Under --pinpoint it was whywait's wait that met the fault, and the program's next call got it. */
static uint32_t find_reporter(const struct diagnosis *d)
{
    if (!has_fault(d))
        return NONE;
    if (call_at(d, d->first_fault)->flags & CALL_PINPOINTED)
        return d->m->next_call[d->first_fault];
    return d->first_fault;
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct device_fault_evidence *evidence = f->evidence;
    const struct call *launch = call_at(d, g->worst.call);

    evidence->code = fault_code(d);
    evidence->is_pinpointed = is_pinpointed(d);
    evidence->reporter = finding_keep_call(f, d, find_reporter(d));

    if (launch->kernel != NONE) {
        const char *name = trace_text(d->t, call_kernel_name(d->t, launch));

        evidence->mangled_name = finding_keep(f, xstrdup(name));
    }

    gather_suspects(d, f);
    f->is_inferred = evidence->suspect_count != 1;
}

static const char *grounds_for_suspicion(const struct device_fault_evidence *evidence)
{
    if (!evidence->suspect_count)
        return "the trace shows no launch that could have caused it";
    if (evidence->suspect_count > 1)
        return "the likeliest of several suspects";
    if (evidence->is_pinpointed)
        return "a wait right after this launch met the fault";
    return "the only launch that no wait had seen finish";
}

static void word_suspects(const struct device_fault_evidence *evidence, struct words *words)
{
    char *list = summary_as_launch(evidence->suspects[0]);

    for (uint32_t i = 1; i < min64(evidence->suspect_count, MAX_SUSPECTS_NAMED); i++) {
        char *suspect = summary_as_launch(evidence->suspects[i]);

        append(&list, ", %s", suspect);
        free(suspect);
    }
    if (evidence->suspect_count > MAX_SUSPECTS_NAMED)
        append(&list, ", and more");

    add_detail(words, "the suspects, likeliest first: %s", list);
    free(list);
}

static void word_reporter(const struct call_summary *reporter, struct words *words)
{
    if (!reporter) {
        add_detail(words, "no call reported it: the program never looked");
        return;
    }

    char *call = summary_as_call(reporter);

    add_detail(words, "%s returned it, and all later calls fail too", call);
    free(call);
}

/* First the kernel is to be named, and then the line in it. */
static void word_next_step(const struct finding *f, struct words *words)
{
    const struct device_fault_evidence *evidence = f->evidence;

    if (f->is_inferred || !evidence->mangled_name) {
        set_text(&words->fix, "run it again with a wait after each launch, which names the kernel");
        set_text(&words->command, "whywait --pinpoint");
        return;
    }

    char *filter = xasprintf("kne=%s", evidence->mangled_name);
    char *quoted = as_shell_word(filter);

    set_text(&words->fix, "build with -lineinfo and let compute-sanitizer find the line; with "
                          "--tool racecheck it finds a race or a missing __syncthreads, with "
                          "--tool synccheck a misplaced one");
    set_text(&words->command, "compute-sanitizer --tool memcheck --kernel-name %s", quoted);
    free(filter);
    free(quoted);
}

static void word(const struct finding *f, struct words *words)
{
    const struct device_fault_evidence *evidence = f->evidence;
    const struct api_result *fault = api_result(evidence->code);

    if (f->is_inferred || !f->kernel)
        set_text(&words->message, "a kernel died: %s", fault->name);
    else
        set_text(&words->message, "%s() died: %s", f->kernel, fault->name);
    set_text(&words->evidence, "%s", grounds_for_suspicion(evidence));

    if (evidence->suspect_count > 1)
        word_suspects(evidence, words);
    add_detail(words, "error %d: %s", fault->code, fault->meaning);
    word_reporter(evidence->reporter, words);
    word_next_step(f, words);
}

const struct cause_info device_fault_cause = {
    .name = "device-fault",
    .min_severity = SEVERITY_ERROR,
    .traits = TRAIT_SHOWS_WORK | TRAIT_IN_ANY_CALL,
    .colour = COLOUR_FAILURE,

    .calls = CALLS(LAUNCH) | CALLS(GRAPH_LAUNCH),
    .why = "A kernel faulted or asserted. A later, innocent call reports it, or none does, and "
           "every call from then on fails.",
    .fix = "name the kernel with `whywait --pinpoint`, then the line with compute-sanitizer",
    .before = "out[i] = in[i];",
    .after = "if (i < n)\n"
             "    out[i] = in[i];",

    .detect = detect,
    .phase = PHASE_BEFORE_WAITS,
    .evidence_size = sizeof(struct device_fault_evidence),
    .gather = gather,
    .word = word,
};
