/* launch-bound: the GPU idles between short kernels, since the host launches them no faster. */
#include "diagnose/causes/cause.h"
#include "diagnose/idle_lines.h"
#include "diagnose/idling.h"
#include "diagnose/queue_advice.h"
#include "diagnose/rating.h"
#include "diagnose/replays.h"
#include "diagnose/significance.h"
#include "frames/activities.h"
#include "model/pauses.h"

/* Every launch has its latency, which no fix removes. Less idling than this is just that. */
enum { MIN_LAUNCH_BOUND_PERCENT = 5 };
/* A graph costs about as much as two launches, and is worth its trouble from some more on. */
enum { MIN_LAUNCHES_IN_A_ROW = 4 };
/* Beside the line that launches the most. */
enum { MAX_OTHER_LINES = 3 };
/* A last batch or a second phase brings new shapes in a few steps, which can have a graph each. */
enum { MIN_STEPS_WITH_NEW_SHAPES = 10 };
/* A graph of the whole step may lie between an upload and a read-back. More are in its way. */
enum { MAX_WAITS_AROUND_STEP = 2 };

/* Lines that launch equally often in a step differ by this much through the steps at the ends. */
enum { TIED_LINES_PERCENT = 2 };

struct line_count {
    uint32_t call; /* one of its launches */
    uint64_t launches;
};

struct launch_bound_details {
    uint64_t launches, rows;
    uint64_t waits, waits_in_packages; /* that follow a launch */
    int64_t work_ns;
    uint32_t steps_with_new_shapes;
    struct line_count lines[1 + MAX_OTHER_LINES]; /* the most first; up to the first without any */
};

struct launch_bound_evidence {
    uint64_t launches, rows;
    uint64_t waits, waits_in_packages;
    int64_t kernel_ns;       /* the mean */
    int64_t launch_ns;       /* from one launch to the next, with the GPU idle */
    int64_t later_saving_ns; /* on top of all other fixes */
    bool changes_shapes;
    const struct call_summary *other_lines[MAX_OTHER_LINES];
};

/* Calls of one thread that follow each other, and that a graph could hold. */
struct row {
    uint32_t first_call, launches;
};

struct search {
    struct diagnosis *d;
    struct launch_bound_details details;
    uint64_t *launches_of_stack;
    uint32_t *call_of_stack;
    VEC(struct row) rows;
    uint32_t *row_of;      /* by call; NONE also in a margin */
    VEC(uint32_t) graphed; /* the calls that a graph would replace */
};

/* Whether a graph could hold the call, or do without it. */
static bool can_be_graphed(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);
    enum api_kind kind = kind_at(d, index);
    enum block_reason reason = call_wait(d->m, index)->block_reason;

    if (reason != BLOCK_NONE && reason != BLOCK_QUEUE_FULL)
        return false;
    if (call->flags & (CALL_CAPTURED | CALL_UNSEEN) || kind == API_GRAPH_LAUNCH)
        return false;
    if (is_in_compiler(&d->sites, call->stack))
        return false;
    if (kind == API_COPY)
        return call->direction == COPY_D2D;
    /* cuBLAS and cuDNN look their kernel up before each launch. */
    if (kind == API_LOAD)
        return !(call->flags & CALL_LOADED);
    return api_enqueues(kind) || kind == API_TRIVIAL || kind == API_CONFIGURE ||
           kind == API_OTHER || api_is_query(kind);
}

static void count_launch(struct search *s, uint32_t index)
{
    const struct node *work = call_work(s->d->m, index);
    uint32_t stack = call_at(s->d, index)->stack;

    s->details.launches++;
    if (work)
        s->details.work_ns += work->end_ns - work->start_ns;

    s->launches_of_stack[stack]++;
    s->call_of_stack[stack] = index;
}

static void count_wait(struct search *s, uint32_t call)
{
    const struct diagnosis *d = s->d;

    if (kind_at(d, call) != API_COPY && !api_is_explicit_wait(kind_at(d, call)))
        return;

    s->details.waits++;
    s->details.waits_in_packages += site_at(d, call)->is_in_package;
}

/* A row goes on into a slice's margins, since a cut is no wait. */
static bool can_be_in_row(const struct diagnosis *d, uint32_t call)
{
    if (!can_be_graphed(d, call))
        return false;
    return !is_own_call(d, call) || spans_contain(&d->span, call_at(d, call)->start_ns);
}

