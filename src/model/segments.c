/* Cuts the host's pauses into segments. Nearly all pauses are short and hold nothing but the way
 * from one call to the next, so only long ones are looked into. */
#include "model/segments.h"

#include <stdlib.h>

#include "frames/activities.h"
#include "frames/frameworks/pytorch.h"
#include "model/costs.h"
#include "model/handovers.h"
#include "model/host_blocks.h"
#include "model/host_faults.h"

/* The way from one launch to the next takes a microsecond or two in compiled code, and 5 to 50 in
 * an interpreter with a framework. A pause that is several times as long holds something else. */
#define MAX_NATIVE_DISPATCH_NS (20 * US)
#define MAX_SCRIPT_DISPATCH_NS (150 * US)
/* A framework also runs rows of operators that launch nothing, such as views. One that stays on the
 * host for longer than this is computing there. */
#define MAX_FRAMEWORK_DISPATCH_NS (1 * MS)

/* Workers deliver in turn, so a thread that outruns them waits once in as many steps as there are
 * workers. After more steps than this without a wait, they have kept up. */
enum { MAX_STEPS_BETWEEN_DELIVERIES = 32 };

struct cutter {
    struct model *m;
    const struct sites *sites;
    const spans *span;
    struct pauses pauses;
    struct span bounds; /* of `span` */
    struct sample_reader reader;
    sampled_parts parts;
    spans faults;
    struct map blamed_of; /* by the stacks of a sample and of the next call */
};

static int64_t max_dispatch_ns(const struct cutter *c, uint32_t call)
{
    uint32_t user = site_of(c->sites, model_call(c->m, call)->stack)->user;
    bool is_compiled = user && frame_at(c->m->trace, user)->kind == FRAME_NATIVE;

    return is_compiled ? MAX_NATIVE_DISPATCH_NS : MAX_SCRIPT_DISPATCH_NS;
}

static bool is_long(const struct cutter *c, uint32_t call, struct span pause)
{
    if (length_ns(pause) <= MAX_NATIVE_DISPATCH_NS || model_call(c->m, call)->flags & CALL_UNSEEN)
        return false;
    return length_ns(pause) > max_dispatch_ns(c, call);
}

/* The line that leads away from the way to the next call: in a loop of `sum = table(); launch();`
 * it is the first, wherever in table() a sample falls. */
static uint32_t line_off_the_way(struct cutter *c, uint32_t stack, uint32_t call)
{
    const struct trace *t = c->m->trace;
    uint32_t next = model_call(c->m, call)->stack;
    uint32_t blamed = map_get(&c->blamed_of, key_pair(stack, next));

    if (blamed != NONE)
        return blamed;

    struct fork fork = stacks_fork(t, stack, next);

    /* Stacks that part in a library's function, or share nothing, give no such line. */
    blamed = fork.in_one_function && frame_is_users(c->sites, fork.a) ? fork.a : stack;
    map_set(&c->blamed_of, key_pair(stack, next), blamed);
    return blamed;
}

static void add_segment(struct cutter *c, struct segment next)
{
    struct segments *all = &c->m->segments;
    struct segment *last = all->list.count ? &all->list.at[all->list.count - 1] : NULL;

    /* The end of a pause is the profiler's, and no code of the program's may be blamed for it. */
    int64_t own_ns = model_call(c->m, next.call)->start_ns - profiler_cost_ns(c->m, next.call);

    if (next.kind != SEGMENT_AWAIT)
        next.span.end_ns = min64(next.span.end_ns, own_ns);
    if (segment_ns(&next) <= 0)
        return;

    bool continues = last && last->call == next.call && last->span.end_ns == next.span.start_ns &&
                     last->kind == next.kind && last->stack == next.stack &&
                     last->state == next.state && last->awaited == next.awaited;

    if (continues) {
        last->span.end_ns = next.span.end_ns;
        return;
    }

    if (!all->call_bits)
        all->call_bits = xcalloc(c->m->trace->calls.count / 8 + 1, 1);
    all->call_bits[next.call / 8] |= 1 << next.call % 8;
    VEC_PUSH(&all->list, next);
}

static struct segment new_segment(uint32_t call, struct span span, enum segment_kind kind)
{
    return (struct segment){
        .span = span,
        .call = call,
        .awaited = NONE,
        .kind = kind,
        .state = HOST_UNKNOWN,
    };
}

