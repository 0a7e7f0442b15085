/* Threads also wait for each other outside CUDA, which no trace shows. What shows is that two
 * threads take turns: neither is ever in a call while the other is, as with a thread and the
 * workers that it joins, or with PyTorch's main and autograd threads. A pause of one is then taken
 * to last until the other has done its part. Threads whose calls overlap keep their own pace. */
#include <stdlib.h>

#include "model/build.h"

#define JOIN_NS (2 * MS) /* a call this soon after another thread's last one has waited for it */
/* Later threads keep their own pace. A step counts the others in a byte. */
enum { MAX_THREADS = 256 };

struct pairs {
    uint32_t count;
    uint32_t *overlaps; /* [a * count + b] */
    uint32_t *calls;
};

static bool counts(const struct pairs *p, const struct call *call)
{
    return call->thread < p->count && !(call->flags & CALL_UNSEEN);
}

static void add_overlap(struct pairs *p, const struct call *a, const struct call *b)
{
    if (counts(p, a) && counts(p, b)) {
        p->overlaps[a->thread * p->count + b->thread]++;
        p->overlaps[b->thread * p->count + a->thread]++;
    }
}

static void count_overlaps(const struct trace *t, struct pairs *p)
{
    VEC(uint32_t) open = {0};
    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        if (!counts(p, call))
            continue;
        uint32_t kept = 0;
        for (uint32_t j = 0; j < open.count; j++) {
            const struct call *other = &t->calls.at[open.at[j]];
            if (other->end_ns <= call->start_ns)
                continue;
            open.at[kept++] = open.at[j];
            add_overlap(p, call, other);
        }
        open.count = kept;
        VEC_PUSH(&open, i);
        p->calls[call->thread]++;
    }
    free(open.at);
    for (uint32_t i = 0; i < t->lockouts.count; i++)
        add_overlap(p, &t->calls.at[t->lockouts.at[i].call],
                    &t->calls.at[t->lockouts.at[i].holder]);
}

/* One overlap in a thousand calls is forgiven. */
static bool take_turns(const struct pairs *p, uint32_t a, uint32_t b)
{
    return p->overlaps[a * p->count + b] <= min64(p->calls[a], p->calls[b]) / 1000;
}

static void hand_over(struct model *m, uint32_t call, uint32_t from)
{
    uint32_t index = VEC_PUSH(&m->handovers, from);
    struct wait_info *step = own_step(m, call);
    if (!step->handovers++)
        step->first_handover = index;
    own_step(m, from);
}

/* A new thread begins in step with whoever was at work then. */
static void add_spawn(struct model *m, uint32_t call)
{
    const struct trace *t = m->trace;
    for (uint32_t from = call; from-- > 0 && call - from < MAX_THREADS;) {
        if (t->calls.at[from].end_ns <= call_made_ns(t, call) &&
            !(t->calls.at[from].flags & CALL_UNSEEN)) {
            hand_over(m, call, from);
            return;
        }
    }
}

static void add_handovers(struct model *m, const struct pairs *p)
{
    const struct trace *t = m->trace;
    uint32_t *last = new_indices(p->count), previous = NONE;
    for (uint32_t i = 0; i < t->calls.count; i++) {
        const struct call *call = &t->calls.at[i];
        if (!counts(p, call))
            continue;
        uint32_t own = last[call->thread];
        for (uint32_t other = 0; own != NONE && own != previous && other < p->count; other++) {
            uint32_t from = last[other];
            if (from == NONE || from <= own)
                continue;
            int64_t pause_ns = call_made_ns(t, i) - t->calls.at[from].end_ns;
            bool is_join = m->next_call[from] == NONE && pause_ns < JOIN_NS;
            if (pause_ns >= 0 && (is_join || take_turns(p, call->thread, other)))
                hand_over(m, i, from);
        }
        if (own == NONE)
            add_spawn(m, i);
        last[call->thread] = previous = i;
    }
    free(last);
}

void find_handovers(struct model *m)
{
    for (uint32_t i = 0; i < m->trace->lockouts.count; i++)
        own_step(m, m->trace->lockouts.at[i].holder);
    struct pairs p = {.count = (uint32_t)min64(m->trace->threads.count, MAX_THREADS)};
    if (p.count < 2)
        return;
    p.overlaps = xcalloc((size_t)p.count * p.count, sizeof *p.overlaps);
    p.calls = xcalloc(p.count, sizeof *p.calls);
    count_overlaps(m->trace, &p);
    add_handovers(m, &p);
    for (uint32_t a = 0; a < p.count; a++) {
        bool is_free = false;
        for (uint32_t b = 0; b < p.count; b++)
            is_free |= !take_turns(&p, a, b);
        m->free_threads += is_free;
    }
    free(p.overlaps);
    free(p.calls);
}