/* All threads are followed at once, which reads the calls in the order of memory. */
static void find_rows(struct search *s)
{
    const struct diagnosis *d = s->d;
    uint32_t *open_row = new_indices(d->t->threads.count);

    for (uint32_t call = 0; call < d->first_fault; call++) {
        uint32_t *row = &open_row[call_at(d, call)->thread];

        if (can_be_in_row(d, call)) {
            if (*row == NONE)
                *row = VEC_PUSH(&s->rows, (struct row){.first_call = call});
            s->rows.at[*row].launches += kind_at(d, call) == API_LAUNCH;
        } else if (*row != NONE) {
            if (s->rows.at[*row].launches && is_own_call(d, call))
                count_wait(s, call);
            *row = NONE;
        }
        s->row_of[call] = is_own_call(d, call) ? *row : NONE;
    }
    free(open_row);
}

/* A full queue that costs the host nothing shows only that the kernels follow each other as closely
 * as a stream lets them. In a graph they come closer still, so its launches belong here. */
static bool is_full_queue_harmless(struct diagnosis *d)
{
    uint8_t *edits = xcalloc(d->groups.count, sizeof *edits);
    bool is_ever_full = false;

    for (uint32_t i = 0; i < d->groups.count; i++) {
        if (d->groups.at[i].worst.cause == CAUSE_QUEUE_FULL) {
            edits[i] = d->groups.at[i].edit;
            is_ever_full = true;
        }
    }

    int64_t saving_ns = 0;
    if (is_ever_full) {
        int64_t fixed_ns = replayed_ns(d, edits);

        choose_no_fixes(d, edits);
        saving_ns = replayed_ns(d, edits) - fixed_ns;
    }

    free(edits);
    return saving_ns < min_warning_ns(span_ns(d));
}

static void take_long_rows(struct search *s)
{
    const struct diagnosis *d = s->d;
    bool takes_full_queue = is_full_queue_harmless(s->d);

    for (uint32_t call = 0; call < d->first_fault; call++) {
        uint32_t row = s->row_of[call];
        if (row >= s->rows.count || s->rows.at[row].launches < MIN_LAUNCHES_IN_A_ROW)
            continue;

        if (kind_at(d, call) == API_LAUNCH)
            count_launch(s, call);

        /* The row's first call stays, and stands for the graph's launch. */
        if (call == s->rows.at[row].first_call)
            s->details.rows++;
        else if (d->fix_of[call] == NONE ||
                 (takes_full_queue && cause_at(d, call) == CAUSE_QUEUE_FULL))
            VEC_PUSH(&s->graphed, call);
    }
}

/* The steps after the first that launch a kernel in a shape which no earlier step has. */
static uint32_t count_steps_with_new_shapes(const struct diagnosis *d)
{
    bool *is_seen = xcalloc(d->t->kernels.count, sizeof *is_seen);
    uint32_t last_step = 0;
    uint32_t steps = 0;

    for (uint32_t i = 0; i < d->first_fault; i++) {
        const struct call *call = call_at(d, i);

        if (call->kernel == NONE || is_seen[call->kernel])
            continue;
        is_seen[call->kernel] = true;

        uint32_t step = step_at(&d->steps, call->start_ns);

        if (step != NONE && step != last_step) {
            last_step = step;
            steps++;
        }
    }

    free(is_seen);
    return steps;
}

static int compare_lines(const void *left, const void *right)
{
    const struct line_count *a = left, *b = right;

    return compare64((int64_t)b->launches, (int64_t)a->launches);
}

/* Launches without a line of the user's, as on autograd's threads, come last. */
static void rank_lines(struct search *s)
{
    const struct diagnosis *d = s->d;
    VEC(struct line_count) lines = {0};
    struct map index = {0};
    struct line_count unplaced = {0};

    for (uint32_t stack = 0; stack < d->t->frames.count; stack++) {
        struct line_count more = {s->call_of_stack[stack], s->launches_of_stack[stack]};

        if (!more.launches)
            continue;

        uint64_t line = site_of(&d->sites, stack)->user_key;

        if (!line && more.launches > unplaced.launches)
            unplaced = more;
        else if (line && map_get(&index, line) == NONE)
            map_set(&index, line, VEC_PUSH(&lines, more));
        else if (line)
            lines.at[map_get(&index, line)].launches += more.launches;
    }

    /* The finding stands at the first of the lines that launch about as much as any. */
    uint64_t most = 0;
    for (uint32_t i = 0; i < lines.count; i++)
        most = max_unsigned(most, lines.at[i].launches);

    for (uint32_t i = 0; i < lines.count; i++) {
        if (lines.at[i].launches * 100 >= most * (100 - TIED_LINES_PERCENT)) {
            lines.at[i].launches = most + 1;
            break;
        }
    }

    VEC_SORT(&lines, compare_lines);
    s->details.lines[0] = unplaced;
    for (uint32_t i = 0; i < min64(lines.count, COUNT_OF(s->details.lines)); i++)
        s->details.lines[i] = lines.at[i];

    free(lines.at);
    map_free(&index);
}