/* The page faults in a segment come first in it, and are none of its code's own time. */
static void add_with_faults(struct cutter *c, struct segment segment)
{
    struct segment faults = segment;
    uint32_t i = VEC_BELOW(&c->faults, end_ns, segment.span.start_ns);

    faults.kind = SEGMENT_FAULTS;
    faults.span.end_ns = faults.span.start_ns;
    for (; i < c->faults.count && c->faults.at[i].start_ns < segment.span.end_ns; i++)
        faults.span.end_ns += overlap_ns(c->faults.at[i], segment.span);

    segment.span.start_ns = faults.span.end_ns;
    add_segment(c, faults);
    add_segment(c, segment);
}

/* Returns whether the stack is that of a loader or a compiler. */
static bool take_activity(const struct cutter *c, uint32_t stack, struct segment *segment)
{
    struct activity activity = activity_of(c->sites, stack);

    if (activity.kind == ACTIVITY_NONE)
        return false;

    segment->kind = activity.kind == ACTIVITY_INPUT ? SEGMENT_INPUT : SEGMENT_COMPILE;
    segment->stack = stack;
    segment->blamed = activity.frame;

    /* A worker answers at once for a batch that is ready, so that is no wait for its work. */
    if (is_waiting_for_others(segment->state) &&
        fetches_ready_batch((struct stack_part){c->m->trace, stack, 0}))
        segment->state = HOST_RUNNING;
    return true;
}

/* A sample of running Python has no native frames, so it shows the user's line even when the time
 * goes to the operator that this line has called. */
static bool may_be_inside(const struct cutter *c, const struct sample *sample, uint32_t call)
{
    if (sample->end_ns > sample->start_ns)
        return false;

    const struct site *site = site_of(c->sites, model_call(c->m, call)->stack);

    return !sample->stack || !site->user ||
           site->user_key == site_of(c->sites, sample->stack)->user_key;
}

/* Whether a short pause lies within a framework's operator, or between its threads: backward()
 * wakes autograd's thread, and sleeps until that is done. */
static bool is_within_framework(const struct cutter *c, const struct sample *sample, uint32_t call)
{
    const struct call *next = model_call(c->m, call);
    struct pause pause = pause_before(&c->pauses, call);

    if (length_ns(pause.span) > MAX_FRAMEWORK_DISPATCH_NS || pause.after == NONE ||
        !is_in_tensor_framework(c->sites, next->stack))
        return false;
    if (model_call(c->m, pause.after)->thread != next->thread)
        return true;
    return sample->state == HOST_RUNNING && may_be_inside(c, sample, call);
}

/* Between two launches, a row of small operators is dispatch however long it is. But before an
 * upload or after a wait, a framework works on the host's data, as in preparing images. Only the
 * ends of such a pause are the way from one call and to the next. */
static bool works_on_host_data(const struct cutter *c, struct span part, uint32_t call)
{
    struct pause pause = pause_before(&c->pauses, call);

    if (part.end_ns - pause.span.start_ns <= MAX_FRAMEWORK_DISPATCH_NS ||
        pause.span.end_ns - part.start_ns <= MAX_FRAMEWORK_DISPATCH_NS)
        return false;
    return model_call(c->m, call)->direction == COPY_H2D ||
           (pause.after != NONE && is_deliberate_wait(c->m, pause.after));
}

static bool is_dispatch(const struct cutter *c, struct sampled_part part, uint32_t call,
                        struct span pause)
{
    const struct sample *sample = part.sample;
    bool is_exact = sample->end_ns > sample->start_ns;

    if (!is_exact && is_within_framework(c, sample, call))
        return true;
    if (sample->state != HOST_RUNNING)
        return false;
    if (is_in_tensor_framework(c->sites, sample->stack))
        return length_ns(is_exact ? part.span : pause) <= MAX_FRAMEWORK_DISPATCH_NS &&
               !works_on_host_data(c, part.span, call);

    /* The user's few lines between two operators. */
    return is_exact && length_ns(pause) <= MAX_FRAMEWORK_DISPATCH_NS &&
           length_ns(part.span) <= max_dispatch_ns(c, call);
}

/* A stack that changed while it was read is left out of its sample. The thread is then taken to be
 * where it was a moment before. */
static bool continue_last_segment(const struct cutter *c, struct segment *segment)
{
    const struct segments *all = &c->m->segments;
    const struct segment *last = all->list.count ? &all->list.at[all->list.count - 1] : NULL;

    if (!last || last->call != segment->call || !last->stack || last->kind == SEGMENT_AWAIT ||
        last->kind == SEGMENT_FAULTS)
        return false;

    segment->kind = last->kind;
    segment->stack = last->stack;
    segment->blamed = last->blamed;
    return true;
}

static bool find_activity(const struct cutter *c, const struct sample *sample,
                          struct segment *segment)
{
    if (take_activity(c, sample->stack, segment))
        return true;
    if (!may_be_inside(c, sample, segment->call))
        return false;
    if (take_activity(c, model_call(c->m, segment->call)->stack, segment))
        return true;
    return !sample->stack && !(sample->flags & SAMPLE_IN_GC) && continue_last_segment(c, segment);
}

