/* The profiler marks long work of its own between two calls, such as reading a large upload. That
 * holds up the thread that does it, and all that wait for this one:
 *
 *     worker   |upload|####### mark #######|record|
 *     script   ......... waits for a lock ..........|launch|
 *
 * No trace says who waits for whom. A thread is taken to be held up if most of its samples that
 * fell into other threads' marks show it waiting for a thread. */
#include "model/tool_pauses.h"

#include <stdlib.h>

#include "model/pauses.h"

typedef VEC(struct mark) marks;

/* A mark is forgotten once so many later ones have begun. One that never ends would otherwise have
 * every pause look at all the others. */
enum { MAX_OPEN_MARKS = 64 };

/* In the order of their starts. */
static marks marks_between_calls(const struct trace *t)
{
    marks found = {0};

    for (uint32_t i = 0; i < t->marks.count; i++) {
        const struct mark *mark = &t->marks.at[i];

        if (mark->kind == MARK_TOOL && mark->call == NONE && !mark->correlation)
            VEC_PUSH(&found, *mark);
    }
    return found;
}

/* Allocated, by thread: how many more of those samples show it waiting than not. */
static int64_t *count_waiting_samples(const struct trace *t, const marks *all)
{
    int64_t *majority = xcalloc(t->threads.count, sizeof *majority);

    for (uint32_t i = 0; i < t->samples.count; i++) {
        const struct sample *sample = &t->samples.at[i];
        uint32_t begun = VEC_BELOW(all, start_ns, sample->start_ns);
        if (!begun)
            continue;

        const struct mark *mark = &all->at[begun - 1];
        bool waits_for_thread = sample->state == HOST_LOCK || sample->state == HOST_GIL;

        if (mark->end_ns > sample->start_ns && mark->thread != sample->thread)
            majority[sample->thread] += waits_for_thread ? 1 : -1;
    }
    return majority;
}

/* How much of a pause is covered by the marks from `first` on that hold up its thread. Those of the
 * thread that hands over to it always do. */
static int64_t marked_ns(const struct model *m, const marks *all, uint32_t first, uint32_t call,
                         struct pause pause, bool waits_for_others)
{
    uint16_t thread = model_call(m, call)->thread;
    uint16_t predecessor = pause.after == NONE ? thread : model_call(m, pause.after)->thread;
    struct span rest = pause.span;
    int64_t total_ns = 0;

    for (uint32_t i = first; i < all->count && all->at[i].start_ns < rest.end_ns; i++) {
        const struct mark *mark = &all->at[i];

        if (!waits_for_others && mark->thread != thread && mark->thread != predecessor)
            continue;

        total_ns += overlap_ns((struct span){mark->start_ns, mark->end_ns}, rest);
        rest.start_ns = max64(rest.start_ns, mark->end_ns);
    }
    return total_ns;
}

static bool is_past(const marks *all, uint32_t mark, int64_t ns)
{
    uint32_t later = mark + MAX_OPEN_MARKS;

    return all->at[mark].end_ns <= ns || (later < all->count && all->at[later].start_ns < ns);
}

static void add_to_pauses(struct model *m, const marks *all)
{
    const struct trace *t = m->trace;
    struct pauses pauses = pauses_new(m);
    int64_t *majority = count_waiting_samples(t, all);
    uint32_t *passed = xcalloc(t->threads.count, sizeof *passed); /* marks, by thread */

    for (uint32_t call = 0; call < t->calls.count; call++) {
        uint16_t thread = t->calls.at[call].thread;
        struct pause pause = pause_before(&pauses, call);

        while (passed[thread] < all->count && is_past(all, passed[thread], pause.span.start_ns))
            passed[thread]++;

        int64_t ns = marked_ns(m, all, passed[thread], call, pause, majority[thread] > 0);
        if (ns >= US)
            call_own_wait(m, call)->pause_tool_us = (uint32_t)(ns / US);
    }

    free(passed);
    free(majority);
    pauses_free(&pauses);
}

void find_tool_pauses(struct model *m)
{
    marks all = marks_between_calls(m->trace);

    if (all.count)
        add_to_pauses(m, &all);
    free(all.at);
}
