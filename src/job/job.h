/* The ranks of one run, joined at their collectives. */
#ifndef WHYWAIT_JOB_JOB_H
#define WHYWAIT_JOB_JOB_H

#include "job/rank.h"

typedef VEC(struct rank_summary *) rank_summaries;

/* One rank at one meeting. */
struct member {
    uint32_t meeting;
    uint32_t rank;       /* index in the job's */
    uint32_t attendance; /* of that rank */
};

/* One collective or message, with all ranks that take part and are in the job's files. */
struct meeting {
    uint32_t first_member, members;
    uint32_t series; /* the meetings of one communicator share it */
    uint32_t origin; /* the member that is its root or its sender, or NONE */
    uint8_t kind;    /* enum collective_kind */
    bool is_void;    /* it has one member, or its members do not belong together */
};

/* What a visit cannot end without: one member's arrival, or that of all of a meeting. */
struct dependence {
    uint32_t meeting;
    uint32_t member; /* or NONE */
};

struct job {
    rank_summaries ranks;    /* by number */
    int32_t size;            /* with the ranks that are missing */
    int64_t span_ns;         /* the longest of any rank */
    uint32_t visits, shares; /* of all ranks */
    double share_in_span;    /* of the visits: the rest belong to warm-up and the like */

    /* By rank: the one whose clock its offset leads to, the first of all that meetings connect. */
    uint32_t *clock_of;

    VEC(struct meeting) meetings;
    VEC(struct member) members; /* by meeting */
    uint32_t matched;           /* meetings that are not void */
    VEC(struct dependence) needs;
    VEC(uint32_t) order;  /* ranks, each time for its next edge; no edge comes before its needs */
    int64_t unchanged_ns; /* of a replay */
};

/* How much sooner a replay gets to each visit, and through it. Both are by the job's numbering. */
struct cuts {
    int64_t *of_share;
    int64_t *of_transfer;
};

static inline const struct attendance *attendance_of(const struct job *job, const struct member *m)
{
    return &job->ranks.at[m->rank]->attendances.at[m->attendance];
}

static inline const struct member *member_at(const struct job *job, const struct meeting *meeting,
                                             uint32_t index)
{
    return &job->members.at[meeting->first_member + index];
}

/* On the job's clock. */
static inline int64_t arrival_ns(const struct job *job, const struct member *m)
{
    const struct rank_summary *s = job->ranks.at[m->rank];

    return s->visits.at[attendance_of(job, m)->arrives_at].span.start_ns + s->offset_ns;
}

/* The visit at which a member leaves, or NULL if it is not seen to. */
static inline const struct visit *leaving_visit(const struct job *job, const struct member *m)
{
    uint32_t index = attendance_of(job, m)->leaves_at;

    if (index == NONE || job->ranks.at[m->rank]->visits.at[index].is_unfinished)
        return NULL;
    return &job->ranks.at[m->rank]->visits.at[index];
}

/* Whether no rank can leave before all have come. They then leave at about the same time. */
static inline bool holds_everyone(enum collective_kind kind)
{
    return kind >= COLLECTIVE_ALL_REDUCE && kind <= COLLECTIVE_BARRIER;
}

static inline bool lacks_ranks(const struct job *job)
{
    return job->ranks.count < (uint32_t)job->size;
}

/* The steps of joining, in their order. */
void job_match(struct job *job);          /* match.c */
void job_align_clocks(struct job *job);   /* clocks.c */
void job_check_matches(struct job *job);  /* match.c */
void job_split_waits(struct job *job);    /* waits.c */
void job_prepare_replay(struct job *job); /* replay.c */

struct cuts cuts_new(const struct job *job);
void cuts_free(struct cuts *cuts);
/* How much sooner the job ends. */
int64_t job_saving_ns(const struct job *job, const struct cuts *cuts);

#endif
