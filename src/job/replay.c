/* Runs the job again with some of its time cut out. A rank takes as long from one visit to the next
 * as it did, less the cuts. A visit ends a transfer's time after the last arrival that it needs.
 *
 * What a rank did while it waited must still be done if it waits no more. So each has two more
 * clocks, for its GPU's computing and for its host, and arrives no sooner than those allow. */
#include <stdlib.h>

#include "job/job.h"

#define NOT_YET INT64_MIN

struct runner {
    uint32_t edge; /* its next */
    int64_t now_ns, gpu_ns, host_ns;
};

struct job_replay {
    const struct job *job;
    struct runner *runners;             /* by rank */
    int64_t *arrived_ns;                /* by visit, or NOT_YET */
    int64_t *work_cut_ns, *idle_cut_ns; /* by visit */

    /* By meeting: how many of its members are known to have come, and when the last of those did.
     */
    uint32_t *come;
    int64_t *last_ns;
};

static struct job_replay replay_new(const struct job *job)
{
    struct job_replay x = {
        .job = job,
        .runners = xcalloc(job->ranks.count, sizeof *x.runners),
        .arrived_ns = xcalloc(job->visits, sizeof *x.arrived_ns),
        .work_cut_ns = xcalloc(job->visits, sizeof *x.work_cut_ns),
        .idle_cut_ns = xcalloc(job->visits, sizeof *x.idle_cut_ns),
        .come = xcalloc(job->meetings.count, sizeof *x.come),
        .last_ns = xcalloc(job->meetings.count, sizeof *x.last_ns),
    };

    for (uint32_t i = 0; i < job->visits; i++)
        x.arrived_ns[i] = NOT_YET;
    for (uint32_t i = 0; i < job->meetings.count; i++)
        x.last_ns[i] = NOT_YET;

    for (uint32_t r = 0; r < job->ranks.count; r++) {
        int64_t start_ns = job->ranks.at[r]->offset_ns;

        x.runners[r] = (struct runner){0, start_ns, start_ns, start_ns};
    }
    return x;
}

static void replay_free(struct job_replay *x)
{
    free(x->runners);
    free(x->arrived_ns);
    free(x->work_cut_ns);
    free(x->idle_cut_ns);
    free(x->come);
    free(x->last_ns);
}

static int64_t member_arrived_ns(const struct job_replay *x, const struct member *m)
{
    return x
        ->arrived_ns[x->job->ranks.at[m->rank]->first_visit + attendance_of(x->job, m)->arrives_at];
}

/* When the need was met, or NOT_YET. */
static int64_t met_ns(struct job_replay *x, struct dependence need)
{
    const struct meeting *meeting = &x->job->meetings.at[need.meeting];

    if (need.member != NONE)
        return member_arrived_ns(x, member_at(x->job, meeting, need.member));

    for (uint32_t *come = &x->come[need.meeting]; *come < meeting->members; ++*come) {
        int64_t ns = member_arrived_ns(x, member_at(x->job, meeting, *come));

        if (ns == NOT_YET)
            return NOT_YET;
        x->last_ns[need.meeting] = max64(x->last_ns[need.meeting], ns);
    }
    return x->last_ns[need.meeting];
}

static void arrive(struct job_replay *x, uint32_t rank)
{
    const struct rank_summary *s = x->job->ranks.at[rank];
    struct runner *runner = &x->runners[rank];
    const struct visit_edge *edge = &s->edges.at[runner->edge];
    uint32_t visit = s->first_visit + edge->visit;
    int64_t gap_ns = edge->at_ns - (runner->edge ? edge[-1].at_ns : 0);

    if (edge->compute_ns)
        runner->now_ns = max64(runner->now_ns, runner->gpu_ns);
    runner->now_ns += max64(0, gap_ns - x->work_cut_ns[visit] - x->idle_cut_ns[visit]);

    runner->host_ns += max64(0, s->visits.at[edge->visit].host_ns - x->idle_cut_ns[visit]);
    runner->now_ns = max64(runner->now_ns, runner->host_ns);

    if (edge->compute_ns)
        runner->gpu_ns = runner->now_ns;
    x->arrived_ns[visit] = runner->now_ns;
}