static void detect(struct diagnosis *d)
{
    int64_t idle_ns = tallied_idle_ns(d, CAUSE_LAUNCH_BOUND);

    /* Slices leave it to their sum whether there is enough of it. */
    bool is_little = idle_ns < span_ns(d) * MIN_LAUNCH_BOUND_PERCENT / 100;

    if (!may_be_notable(d, idle_ns) || (is_little && !d->t->slice.outline))
        return;

    struct search s = {
        .d = d,
        .launches_of_stack = xcalloc(d->t->frames.count, sizeof(uint64_t)),
        .call_of_stack = new_indices(d->t->frames.count),
        .row_of = xmalloc(d->first_fault * sizeof(uint32_t)),
    };

    VEC_RESERVE(&s.graphed, d->first_fault);
    find_rows(&s);
    take_long_rows(&s);
    rank_lines(&s);
    s.details.steps_with_new_shapes = count_steps_with_new_shapes(d);

    struct occurrence occurrence = {
        .cause = CAUSE_LAUNCH_BOUND,
        .call = s.details.lines[0].call,
        .lost_ns = idle_ns,
        .grouping = GROUP_WHOLE_PROCESS,
        OCCURRENCE_DETAILS(s.details),
    };
    uint32_t group = s.details.launches ? add_occurrence(d, occurrence) : NONE;

    for (uint32_t i = 0; group != NONE && i < s.graphed.count; i++)
        edit_call(d, group, s.graphed.at[i], EDIT_GRAPH);

    free(s.launches_of_stack);
    free(s.call_of_stack);
    free(s.rows.at);
    free(s.row_of);
    free(s.graphed.at);
}

/* Without steps, all of them. */
static uint64_t waits_per_step(const struct finding *f)
{
    const struct launch_bound_evidence *evidence = f->evidence;

    return (evidence->waits + f->steps / 2) / max64(1, f->steps);
}

/* The user cannot take the waits out of an installed package, such as an adaptive solver. */
static bool cannot_be_captured(const struct finding *f)
{
    const struct launch_bound_evidence *evidence = f->evidence;

    return waits_per_step(f) > MAX_WAITS_AROUND_STEP &&
           evidence->waits_in_packages * 2 > evidence->waits;
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    const struct launch_bound_details *details = g->worst.details;
    struct launch_bound_evidence *evidence = f->evidence;
    int64_t launches = (int64_t)details->launches;

    evidence->launches = details->launches;
    evidence->rows = details->rows;
    evidence->kernel_ns = details->work_ns / launches;
    evidence->launch_ns = evidence->kernel_ns + g->blocked_ns / launches;
    evidence->later_saving_ns = g->saving_last_ns;

    /* Padding gives the GPU more to do than the replay knows of. */
    evidence->changes_shapes = details->steps_with_new_shapes >= MIN_STEPS_WITH_NEW_SHAPES;
    f->is_upper_bound |= evidence->changes_shapes;

    evidence->waits = details->waits;
    evidence->waits_in_packages = details->waits_in_packages;
    f->is_upper_bound |= cannot_be_captured(f);

    for (int i = 0; i < MAX_OTHER_LINES && details->lines[i + 1].launches; i++)
        evidence->other_lines[i] = finding_keep_call(f, d, details->lines[i + 1].call);

    /* It is about all the launches of the line, and the GPU waited, not the host. */
    free(f->inside);
    free(f->inside_source);
    free(f->kernel);
    f->inside = f->inside_source = f->kernel = NULL;
    f->count = details->launches;
    f->basis.site_weight = (int64_t)details->lines[0].launches;
    f->idle_after_ns = g->blocked_ns;
    f->blocked_ns = 0;
}

static void add(struct finding *sum, const struct finding *part)
{
    struct launch_bound_evidence *evidence = sum->evidence;
    const struct launch_bound_evidence *more = part->evidence;
    int64_t work_ns = evidence->kernel_ns * (int64_t)evidence->launches +
                      more->kernel_ns * (int64_t)more->launches;

    evidence->launches += more->launches;
    evidence->rows += more->rows;
    evidence->waits += more->waits;
    evidence->waits_in_packages += more->waits_in_packages;
    evidence->later_saving_ns += more->later_saving_ns;
    evidence->changes_shapes |= more->changes_shapes;
    evidence->kernel_ns = work_ns / (int64_t)evidence->launches;
    evidence->launch_ns = evidence->kernel_ns + sum->idle_after_ns / (int64_t)evidence->launches;
}

