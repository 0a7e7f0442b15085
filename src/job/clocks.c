/* Lays the ranks' clocks side by side, from the collectives alone.
 *
 * All ranks leave an all-reduce at about the same time, so the median difference of those times is
 * the offset. So do both ends of a message, if one was held for the other. Any message gives a
 * bound: it does not arrive before it was sent.
 *
 * The first rank's clock is the job's. Of the ranks that meet those placed so far, the one with the
 * best clues is placed next. */
#include <stdlib.h>

#include "job/job.h"

/* A call that takes this long was held for the other end. A shorter one may have left its message
 * in a buffer, or found it there, at any time. */
#define MIN_HELD_NS (200 * US)

struct clues {
    VEC(int64_t) of_collectives_ns, of_messages_ns; /* offsets, from leaving together */
    int64_t least_ns, most_ns;
    int64_t own_wait_ns, others_wait_ns; /* the longest receive in either direction */
    bool has_least, has_most;
    bool is_queued, is_placed;
};

struct aligner {
    struct job *job;
    struct clues *clues;    /* by rank */
    VEC(uint32_t) queue;    /* of the ranks that have clues, and are not placed */
    uint32_t *ends;         /* by visit: how many collectives and messages end with it */
    bool *is_read;          /* by meeting */
    uint32_t *next_member;  /* by member: the next of the same rank, or NONE */
    uint32_t *first_member; /* by rank */
};

/* Whether `later` cannot leave before `sooner` has come. */
static bool must_follow(const struct job *job, const struct meeting *meeting,
                        const struct member *sooner, const struct member *later)
{
    if (meeting->origin == NONE)
        return false;

    bool collects = meeting->kind == COLLECTIVE_REDUCE || meeting->kind == COLLECTIVE_GATHER;
    return member_at(job, meeting, meeting->origin) == (collects ? later : sooner);
}

/* A wait for several messages ends with the last, which may be another. */
static bool is_call_of_its_own(const struct aligner *x, const struct member *m)
{
    const struct attendance *a = attendance_of(x->job, m);

    return a->arrives_at == a->leaves_at &&
           x->ends[x->job->ranks.at[m->rank]->first_visit + a->leaves_at] == 1;
}

static bool leave_together(const struct aligner *x, const struct meeting *meeting,
                           const struct member *a, const struct member *b)
{
    if (!leaving_visit(x->job, a) || !leaving_visit(x->job, b))
        return false;
    if (!is_message(meeting->kind))
        return holds_everyone(meeting->kind);

    int64_t longer_ns =
        max64(visit_ns(leaving_visit(x->job, a)), visit_ns(leaving_visit(x->job, b)));
    return longer_ns >= MIN_HELD_NS && is_call_of_its_own(x, a) && is_call_of_its_own(x, b);
}

/* The offset of `other` is still 0. Returns whether the meeting says anything about it. */
static bool take_clue(const struct aligner *x, const struct meeting *meeting,
                      const struct member *placed, const struct member *other, struct clues *clues)
{
    const struct job *job = x->job;
    bool is_exact = leave_together(x, meeting, placed, other);
    const struct visit *placed_leaves = leaving_visit(job, placed);
    const struct visit *other_leaves = leaving_visit(job, other);
    int64_t offset_ns = job->ranks.at[placed->rank]->offset_ns;

    if (is_exact)
        VEC_PUSH(is_message(meeting->kind) ? &clues->of_messages_ns : &clues->of_collectives_ns,
                 placed_leaves->span.end_ns + offset_ns - other_leaves->span.end_ns);

    if (other_leaves && must_follow(job, meeting, placed, other)) {
        int64_t ns = arrival_ns(job, placed) - other_leaves->span.end_ns;

        clues->least_ns = clues->has_least ? max64(clues->least_ns, ns) : ns;
        clues->has_least = true;
        clues->own_wait_ns = max64(clues->own_wait_ns, visit_ns(other_leaves));
    } else if (placed_leaves && must_follow(job, meeting, other, placed)) {
        int64_t ns = placed_leaves->span.end_ns + offset_ns - arrival_ns(job, other);

        clues->most_ns = clues->has_most ? min64(clues->most_ns, ns) : ns;
        clues->has_most = true;
        clues->others_wait_ns = max64(clues->others_wait_ns, visit_ns(placed_leaves));
    } else {
        return is_exact;
    }
    return true;
}

