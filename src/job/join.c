/* The course of joining: pick one run's ranks, match, align, split, and find. */
#include "job/join.h"

#include <stdlib.h>
#include <string.h>

#include "job/chart_clocks.h"
#include "job/findings.h"

/* A recording's name begins with the time of its run, so of one rank's files the latest is last. */
static int compare_summaries(const void *left, const void *right)
{
    const struct rank_summary *a = *(struct rank_summary *const *)left;
    const struct rank_summary *b = *(struct rank_summary *const *)right;

    if (a->rank != b->rank)
        return compare64(a->rank, b->rank);

    int order = strverscmp(base_name(a->path), base_name(b->path));
    return order ? order : strverscmp(a->process, b->process);
}

static void add_rank(struct job *job, struct rank_summary *s)
{
    s->first_visit = job->visits;
    s->first_share = job->shares;
    job->visits += s->visits.count;
    job->shares += s->shares.count;
    job->span_ns = max64(job->span_ns, s->span_ns);
    job->size = (int32_t)max64(job->size, max64(s->job_size, min64(s->rank, INT32_MAX - 1) + 1));
    VEC_PUSH(&job->ranks, s);
}

/* Collectives of two runs must not be matched with each other. Returns false if a rank is there
 * twice, as after a restart or with two runs in one folder; the later one is then taken. A number
 * beyond the size of that run is the earlier one's. */
static bool take_latest_run(struct job *job, const rank_summaries *all)
{
    int32_t size = 0;
    bool is_one_run = true;

    for (uint32_t i = 0; i < all->count; i++) {
        struct rank_summary *s = all->at[i];
        bool has_later = s->rank >= 0 && i + 1 < all->count && all->at[i + 1]->rank == s->rank;

        if (has_later || (!is_one_run && size && s->rank >= size)) {
            is_one_run = false;
            continue;
        }

        if (!job->ranks.count)
            size = s->job_size;
        add_rank(job, s);
    }
    return is_one_run;
}

static double share_in_span(const struct rank_summary *s)
{
    uint32_t inside = 0;

    for (uint32_t i = 0; i < s->visits.count; i++)
        inside += s->visits.at[i].is_in_span;

    /* The last visit is the rank's end. */
    return inside ? (double)inside / (s->visits.count - 1) : 1;
}

static void note_gaps(const struct job *job, bool is_one_run, struct analysis *a)
{
    if (!is_one_run)
        notices_add(
            &a->notices, NOTICE_PLAIN,
            xstrdup("some ranks are here twice, so these files hold several runs; only the "
                    "latest is joined across ranks. Name one run's files to keep them apart"));

    if (lacks_ranks(job))
        notices_add(&a->notices, NOTICE_PLAIN,
                    xasprintf("only %s of the job's %s ranks %s here, and one of the others may be "
                              "the one that all wait for",
                              grouped(job->ranks.count).text, grouped((uint64_t)job->size).text,
                              job->ranks.count == 1 ? "is" : "are"));

    if (job->ranks.count > 1 && !job->matched)
        notices_add(&a->notices, NOTICE_PLAIN,
                    xstrdup("the ranks' collectives could not be matched with each "
                            "other, so it is unknown who waits for whom"));
}

static void add_rank_table(const struct job *job, struct analysis *a)
{
    a->ranks.job_size = (uint32_t)max64(job->size, job->ranks.count);
    a->ranks.matched = job->matched;

    for (uint32_t r = 0; r < job->ranks.count; r++) {
        const struct rank_summary *s = job->ranks.at[r];
        struct rank_row row = {
            .rank = s->rank,
            .span_ns = s->span_ns,
            .wait_ns = s->wait_ns,
            .offset_ns = s->offset_ns,
        };

        for (uint32_t i = 0; i < s->visits.count; i++)
            if (s->visits.at[i].is_in_span)
                row.transfer_ns += s->visits.at[i].transfer_ns;
        VEC_PUSH(&a->ranks.rows, row);
    }
}

static void find_all(const struct job *job, bool is_one_run, struct analysis *a)
{
    if (job->matched) {
        struct cuts mended = cuts_new(job);

        job_find_stragglers(job, &mended, a);
        job_rate_findings(job, &mended, a);
        cuts_free(&mended);
    }

    bool is_alone = job->ranks.count == 1 && job->ranks.at[0]->job_size == 1;
    if (is_alone || (job->matched && !lacks_ranks(job)))
        drop_doubt(a, DOUBT_ABOUT_RANKS);

    job_find_transfers(job, a);
    job_find_hang(job, a);
    note_gaps(job, is_one_run, a);
    add_rank_table(job, a);
}

void job_join(rank_summaries *summaries, struct analysis *a)
{
    struct job job = {0};

    if (!summaries->count) {
        align_charts(&a->charts, &job);
        return;
    }

    VEC_SORT(summaries, compare_summaries);
    bool is_one_run = take_latest_run(&job, summaries);
    job.share_in_span = share_in_span(job.ranks.at[0]);

    job_match(&job);
    job_align_clocks(&job);
    align_charts(&a->charts, &job);
    job_check_matches(&job);
    job_split_waits(&job);
    job_prepare_replay(&job);
    find_all(&job, is_one_run, a);

    for (uint32_t i = 0; i < summaries->count; i++)
        rank_summary_free(summaries->at[i]);
    free(summaries->at);
    free(job.ranks.at);
    free(job.clock_of);
    free(job.meetings.at);
    free(job.members.at);
    free(job.needs.at);
    free(job.order.at);
}