/* Returns false, and changes nothing, if a need is not met yet, unless it `must` go on. */
static bool leave(struct job_replay *x, uint32_t rank, const struct cuts *cuts, bool must)
{
    const struct rank_summary *s = x->job->ranks.at[rank];
    struct runner *runner = &x->runners[rank];
    const struct visit_edge *edge = &s->edges.at[runner->edge];
    const struct visit *visit = &s->visits.at[edge->visit];
    uint32_t number = s->first_visit + edge->visit;
    uint32_t last_need = visit->site == NONE ? visit->first_need : visit[1].first_need;
    int64_t ready_ns = x->arrived_ns[number];

    for (uint32_t i = visit->first_need; i < last_need; i++) {
        int64_t ns = met_ns(x, x->job->needs.at[i]);

        if (ns == NOT_YET && !must)
            return false;
        ready_ns = max64(ready_ns, ns);
    }

    int64_t transfer_ns = visit->transfer_ns - (cuts ? cuts->of_transfer[number] : 0);
    runner->now_ns = max64(runner->now_ns, ready_ns + transfer_ns);
    runner->gpu_ns += edge->compute_ns;
    return true;
}

static bool advance(struct job_replay *x, uint32_t rank, const struct cuts *cuts, bool must)
{
    const struct rank_summary *s = x->job->ranks.at[rank];
    struct runner *runner = &x->runners[rank];

    if (runner->edge == s->edges.count)
        return false;

    if (!s->edges.at[runner->edge].leaves)
        arrive(x, rank);
    else if (!leave(x, rank, cuts, must))
        return false;

    runner->edge++;
    return true;
}

static int64_t end_ns(const struct job_replay *x)
{
    int64_t last_ns = INT64_MIN;

    for (uint32_t r = 0; r < x->job->ranks.count; r++)
        last_ns = max64(last_ns, x->runners[r].now_ns);
    return last_ns;
}

/* Ranks can wait for each other in a circle only if a match is wrong. One of them then goes on. */
void job_prepare_replay(struct job *job)
{
    struct job_replay x = replay_new(job);
    uint32_t first_unfinished = 0;

    while (first_unfinished < job->ranks.count) {
        uint32_t before = job->order.count;

        for (uint32_t r = first_unfinished; r < job->ranks.count; r++)
            while (advance(&x, r, NULL, false))
                VEC_PUSH(&job->order, r);

        if (job->order.count > before)
            continue;
        if (advance(&x, first_unfinished, NULL, true))
            VEC_PUSH(&job->order, first_unfinished);
        else
            first_unfinished++;
    }

    job->unchanged_ns = end_ns(&x);
    replay_free(&x);
}

int64_t job_saving_ns(const struct job *job, const struct cuts *cuts)
{
    struct job_replay x = replay_new(job);

    for (uint32_t r = 0; r < job->ranks.count; r++) {
        const struct rank_summary *s = job->ranks.at[r];

        for (uint32_t i = 0; i < s->shares.count; i++) {
            const struct share *share = &s->shares.at[i];
            bool is_work = s->reasons.at[share->reason].kind == LATE_BY_WORK;
            int64_t *cut_ns = is_work ? x.work_cut_ns : x.idle_cut_ns;

            cut_ns[s->first_visit + share->stop] += cuts->of_share[s->first_share + i];
        }
    }

    for (uint32_t i = 0; i < job->order.count; i++)
        advance(&x, job->order.at[i], cuts, true);

    int64_t saving_ns = max64(0, job->unchanged_ns - end_ns(&x));
    replay_free(&x);
    return saving_ns;
}

struct cuts cuts_new(const struct job *job)
{
    return (struct cuts){
        .of_share = xcalloc(job->shares, sizeof(int64_t)),
        .of_transfer = xcalloc(job->visits, sizeof(int64_t)),
    };
}

void cuts_free(struct cuts *cuts)
{
    free(cuts->of_share);
    free(cuts->of_transfer);
}
