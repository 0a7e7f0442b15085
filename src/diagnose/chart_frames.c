/* Makes bars of what each thread was doing, from the stacks of its calls and its samples. A frame's
 * bar lasts for as long as one stack after another has it.
 *
 * An importer's samples cover their time exactly. Between two of the recorder's, or two calls, all
 * that is known is the frames that both have. */
#include "diagnose/chart_builder.h"
#include "diagnose/shown_frames.h"

/* A stack that a thread was seen to have. */
struct timed_stack {
    struct span span;
    uint32_t stack;
    bool is_sample;
    bool is_exact; /* a frame that goes on after its end would have a sample of its own */
};

typedef VEC(struct timed_stack) timed_stacks;

struct open_frame {
    uint64_t key;
    uint32_t event;
    enum frame_role role;
};

struct stacker {
    struct builder *b;
    struct frame_filter filter;
    uint32_t thread;
    VEC(struct open_frame) open; /* outermost first */
    struct timed_stack last;
};

static int compare_starts(const void *left, const void *right)
{
    const struct timed_stack *a = left, *b = right;

    return compare64(a->span.start_ns, b->span.start_ns);
}

static bool is_instant(const struct timed_stack *seen)
{
    return seen->is_sample && !seen->is_exact;
}

/* An instant stands for the part of its pause that is nearest to it, as in model/samples.c. */
static void widen_instants(timed_stacks *list)
{
    for (uint32_t i = 1; i < list->count; i++) {
        struct timed_stack *before = &list->at[i - 1];
        struct timed_stack *after = &list->at[i];
        struct span hole = {before->span.end_ns, after->span.start_ns};

        if (hole.end_ns <= hole.start_ns)
            continue;

        if (is_instant(before) && is_instant(after))
            before->span.end_ns = after->span.start_ns = (hole.start_ns + hole.end_ns) / 2;
        else if (is_instant(before))
            before->span.end_ns = hole.end_ns;
        else if (is_instant(after))
            after->span.start_ns = hole.start_ns;
    }
}

/* Allocated, by start. `sample` is the first that may be the thread's, and moves on. */
static timed_stacks stacks_of_thread(const struct builder *b, uint32_t thread, uint32_t *sample)
{
    const struct trace *t = b->d->t;
    const struct model *m = b->d->m;
    timed_stacks list = {0};

    for (; *sample < t->samples.count && t->samples.at[*sample].thread <= thread; ++*sample) {
        const struct sample *s = &t->samples.at[*sample];
        struct timed_stack seen = {
            .span = {s->start_ns, s->end_ns},
            .stack = s->stack,
            .is_sample = true,
            .is_exact = s->end_ns > s->start_ns,
        };

        if (s->stack && m->first_call[thread] != NONE && is_charted(b, seen.span))
            VEC_PUSH(&list, seen);
    }

    for (uint32_t call = m->first_call[thread]; call != NONE; call = m->next_call[call]) {
        const struct call *c = &t->calls.at[call];

        if (c->stack && b->event_of_call[call] != NONE)
            VEC_PUSH(&list, (struct timed_stack){{c->start_ns, c->end_ns}, .stack = c->stack});
    }

    VEC_SORT(&list, compare_starts);
    widen_instants(&list);
    return list;
}

/* How many of the open frames go on in `next`, whose frames the filter has. */
static uint32_t frames_going_on(const struct stacker *s, const struct timed_stack *next)
{
    bool has_hole = next->span.start_ns > s->last.span.end_ns;
    uint32_t same = 0;

    if (has_hole && s->last.is_exact && next->is_exact)
        return 0;

    for (; same < s->open.count && same < s->filter.list.count; same++) {
        const struct open_frame *open = &s->open.at[same];

        if (open->key != s->filter.list.at[same].key || (has_hole && open->role == ROLE_OPERATOR))
            break;
    }
    return same;
}

static void close_frames(struct stacker *s, uint32_t kept)
{
    for (; s->open.count > kept; s->open.count--)
        s->b->times.at[s->open.at[s->open.count - 1].event].end_ns = s->last.span.end_ns;
}

static void take_stack(struct stacker *s, struct timed_stack next)
{
    next.span = intersection(next.span, s->b->c->span);
    next.span.start_ns = max64(next.span.start_ns, s->last.span.end_ns);
    if (next.span.end_ns <= next.span.start_ns)
        return;

    if (next.is_sample)
        filter_sampled_stack(&s->filter, next.stack);
    else
        filter_call_stack(&s->filter, next.stack);
    if (!s->filter.list.count)
        return;

    close_frames(s, frames_going_on(s, &next));
    while (s->open.count < s->filter.list.count) {
        struct shown_frame shown = s->filter.list.at[s->open.count];
        struct event_source source = {.kind = SUBJECT_FRAME, .call = NONE, .frame = shown};
        struct open_frame open = {.key = shown.key, .role = shown.role};

        open.event = add_event(s->b, source, s->thread, next.span);
        VEC_PUSH(&s->open, open);
    }
    s->last = next;
}

void add_frames(struct builder *b)
{
    struct stacker s = {.b = b, .filter = frame_filter_new(&b->d->sites, false)};
    uint32_t sample = 0;

    for (s.thread = 0; s.thread < b->d->t->threads.count; s.thread++) {
        timed_stacks list = stacks_of_thread(b, s.thread, &sample);

        s.last = (struct timed_stack){0};
        for (uint32_t i = 0; i < list.count; i++)
            take_stack(&s, list.at[i]);
        close_frames(&s, 0);
        free(list.at);
    }

    free(s.open.at);
    frame_filter_free(&s.filter);
}
