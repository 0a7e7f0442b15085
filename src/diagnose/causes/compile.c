/* compile: the GPU idles while a framework traces, compiles or tunes, after warm-up. */
#include "diagnose/causes/compile.h"

#include "diagnose/causes/segments.h"
#include "diagnose/library_evidence.h"
#include "frames/activities.h"

struct compile_evidence {
    struct segment_evidence segments; /* first, for gather_segments() */
    const char *compiler;             /* the library's name, or NULL */
    const char *first_fix;            /* its advice for what is compiled only once, or NULL */
    uint32_t slow_steps;              /* in which it happened */
    bool is_within_step;              /* a slice has seen it inside a step that is longer still */
    bool is_only_compiling;           /* the run compiles once, however many slices see that */
};

/* A library below the framework, such as cuDNN, compiles in each operator that a new shape reaches.
 * That is one problem, on however many lines. */
static bool is_all_below_framework(const struct diagnosis *d)
{
    const struct segments *all = &d->m->segments;

    for (uint32_t i = 0; i < all->list.count; i++) {
        if (all->list.at[i].kind != SEGMENT_COMPILE)
            continue;

        const struct library *compiler = activity_of(&d->sites, all->list.at[i].stack).library;

        if (!compiler->name || compiler->dispatches)
            return false;
    }
    return true;
}

struct compiling compiling_of(const struct diagnosis *d)
{
    const times_ns *bounds_ns = &d->steps.bounds_ns;
    struct compiling found = {.first_step = NONE};

    for (uint32_t i = 0; i < d->m->segments.list.count; i++) {
        const struct segment *segment = &d->m->segments.list.at[i];
        if (segment->kind != SEGMENT_COMPILE)
            continue;

        uint32_t begun = count_below(bounds_ns->at, bounds_ns->count, sizeof(int64_t), 0,
                                     segment->span.start_ns + 1);

        found.happens = true;
        found.first_step = (uint32_t)min64(found.first_step, begun);
        found.last_step = (uint32_t)max64(found.last_step, begun);
    }
    return found;
}

/* A function is traced before its first CUDA call, so its compiling may begin in the step before.
 */
bool compiling_is_once(struct compiling when)
{
    return when.happens && when.first_step > 0 && when.last_step - when.first_step <= 1;
}

/* Code that one step is the first to run is one problem too, such as the evaluation after the first
 * epoch. A slice has to be told. */
static bool compiles_once(const struct diagnosis *d)
{
    if (d->options->run)
        return d->options->run->compiles_once;

    struct compiling when = compiling_of(d);

    return compiling_is_once(when) && when.last_step <= step_count(&d->steps);
}

/* A slice of a run with a loop has no steps of its own if one long step holds all of it. */
static bool lies_within_one_step(const struct diagnosis *d)
{
    return !step_count(&d->steps) && d->options->run && d->options->run->loop.key;
}

/* A compiler's own calls, as when it times kernels, go away with the pause before them. */
static void remove_compilers_calls(struct diagnosis *d)
{
    const struct segments *all = &d->m->segments;

    for (uint32_t i = 0; i < all->list.count; i++) {
        uint32_t call = all->list.at[i].call;
        uint32_t group = d->fix_of_segment[i];

        if (all->list.at[i].kind == SEGMENT_COMPILE && group != NONE && d->fix_of[call] == NONE &&
            is_in_compiler(&d->sites, call_at(d, call)->stack))
            edit_call(d, group, call, EDIT_REMOVE);
    }
}

/* Without a loop there is no warm-up to tell it from, and every program compiles once. */
static void detect(struct diagnosis *d)
{
    if (!step_count(&d->steps) && !lies_within_one_step(d) && !d->regions.selected.count)
        return;

    bool is_one_problem = is_all_below_framework(d) || compiles_once(d);

    detect_segments(d, CAUSE_COMPILE, is_one_problem ? GROUP_WHOLE_PROCESS : GROUP_BY_USER_LINE);
    remove_compilers_calls(d);
}

