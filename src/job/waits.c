/* Splits each visit into waiting for other ranks, and the transfer that follows.
 *
 *     rank 0   |....wait.....|transfer|
 *     rank 1                 |transfer|
 *
 * Where all ranks leave together, the shortest visit is the transfer. That needs no common clock,
 * and so holds however far the clocks drift. Anything else goes by the aligned clocks. */
#include <stdlib.h>

#include "job/job.h"

struct visit_need {
    uint32_t visit; /* in the job's numbering */
    struct dependence need;
};

typedef VEC(struct visit_need) visit_needs;

/* -1 if some member posted it, or does not leave. */
static int64_t shortest_visit_ns(const struct job *job, const struct meeting *meeting)
{
    int64_t shortest_ns = INT64_MAX;

    for (uint32_t i = 0; i < meeting->members; i++) {
        const struct member *m = member_at(job, meeting, i);
        const struct visit *visit = leaving_visit(job, m);

        if (!visit || attendance_of(job, m)->arrives_at != attendance_of(job, m)->leaves_at)
            return -1;
        shortest_ns = min64(shortest_ns, visit->span.end_ns - visit->span.start_ns);
    }
    return shortest_ns;
}

static int64_t last_arrival_ns(const struct job *job, const struct meeting *meeting)
{
    int64_t last_ns = INT64_MIN;

    for (uint32_t i = 0; i < meeting->members; i++)
        last_ns = max64(last_ns, arrival_ns(job, member_at(job, meeting, i)));
    return last_ns;
}

/* A sender, or the root of a broadcast, may hand its data over and go. So a member needs all the
 * others only if it did stay until they had come. */
static void split_meeting(struct job *job, uint32_t index, visit_needs *needs)
{
    const struct meeting *meeting = &job->meetings.at[index];
    bool holds_all = holds_everyone(meeting->kind);
    bool spreads = meeting->origin != NONE && meeting->kind != COLLECTIVE_REDUCE &&
                   meeting->kind != COLLECTIVE_GATHER;
    int64_t shortest_ns = holds_all ? shortest_visit_ns(job, meeting) : -1;
    int64_t last_ns = last_arrival_ns(job, meeting);

    for (uint32_t i = 0; i < meeting->members; i++) {
        const struct member *m = member_at(job, meeting, i);
        struct rank_summary *s = job->ranks.at[m->rank];
        const struct attendance *a = attendance_of(job, m);

        s->visits.at[a->arrives_at].is_matched = true;
        if (!leaving_visit(job, m))
            continue;

        struct visit *visit = &s->visits.at[a->leaves_at];
        struct dependence need = {index, NONE};
        int64_t left_ns = visit->span.end_ns + s->offset_ns;
        int64_t transfer_ns = shortest_ns >= 0 ? shortest_ns : left_ns - last_ns;

        visit->is_matched = true;
        if (!holds_all && left_ns < last_ns) {
            if (!spreads || i == meeting->origin)
                continue;
            need.member = meeting->origin;
            transfer_ns = left_ns - arrival_ns(job, member_at(job, meeting, meeting->origin));
        }

        visit->transfer_ns = min64(visit->transfer_ns, max64(0, transfer_ns));
        VEC_PUSH(needs, (struct visit_need){s->first_visit + a->leaves_at, need});
    }
}

/* Puts the needs in the order of their visits, by counting. */
static void file_needs(struct job *job, const visit_needs *needs)
{
    uint32_t *next = xcalloc(job->visits + 1, sizeof *next);

    for (uint32_t i = 0; i < needs->count; i++) {
        next[needs->at[i].visit + 1]++;
        VEC_PUSH(&job->needs, (struct dependence){0});
    }
    for (uint32_t i = 0; i < job->visits; i++)
        next[i + 1] += next[i];

    for (uint32_t r = 0; r < job->ranks.count; r++) {
        struct rank_summary *s = job->ranks.at[r];

        for (uint32_t i = 0; i < s->visits.count; i++)
            s->visits.at[i].first_need = next[s->first_visit + i];
    }

    for (uint32_t i = 0; i < needs->count; i++)
        job->needs.at[next[needs->at[i].visit]++] = needs->at[i].need;
    free(next);
}

void job_split_waits(struct job *job)
{
    visit_needs needs = {0};

    for (uint32_t r = 0; r < job->ranks.count; r++) {
        struct rank_summary *s = job->ranks.at[r];

        for (uint32_t i = 0; i < s->visits.count; i++)
            s->visits.at[i].transfer_ns = visit_ns(&s->visits.at[i]);
    }

    for (uint32_t i = 0; i < job->meetings.count; i++)
        if (!job->meetings.at[i].is_void)
            split_meeting(job, i, &needs);
    file_needs(job, &needs);
    free(needs.at);

    for (uint32_t r = 0; r < job->ranks.count; r++) {
        struct rank_summary *s = job->ranks.at[r];

        for (uint32_t i = 0; i < s->visits.count; i++)
            if (s->visits.at[i].is_in_span)
                s->wait_ns += visit_ns(&s->visits.at[i]) - s->visits.at[i].transfer_ns;
    }
}