static void add_sampled_part(struct cutter *c, uint32_t call, struct sampled_part part,
                             struct span pause)
{
    const struct sample *sample = part.sample;
    struct segment segment = new_segment(call, part.span, SEGMENT_OTHER);

    segment.stack = segment.blamed = sample->stack;
    segment.state = sample->state;

    /* A collection during compiling goes away with the compiling. */
    if (find_activity(c, sample, &segment)) {
        add_segment(c, segment);
    } else if (sample->flags & SAMPLE_IN_GC) {
        segment.kind = SEGMENT_GC;
        add_segment(c, segment);
    } else if (!is_dispatch(c, part, call, pause)) {
        segment.blamed = line_off_the_way(c, sample->stack, call);
        add_with_faults(c, segment);
    }
}

static void add_hole(struct cutter *c, uint32_t call, struct span hole)
{
    if (length_ns(hole) > max_dispatch_ns(c, call))
        add_with_faults(c, new_segment(call, hole, SEGMENT_UNKNOWN));
}

/* Cuts `piece`, which is a part of the pause whose samples are in c->parts. */
static void cut_piece(struct cutter *c, uint32_t call, struct span piece, struct span pause)
{
    int64_t covered_ns = piece.start_ns;

    for (uint32_t i = 0; i < c->parts.count; i++) {
        struct sampled_part part = c->parts.at[i];

        part.span = intersection(part.span, (struct span){covered_ns, piece.end_ns});
        if (length_ns(part.span) <= 0)
            continue;

        add_hole(c, call, (struct span){covered_ns, part.span.start_ns});
        add_sampled_part(c, call, part, pause);
        covered_ns = part.span.end_ns;
    }
    add_hole(c, call, (struct span){covered_ns, piece.end_ns});
}

/* A generator that yields while its frame is read has lost its callers. */
static bool is_cut_off(const struct cutter *c, const struct sample *sample)
{
    const struct frame *frame = frame_at(c->m->trace, sample->stack);

    return sample->start_ns == sample->end_ns && frame->kind == FRAME_PYTHON && !frame->outer &&
           !site_of(c->sites, sample->stack)->user;
}

/* Each such sample of a pause is replaced by the one before it, or else by the first whole one. */
static void replace_cut_off_samples(struct cutter *c)
{
    const struct sample *whole = NULL;

    for (uint32_t i = 0; i < c->parts.count && !whole; i++)
        if (!is_cut_off(c, c->parts.at[i].sample))
            whole = c->parts.at[i].sample;

    for (uint32_t i = 0; i < c->parts.count && whole; i++) {
        if (is_cut_off(c, c->parts.at[i].sample))
            c->parts.at[i].sample = whole;
        whole = c->parts.at[i].sample;
    }
}

/* `waits` are the thread's outside waits that lie in this pause. */
static void cut_pause(struct cutter *c, uint32_t call, const outside_waits *waits)
{
    struct span pause = pause_before(&c->pauses, call).span;
    struct span bounds = c->bounds;
    struct span rest = intersection(pause, bounds);

    if (!waits->count && length_ns(rest) <= 0)
        return;

    /* Between two calls that a compiler or a loader makes, it goes on compiling or loading. */
    if (!waits->count && !is_long(c, call, pause)) {
        uint32_t stack = model_call(c->m, call)->stack;
        if (activity_of(c->sites, stack).kind == ACTIVITY_NONE)
            return;

        struct segment whole = new_segment(call, rest, SEGMENT_OTHER);
        if (take_activity(c, stack, &whole))
            add_segment(c, whole);
        return;
    }

    sample_reader_read(&c->reader, call, &c->parts);
    replace_cut_off_samples(c);

    for (uint32_t i = 0; i < waits->count; i++) {
        const struct outside_wait *wait = &waits->at[i];
        struct segment await = new_segment(call, intersection(wait->span, pause), SEGMENT_AWAIT);

        await.stack = await.blamed = wait->stack;
        await.awaited = c->m->work_of[wait->awaited];

        cut_piece(c, call, intersection(rest, (struct span){0, await.span.start_ns}), pause);
        add_segment(c, await);
        rest.start_ns = max64(rest.start_ns, await.span.end_ns);
    }
    cut_piece(c, call, rest, pause);
}

/* The thread's last call before an outside wait ends. */
static uint32_t call_before(const struct model *m, const struct outside_wait *wait)
{
    uint32_t call = wait->launch;

    while (m->next_call[call] != NONE &&
           model_call(m, m->next_call[call])->start_ns < wait->span.end_ns)
        call = m->next_call[call];
    return call;
}