static void read_meeting(struct aligner *x, const struct member *placed)
{
    const struct meeting *meeting = &x->job->meetings.at[placed->meeting];

    if (meeting->is_void || x->is_read[placed->meeting])
        return;
    x->is_read[placed->meeting] = true;

    for (uint32_t i = 0; i < meeting->members; i++) {
        const struct member *other = member_at(x->job, meeting, i);
        struct clues *clues = &x->clues[other->rank];

        if (clues->is_placed || !take_clue(x, meeting, placed, other, clues))
            continue;
        if (!clues->is_queued)
            VEC_PUSH(&x->queue, other->rank);
        clues->is_queued = true;
    }
}

static int64_t best_offset_ns(struct clues *clues)
{
    if (clues->of_collectives_ns.count)
        return median_ns(clues->of_collectives_ns.at, clues->of_collectives_ns.count);

    /* A sender may also be held for room in a buffer, which an earlier message frees. */
    if (clues->of_messages_ns.count) {
        int64_t ns = median_ns(clues->of_messages_ns.at, clues->of_messages_ns.count);

        ns = clues->has_least ? max64(ns, clues->least_ns) : ns;
        return clues->has_most ? min64(ns, clues->most_ns) : ns;
    }

    if (!clues->has_least || !clues->has_most)
        return clues->has_least ? clues->least_ns : clues->most_ns;

    /* A bound is tight if the receiver was waiting for the message. It is then off by the transfer,
     * for which the other direction's receives stand in. */
    int64_t half_ns = (clues->most_ns - clues->least_ns) / 2;
    if (clues->own_wait_ns > clues->others_wait_ns)
        return clues->least_ns + min64(half_ns, clues->others_wait_ns);
    return clues->most_ns - min64(half_ns, clues->own_wait_ns);
}

/* The smaller the better: leaving together, then the width between two bounds. A single bound is
 * the likelier to be tight, the longer its receiver waited. */
static int64_t doubt(const struct clues *clues)
{
    if (clues->of_collectives_ns.count)
        return INT64_MIN;
    if (clues->of_messages_ns.count)
        return INT64_MIN + 1;
    if (clues->has_least && clues->has_most)
        return INT64_MIN / 2 + clues->most_ns - clues->least_ns;
    return -max64(clues->own_wait_ns, clues->others_wait_ns);
}

static uint32_t take_best_rank(struct aligner *x)
{
    uint32_t best = 0;

    for (uint32_t i = 1; i < x->queue.count; i++)
        if (doubt(&x->clues[x->queue.at[i]]) < doubt(&x->clues[x->queue.at[best]]))
            best = i;

    uint32_t rank = x->queue.at[best];
    x->queue.at[best] = x->queue.at[--x->queue.count];
    return rank;
}

static uint32_t *count_ends(const struct job *job)
{
    uint32_t *ends = xcalloc(job->visits, sizeof *ends);

    for (uint32_t r = 0; r < job->ranks.count; r++) {
        const struct rank_summary *s = job->ranks.at[r];

        for (uint32_t i = 0; i < s->attendances.count; i++)
            if (s->attendances.at[i].leaves_at != NONE)
                ends[s->first_visit + s->attendances.at[i].leaves_at]++;
    }
    return ends;
}

static void place(struct aligner *x, uint32_t rank, uint32_t first)
{
    x->job->clock_of[rank] = first;
    x->job->ranks.at[rank]->offset_ns = best_offset_ns(&x->clues[rank]);
    x->clues[rank].is_placed = true;
    free(x->clues[rank].of_collectives_ns.at);
    free(x->clues[rank].of_messages_ns.at);

    for (uint32_t i = x->first_member[rank]; i != NONE; i = x->next_member[i])
        read_meeting(x, &x->job->members.at[i]);
}

void job_align_clocks(struct job *job)
{
    struct aligner x = {
        .job = job,
        .clues = xcalloc(job->ranks.count, sizeof *x.clues),
        .ends = count_ends(job),
        .is_read = xcalloc(job->meetings.count, sizeof *x.is_read),
        .next_member = new_indices(job->members.count),
        .first_member = new_indices(job->ranks.count),
    };

    for (uint32_t i = 0; i < job->members.count; i++) {
        x.next_member[i] = x.first_member[job->members.at[i].rank];
        x.first_member[job->members.at[i].rank] = i;
    }

    job->clock_of = new_indices(job->ranks.count);
    for (uint32_t rank = 0; rank < job->ranks.count; rank++) {
        if (!x.clues[rank].is_placed)
            place(&x, rank, rank);
        while (x.queue.count)
            place(&x, take_best_rank(&x), rank);
    }

    free(x.clues);
    free(x.queue.at);
    free(x.ends);
    free(x.is_read);
    free(x.next_member);
    free(x.first_member);
}
