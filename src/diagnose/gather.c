/* Gathers what the findings of all causes share, and lets the cause add its own evidence. */
#include "diagnose/gather.h"

#include "diagnose/groups.h"
#include "diagnose/library_evidence.h"

/* The user's next lines outwards tell which use of a function a finding is about. */
enum { MAX_CALLERS = 2 };
/* A framework's stack can be 200 frames deep. Those near the user's line say most. */
enum { MAX_FRAMES = 48, MAX_FRAMES_INSIDE = MAX_FRAMES / 2 };

static void gather_callers(const struct diagnosis *d, uint32_t user, struct finding *f)
{
    uint32_t frame = frame_at(d->t, user)->outer;

    for (; frame && f->callers.count < MAX_CALLERS; frame = frame_at(d->t, frame)->outer) {
        struct location caller = location_of(d->t, frame);

        if (caller.line && frame_is_users(&d->sites, frame) && !is_fortran_main(&caller))
            texts_add(&f->callers, location_text(&caller));
        location_free(&caller);
    }
}

static void gather_stack(const struct diagnosis *d, uint32_t stack, struct finding *f)
{
    const struct trace *t = d->t;
    const struct site *site = site_of(&d->sites, stack);
    uint32_t frame = site->runtime ? site->runtime : stack;

    if (site->user) {
        uint32_t inside = stack_depth(t, frame) - stack_depth(t, site->user);

        for (; inside > MAX_FRAMES_INSIDE; inside--)
            frame = frame_at(t, frame)->outer;
    }

    for (; frame && f->stack.count < MAX_FRAMES; frame = frame_at(t, frame)->outer)
        VEC_PUSH(&f->stack, location_of(t, frame));
}

void gather_place(const struct diagnosis *d, uint32_t stack, struct finding *f)
{
    const struct site *site = site_of(&d->sites, stack);
    const struct frame *user = frame_at(d->t, site->user);

    f->site = location_of(d->t, site->user);
    f->source_line = copy_or_null(trace_source(d->t, user->file, user->line));
    f->source_before = copy_or_null(trace_source(d->t, user->file, user->line - 1));

    f->library = site_library_text(d->t, site);
    f->inside = site_inside_text(d->t, site);

    const struct frame *inside = frame_at(d->t, site->inside);
    if (inside->kind == FRAME_PYTHON)
        f->inside_source = copy_or_null(trace_source(d->t, inside->file, inside->line));

    gather_callers(d, site->user, f);
    gather_stack(d, stack, f);
}

/* Allocated: the name of the innermost range around a call, or NULL. */
static char *range_around(const struct trace *t, const struct call *call)
{
    const char *name = NULL;

    for (uint32_t i = 0; i < t->ranges.count; i++) {
        const struct range *range = &t->ranges.at[i];

        if (range->start_ns > call->start_ns)
            break;
        if (range->thread == call->thread && range->end_ns >= call->end_ns && range->name)
            name = trace_text(t, range->name);
    }
    return copy_or_null(name);
}

static void gather_awaited(const struct diagnosis *d, uint32_t group, struct finding *f)
{
    for (uint32_t i = d->groups.at[group].first_tally; i < d->tallies.count; i++) {
        const struct tally *tally = &d->tallies.at[i];

        if (tally->group != group || f->waited_for.count == MAX_AWAITED)
            break;

        struct call_summary launch = summarize_call(d, tally->call);
        struct awaited work = {
            .name = launch.work,
            .is_named = launch.is_named,
            .stream = launch.stream,
            .stream_id = d->t->streams.at[call_at(d, tally->call)->stream].id,
            .site = launch.site,
            .ns = tally->ns,
        };

        finding_keep(f, launch.api); /* the rest of the summary is the list's now */
        VEC_PUSH(&f->waited_for, work);
    }
}

/* Waits of a few microseconds are noise beside a long one. But where they make up most of the loss,
 * as in a loop of tiny kernels, they are the finding. */
static bool is_mostly_short(const struct group *g)
{
    return g->short_ns > max64(g->blocked_ns, MIN_WAIT_NS);
}

static int64_t total_blocked_ns(const struct group *g)
{
    if (is_mostly_short(g))
        return g->blocked_ns + g->short_ns;
    return g->blocked_ns;
}

/* The calls that wait now, or will after other fixes. */
static uint64_t count_calls(const struct group *g)
{
    /* Such calls are counted already, whether or not they wait yet. */
    if (g->worst.always_counts)
        return g->count;

    int64_t waiting = (int64_t)(g->count + g->hidden_count);
    if (is_mostly_short(g))
        waiting = max64(waiting, (int64_t)(g->count + g->short_count));
    return (uint64_t)min64(max64(1, waiting), (int64_t)g->occurrences);
}

