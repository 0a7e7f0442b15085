/* exit-pending: the program ended without waiting for work that it had launched. */
#include "diagnose/causes/cause.h"
#include "model/ending.h"

struct exit_pending_details {
    uint64_t running;
    int64_t left_ns;
    uint32_t printer; /* the first launch whose output is lost, or NONE */
};

struct exit_pending_evidence {
    uint64_t running; /* operations that were queued or running */
    int64_t left_ns;  /* until the last of them ended; 0 if they have no record */
    const struct call_summary *work, *printer;
};

static int64_t last_launch_ns(const struct diagnosis *d)
{
    for (uint32_t i = d->t->calls.count; i-- > 0;)
        if (launches_kernels(kind_at(d, i)))
            return call_start_ns(d->m, i);
    return 0;
}

/* A kernel without a record has not ended, unless records were dropped. */
static bool was_running(const struct diagnosis *d, const struct node *node)
{
    if (node->flags & NODE_TIMED)
        return node->end_ns > d->t->exit_ns;
    return kind_at(d, node->call) == API_LAUNCH && !d->t->dropped_records;
}

static bool prints(const struct diagnosis *d, const struct node *node)
{
    uint32_t kernel = call_at(d, node->call)->kernel;

    return kernel != NONE && d->t->kernels.at[kernel].prints;
}

static void detect(struct diagnosis *d)
{
    const struct trace *t = d->t;

    if (!t->exit_ns || was_stopped(t) || has_fault(d) || t->late_fault)
        return;

    /* A launch also delivers what finished kernels have printed. */
    int64_t last_flush_ns = last_launch_ns(d);
    struct exit_pending_details details = {.printer = NONE};
    uint32_t first = NONE;

    for (uint32_t id = 0; id < d->m->nodes.count; id++) {
        const struct node *node = &d->m->nodes.at[id];

        if (!(node->flags & NODE_HAS_DURATION) || d->needs.covered_by[id] != NONE ||
            call_start_ns(d->m, node->call) > t->exit_ns)
            continue;

        bool is_running = was_running(d, node);
        bool loses_output = prints(d, node) && (is_running || node->end_ns >= last_flush_ns);

        if (first == NONE && (is_running || loses_output))
            first = node->call;
        if (details.printer == NONE && loses_output)
            details.printer = node->call;
        if (is_running)
            details.running++;
        details.left_ns = max64(details.left_ns, node->end_ns - t->exit_ns);
    }

    if (first != NONE)
        add_occurrence(d, (struct occurrence){CAUSE_EXIT_PENDING, first, .always_counts = true,
                                              OCCURRENCE_DETAILS(details)});
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    struct exit_pending_evidence *evidence = f->evidence;
    const struct exit_pending_details *details = g->worst.details;

    evidence->running = details->running;
    evidence->left_ns = details->left_ns;
    evidence->work = finding_keep_call(f, d, g->worst.call);
    evidence->printer = finding_keep_call(f, d, details->printer);
}

static void merge(struct finding *worst, const struct finding *other)
{
    struct exit_pending_evidence *evidence = worst->evidence;
    const struct exit_pending_evidence *more = other->evidence;

    evidence->running += more->running;
    evidence->left_ns = max64(evidence->left_ns, more->left_ns);
}

static void word_running(const struct exit_pending_evidence *evidence, char **text)
{
    if (!evidence->running) {
        set_text(text, "it had run, but no wait delivered its output");
        return;
    }

    set_text(text, "%s operation%s", grouped(evidence->running).text, plural(evidence->running));
    if (evidence->left_ns)
        append(text, " still queued or running, with work left for %s",
               duration(evidence->left_ns).text);
    else
        append(text, " that nothing had seen finish");
}

static void word(const struct finding *f, struct words *words)
{
    const struct exit_pending_evidence *evidence = f->evidence;

    set_text(&words->message, "the program ended without waiting for %s%s", evidence->work->work,
             f->kernel ? "()" : "");
    word_running(evidence, &words->evidence);

    if (evidence->printer) {
        char *printer = summary_as_launch(evidence->printer);

        add_detail(words, "the printf output of %s is lost", printer);
        free(printer);
    }
    add_detail(words, "without a wait, a kernel's results, printf output and errors are lost");
}

const struct cause_info exit_pending_cause = {
    .name = "exit-pending",
    .min_severity = SEVERITY_WARNING,
    .traits = TRAIT_SHOWS_WORK,
    .colour = COLOUR_NEEDLESS,

    .why = "A process does not wait for its kernels when it ends. Their results, their printf "
           "output and their errors are lost.",
    .fix = "call cudaDeviceSynchronize before the program ends, and check its result",
    .before = "hello<<<1, 1>>>();\n"
              "return 0;",
    .after = "hello<<<1, 1>>>();\n"
             "return cudaDeviceSynchronize();",

    .detect = detect,
    .phase = PHASE_BEFORE_WAITS,
    .evidence_size = sizeof(struct exit_pending_evidence),
    .gather = gather,
    .merge = merge,
    .word = word,
};