/* The call that ends the pause in which an outside wait lies, or NONE. A wait for work that was
 * launched after that call would make a circle in the replay. */
static uint32_t call_after(const struct model *m, const struct outside_wait *wait)
{
    uint32_t call = m->next_call[call_before(m, wait)];

    return call > wait->awaited ? call : NONE;
}

/* By call: the first of the outside waits before it, which follow each other in the list. */
static struct map place_outside_waits(struct model *m, const outside_waits *waits)
{
    struct map first_of = {0};

    for (uint32_t i = 0; i < waits->count; i++) {
        uint32_t call = call_after(m, &waits->at[i]);

        if (call != NONE && map_get(&first_of, call) == NONE) {
            map_set(&first_of, call, i);
            hand_over_to_fetchers(m, call_before(m, &waits->at[i]), call);
        }
    }
    return first_of;
}

/* The wait for an epoch's first batch is a part of starting the workers. */
static void mark_restarts(struct model *m)
{
    struct segments *all = &m->segments;
    uint32_t marked_call = NONE;

    for (uint32_t i = 0; i < all->list.count; i++) {
        const struct segment *segment = &all->list.at[i];
        uint32_t call = segment->call;

        if (segment->kind != SEGMENT_INPUT || call == marked_call ||
            !starts_or_stops_workers((struct stack_part){m->trace, segment->stack, 0}))
            continue;

        for (uint32_t n = first_segment(all, call); is_segment_of(all, n, call); n++)
            all->list.at[n].is_restart = all->list.at[n].kind == SEGMENT_INPUT;
        marked_call = call;
    }
}

/* A thread's latest wait for workers. */
struct delivery {
    bool is_known;
    uint32_t step;
    uint64_t line;
};

/* A wait at another line is for another loader, such as that of validation. Its workers start when
 * they are asked, and so keep no pace with the first. */
static void mark_paced(struct model *m, const struct sites *sites, const struct steps *steps)
{
    struct delivery *latest = xcalloc(m->trace->threads.count, sizeof *latest);

    for (uint32_t i = 0; i < m->segments.list.count; i++) {
        struct segment *segment = &m->segments.list.at[i];
        struct delivery *last = &latest[model_call(m, segment->call)->thread];
        uint32_t step = step_at(steps, segment->span.end_ns);

        if (!waits_for_workers(segment) || step == NONE)
            continue;

        uint64_t line = site_of(sites, segment->blamed)->user_key;

        segment->is_paced = last->is_known && last->line == line && !segment->is_restart &&
                            step - last->step <= MAX_STEPS_BETWEEN_DELIVERIES;
        *last = (struct delivery){true, step, line};
    }
    free(latest);
}

static void begin_reading_samples(struct cutter *c)
{
    const struct trace *t = c->m->trace;

    c->reader = sample_reader_new(&c->pauses);
    if (t->samples.count)
        for (uint32_t call = t->calls.count; call-- > 0;)
            if (is_long(c, call, pause_before(&c->pauses, call).span))
                sample_reader_preview(&c->reader, call);
}

void learn_pauses(struct model *m, const struct sites *sites, struct known_pauses *known)
{
    struct cutter c = {.m = m, .sites = sites, .pauses = pauses_new(m)};

    begin_reading_samples(&c);
    sample_reader_share(&c.reader, known);

    sample_reader_free(&c.reader);
    pauses_free(&c.pauses);
}

void segments_find(struct model *m, const struct sites *sites, const struct steps *steps,
                   const spans *span, const outside_waits *waits, const struct known_pauses *of_run)
{
    const struct trace *t = m->trace;
    struct map first_wait_of = place_outside_waits(m, waits);
    struct cutter c = {.m = m, .sites = sites, .span = span, .pauses = pauses_new(m)};

    c.faults = find_host_faults(t);
    c.bounds = spans_bounds(span);
    begin_reading_samples(&c);
    c.reader.of_run = of_run;

    for (uint32_t call = 0; call < t->calls.count; call++) {
        uint32_t first = map_get(&first_wait_of, call);
        outside_waits own = {0};

        if (first != NONE) {
            own.at = &waits->at[first];
            while (first + own.count < waits->count && call_after(m, &own.at[own.count]) == call)
                own.count++;
        }
        cut_pause(&c, call, &own);
    }
    blame_host_blocks(&m->segments, sites);
    mark_restarts(m);
    mark_paced(m, sites, steps);

    sample_reader_free(&c.reader);
    pauses_free(&c.pauses);
    free(c.parts.at);
    free(c.faults.at);
    map_free(&c.blamed_of);
    map_free(&first_wait_of);
}