static enum wait_state wait_state_of(const struct group *g, bool has_awaited)
{
    bool is_listed_wait = g->worst.always_counts && cause_info(g->worst.cause)->claim_wait;
    bool only_asked =
        is_listed_wait && !has_awaited && g->blocked_ns < MIN_WAIT_NS * (int64_t)g->count;

    if (total_blocked_ns(g) && !only_asked)
        return WAIT_STATE_WAITED;
    if (!g->count || (g->hidden_ns && has_awaited))
        return WAIT_STATE_HIDDEN;
    return WAIT_STATE_GPU_IDLE;
}

static bool is_before_loop(const struct diagnosis *d, const struct group *g)
{
    bool has_loop = step_count(&d->steps);
    int64_t start_ns = spans_bounds(&d->span).start_ns;

    if (d->t->slice.outline && !d->regions.selected.count) {
        has_loop = d->options->run->loop.key;
        start_ns = d->steps.extent.start_ns;
    }
    return has_loop && !g->weight_in_span_ns && call_at(d, g->worst.call)->end_ns <= start_ns;
}

/* A helper's line has many callers. Those named are the ones through which it loses most time, and
 * not those of its longest call, which is often its first. A failure's are those of that call. */
static uint32_t stack_to_show(const struct diagnosis *d, const struct group *g)
{
    bool is_about_time = cause_info(g->worst.cause)->min_severity == SEVERITY_NOTE;

    if (is_about_time && g->worst.grouping == GROUP_BY_SITE &&
        site_of(&d->sites, g->worst.stack)->user)
        return g->usual_stack;
    return g->worst.stack;
}

/* The call after a pause says nothing about that pause. */
static void gather_call(const struct diagnosis *d, const struct occurrence *worst,
                        struct finding *f)
{
    if (worst->is_between_calls) {
        f->api = xstrdup("host");
        return;
    }

    f->api = api_text(d, worst->call);
    f->kernel = kernel_text(d, worst->call);
    f->range = range_around(d->t, call_at(d, worst->call));
}

static void gather_saving(const struct diagnosis *d, const struct group *g, struct finding *f)
{
    f->promises_saving = group_has_fix(g);
    f->is_estimated = g->is_estimated;
    f->saving_ns = g->saving_ns;
    f->saving_alone_ns = g->saving_alone_ns;
    f->basis = (struct verdict_basis){
        .saving_last_ns = g->is_estimated ? g->saving_ns : g->saving_last_ns,
        .has_only_short_waits = !g->count && !g->hidden_ns,
        .weight_ns = g->weight_ns,
        .weight_in_span_ns = g->weight_in_span_ns,
        .site_weight = g->worst.grouping == GROUP_WHOLE_PROCESS ? max64(1, g->worst.lost_ns) : 0,
    };
    f->saving_in_span_ns = saving_in_span_ns(&f->basis, g->saving_ns);
    finding_measure(f, (struct yardstick){
                           .run_ns = own_time_ns(d),
                           .span_ns = span_ns(d),
                           .steps = step_count(&d->steps),
                           .is_selection = d->regions.selected.count,
                       });

    for (uint32_t i = 0; i < g->pays_with.count; i++) {
        const struct occurrence *other = &d->groups.at[g->pays_with.at[i]].worst;
        struct partner partner = {other->cause, finding_keep_call(f, d, other->call)};

        VEC_PUSH(&f->pays_with, partner);
    }
}

struct finding gather_finding(const struct diagnosis *d, uint32_t group)
{
    const struct group *g = &d->groups.at[group];
    const struct cause_info *cause = cause_info(g->worst.cause);
    struct finding f = {
        .identity = g->identity,
        .lead_identity = d->groups.at[g->lead].identity,
        .cause = g->worst.cause,
        .is_start_up = g->worst.is_start_up,
        .is_before_loop = is_before_loop(d, g),
        .program = program_words(d),
        .lacks_arguments = d->t->has_more_words,
        .count = count_calls(g),
        .blocked_ns = total_blocked_ns(g),
        .idle_after_ns = g->idle_after_ns,
        .locked_out_ns = g->locked_out_ns,
        .process = process_text(d->t),
        .rank = d->t->rank,
        .processes = 1,
        .group = group,
    };

    gather_call(d, &g->worst, &f);
    gather_place(d, stack_to_show(d, g), &f);
    gather_awaited(d, group, &f);
    gather_saving(d, g, &f);
    f.wait_state = wait_state_of(g, f.waited_for.count > 0);

    if (cause->evidence_size)
        f.evidence = xcalloc(1, cause->evidence_size);
    gather_library_evidence(d, g, &f);
    if (cause->gather)
        cause->gather(d, g, &f);
    return f;
}