static void word_other_lines(const struct launch_bound_evidence *evidence, struct words *words)
{
    char *list = NULL;

    for (int i = 0; i < MAX_OTHER_LINES && evidence->other_lines[i]; i++) {
        char *place = location_text(&evidence->other_lines[i]->site);

        append(&list, "%s%s", i ? ", " : "", place);
        free(place);
    }

    if (list)
        add_detail(words, "this line launches the most; next are %s", list);
    free(list);
}

/* Behind a slow loader a graph gains nothing, though the GPU idles between its launches. */
static void word_later_saving(const struct finding *f, struct words *words)
{
    const struct launch_bound_evidence *evidence = f->evidence;
    int64_t later_ns = evidence->later_saving_ns;

    if (later_ns < SIGNIFICANT_NS || f->saving_ns > later_ns * DEPENDENT_PERCENT / 100)
        return;
    add_detail(words, "once the other findings are fixed, this saves about %s%s",
               duration(later_ns / max64(1, f->steps)).text, f->steps ? " a step" : "");
}

static void word_waits(const struct finding *f, struct words *words)
{
    if (cannot_be_captured(f)) {
        add_detail(words, "an installed package waits for the GPU between these launches, and a "
                          "graph cannot hold a wait");
        set_text(&words->fix, "give each call more data at once, which costs almost nothing; or "
                              "keep so little data on the CPU");
    } else if (f->steps && waits_per_step(f) > MAX_WAITS_AROUND_STEP) {
        add_detail(words,
                   "a step waits for the GPU %s times, and a graph cannot hold a wait: move those "
                   "to its end, or capture the parts between them",
                   grouped(waits_per_step(f)).text);
    }
}

static void word(const struct finding *f, struct words *words)
{
    const struct launch_bound_evidence *evidence = f->evidence;

    set_text(&words->message, "the GPU runs kernels faster than the host launches them");

    /* A loop of single launches has no steps to speak of. */
    if (f->steps && evidence->launches / f->steps >= MIN_LAUNCHES_IN_A_ROW)
        set_text(&words->evidence, "%s launches a step",
                 grouped((evidence->launches + f->steps / 2) / f->steps).text);
    else
        set_text(&words->evidence, "%s launches", grouped(evidence->launches).text);
    append(&words->evidence, ", one every %s, of kernels that take %s",
           duration(evidence->launch_ns).text, duration(evidence->kernel_ns).text);

    word_other_lines(evidence, words);
    add_detail(words,
               "the saving assumes that each run of launches between two waits (%s on average) "
               "becomes one CUDA graph",
               grouped(evidence->launches / max_unsigned(1, evidence->rows)).text);
    if (evidence->changes_shapes)
        add_detail(words, "the kernels' sizes change from step to step, and a graph replays one "
                          "size: first pad the data to a fixed size");
    word_waits(f, words);
    word_later_saving(f, words);
    word_queue_advice(f, words);
}

const struct cause_info launch_bound_cause = {
    .name = "launch-bound",
    .traits = TRAIT_IS_IDLING | TRAIT_ADVISES_QUEUE,
    .topic = TOPIC_LAUNCH_BOUND,
    .colour = COLOUR_LAUNCH,

    .calls = CALLS(LAUNCH),
    .why = "A launch takes the host 2 to 4 microseconds, and 5 to 50 through a framework. Kernels "
           "that are shorter than that leave the GPU idle between them.",
    .fix = "capture these launches once as a CUDA graph and replay it, with arguments that change "
           "kept on the GPU or set by cudaGraphExecUpdate; or fuse the kernels",
    .before = "for (i = 0; i < steps; i++)\n"
              "    layers(s);",
    .after = "cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);\n"
             "layers(s);\n"
             "cudaStreamEndCapture(s, &graph);\n"
             "cudaGraphInstantiate(&exec, graph);\n"
             "for (i = 0; i < steps; i++)\n"
             "    cudaGraphLaunch(exec, s);",

    .detect = detect,
    .phase = PHASE_AFTER_IDLE_TIME,
    .min_idle_percent = MIN_LAUNCH_BOUND_PERCENT,
    .evidence_size = sizeof(struct launch_bound_evidence),
    .gather = gather,
    .add = add,
    .word = word,
    .overrules_library = cannot_be_captured,
};