/* The segments of several threads are not in the order of time. */
static uint32_t count_slow_steps(const struct diagnosis *d, uint32_t group)
{
    const struct segments *all = &d->m->segments;
    struct map seen = {0};
    uint32_t count = 0;

    for (uint32_t i = 0; i < all->list.count; i++) {
        if (d->fix_of_segment[i] != group)
            continue;

        uint32_t step = step_at(&d->steps, all->list.at[i].span.start_ns);
        if (step != NONE && map_get(&seen, step) == NONE)
            map_set(&seen, step, count++);
    }

    map_free(&seen);
    return count;
}

static void gather(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    const struct library *compiler = activity_of(&d->sites, g->worst.stack).library;
    struct compile_evidence *evidence = f->evidence;

    gather_segments(d, g, f);
    if (compiler && compiler->name)
        evidence->compiler = finding_keep(f, xstrdup(compiler->name));

    /* One compiling makes many calls, and so has many pauses. */
    evidence->slow_steps = count_slow_steps(d, f->group);
    evidence->is_within_step =
        !evidence->slow_steps && d->options->run && d->options->run->loop.key;
    evidence->is_only_compiling = compiles_once(d);
    if (evidence->slow_steps || evidence->is_within_step)
        f->count = evidence->is_only_compiling ? 1 : max64(1, evidence->slow_steps);

    /* Which advice holds shows only when the slices have been added up. */
    const char *usual_fix = f->library_evidence.fix;

    f->library_evidence.fix = NULL;
    choose_library_advice(d, g, TOPIC_FIRST_COMPILE, f);
    evidence->first_fix = f->library_evidence.fix;
    f->library_evidence.fix = usual_fix;
}

static void add(struct finding *sum, const struct finding *part)
{
    struct compile_evidence *evidence = sum->evidence;
    const struct compile_evidence *more = part->evidence;

    add_segments(sum, part);
    evidence->slow_steps += more->slow_steps;
    evidence->is_within_step |= more->is_within_step;
    if (evidence->is_only_compiling)
        sum->count = 1;
}

static bool happens_once(const struct compile_evidence *evidence)
{
    if (evidence->is_only_compiling)
        return true;
    return evidence->slow_steps == 1 || (!evidence->slow_steps && evidence->is_within_step);
}

static bool has_first_fix(const struct finding *f)
{
    const struct compile_evidence *evidence = f->evidence;

    return happens_once(evidence) && evidence->first_fix;
}

static void word(const struct finding *f, struct words *words)
{
    const struct compile_evidence *evidence = f->evidence;
    const struct segment_evidence *segments = &evidence->segments;

    set_text(&words->message, "the GPU waits while %s compiles%s, after warm-up",
             evidence->compiler ? evidence->compiler : "the program",
             happens_once(evidence) ? "" : " again");
    if (has_first_fix(f))
        set_text(&words->fix, "%s", evidence->first_fix);

    if (happens_once(evidence))
        set_text(&words->evidence, "%s, only once", duration(segments->host_ns).text);
    else if (evidence->slow_steps)
        set_text(&words->evidence, "in %s of %s steps, %s each", grouped(evidence->slow_steps).text,
                 grouped(f->steps).text, duration(segments->host_ns / evidence->slow_steps).text);
    else
        word_segment_time(f, words);
}

const struct cause_info compile_cause = {
    .name = "compile",
    .colour = COLOUR_RUNTIME,
    .traits = TRAIT_IS_IDLING,
    .topic = TOPIC_COMPILE,
    .verb = "takes",

    .why = "A framework traces, compiles or tunes a function anew for each shape, type or constant "
           "that it has not seen. In the steady state that stops the GPU for up to seconds.",
    .fix = "keep the shapes, types and constants of this call the same from step to step, for "
           "example by padding",
    .before = "loss = compiled(batch[:n])",
    .after = "loss = compiled(pad(batch[:n], 512))",

    .detect = detect,
    .phase = PHASE_AFTER_IDLE_TIME,
    .segments = SEGMENT_COMPILE,
    .evidence_size = sizeof(struct compile_evidence),
    .gather = gather,
    .add = add,
    .word = word,
    .overrules_library = has_first_fix,
};
