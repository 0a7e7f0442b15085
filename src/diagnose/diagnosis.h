/* The working state of one process's diagnosis. It borrows the trace, and refers to it by index.
 *
 * Detectors report occurrences of their causes. Those of one cause at one site form a group, and
 * each group that costs time becomes a finding. */
#ifndef WHYWAIT_DIAGNOSE_DIAGNOSIS_H
#define WHYWAIT_DIAGNOSE_DIAGNOSIS_H

#include "diagnose/causes.h"
#include "diagnose/idle_time.h"
#include "diagnose/options.h"
#include "model/busy.h"
#include "model/changes.h"
#include "model/needs.h"
#include "model/outside_waits.h"
#include "model/regions.h"
#include "model/replay.h"
#include "model/stops.h"

/* A wait on an idle GPU takes 1 to 3 microseconds. Less than this is the cost of asking. */
#define MIN_WAIT_NS (5 * US)

/* Which occurrences of a cause make one group. */
enum grouping {
    GROUP_BY_SITE,
    GROUP_BY_USER_LINE, /* whichever line of a library they are in */
    GROUP_WHOLE_PROCESS,
};

struct occurrence {
    enum cause cause;
    uint32_t call;
    uint32_t stack; /* 0 for the call's */
    int64_t lost_ns;

    bool is_start_up;
    bool always_counts;    /* even if it took no time */
    bool is_between_calls; /* it lies in the pause before `call`, and `stack` may be 0 */
    enum grouping grouping;

    /* What else the detector knows, in a struct of the cause's own; see OCCURRENCE_DETAILS(). */
    const void *details;
    size_t details_size;
};

#define OCCURRENCE_DETAILS(value) .details = &(value), .details_size = sizeof(value)

struct group {
    uint64_t identity;       /* the same in every process of a job */
    struct occurrence worst; /* the group owns its details */

    uint64_t occurrences, bytes; /* all of them, and what their calls copy or allocate */
    uint64_t count;              /* those that took time, or count anyway */
    int64_t blocked_ns;          /* that those lost */
    uint64_t short_count;        /* the others that waited at all */
    int64_t short_ns;            /* that those lost */
    bool has_many_short;         /* that is significant, or may be with the other slices' */
    bool waits_elsewhere;        /* in another slice */
    int64_t own_ns;              /* its calls' time, less their waits */
    int64_t edited_own_ns;       /* the part of that in calls which its fix changes */
    int64_t locked_out_ns;       /* that other threads waited for the lock which its calls held */
    int64_t idle_after_ns;       /* of the GPU, after its waits */
    int64_t last_gap_end_ns;     /* so that each gap counts once */
    uint32_t first_tally;
    uint32_t usual_stack;                 /* of its occurrences, the one that weighs most */
    int64_t usual_stack_ns;               /* that weight */
    int64_t weight_ns, weight_in_span_ns; /* of its occurrences, to split its saving by */

    /* What its calls would wait once all other fixes are made. */
    uint64_t hidden_count; /* of calls that do not wait yet */
    int64_t hidden_ns;

    enum replay_edit edit;         /* what its fix does to its calls */
    enum replay_edit skipped_edit; /* the same, if it is not replayed: suppressed, or no gain */
    int64_t saving_alone_ns;       /* with only this fix */
    int64_t saving_last_ns;        /* with this fix on top of all others */
    int64_t saving_ns;             /* what it is promised */
    bool is_estimated;             /* the saving is not from a replay */
    VEC(uint32_t) pays_with;       /* groups without whose fix it loses most of its saving */
    uint32_t lead; /* the group that stands for its problem, and has the saving; often itself */
};

/* One kind of work that a group's calls waited for. */
struct tally {
    uint32_t group;
    uint32_t call; /* one of its launches */
    int64_t ns;
};

/* The calls of a site, by a key that is the same in all slices, and whether they cost time here. */
struct site_verdict {
    uint64_t key;
    int64_t ns;
    bool is_costly;
};

struct diagnosis {
    const struct trace *t;
    const struct diagnose_options *options;

    /* What is inferred before any cause is looked for: */
    struct model *m;
    uint32_t first_fault; /* the call that returned it, or the number of calls */
    struct sites sites;
    struct busy busy;
    struct regions regions;
    bool *is_timer; /* by clock read */
    struct needs needs;
    outside_waits outside_waits;
    struct map set_up_frees; /* a set of calls: see library_set_up.h */
    struct stops stops;
    struct steps steps;
    spans span; /* the selected part, else the steps, else from the GPU's first work to its last */

    struct idle_time idle; /* known from PHASE_AFTER_IDLE_TIME on */

    VEC(struct group) groups;
    VEC(struct tally) tallies; /* in the end by group, the longest first */
    struct map group_index, tally_index;
    struct map stack_weights_us; /* by group and stack */
    uint32_t *group_of;          /* by call: the group that its time counts for, or NONE */
    uint32_t *fix_of;            /* by call: the group whose fix changes it, or NONE */
    uint32_t lead_in;            /* see fix_lead_in() */
    VEC(uint64_t) refuted;       /* the identities of findings that hold nowhere in the run */
    VEC(struct site_verdict) site_verdicts;
    uint32_t *fix_of_segment; /* likewise */
    struct changes changes;

    VEC(int64_t) replays_ns; /* the length of the run with each set of fixes tried so far */
    struct map replay_index;
    uint32_t replayed_groups; /* that existed at the last of those */
    int64_t unfixed_ns;       /* with no fix, which outlasts a change of fixes; or 0 */
    int64_t unchanged_ns;     /* of a replay with nothing changed */
    int64_t saving_ns;        /* with every fix */
    int64_t calls_saving_ns;  /* with all but those of idling */
};

static inline const struct call *call_at(const struct diagnosis *d, uint32_t index)
{
    return &d->t->calls.at[index];
}

static inline enum api_kind kind_at(const struct diagnosis *d, uint32_t index)
{
    return model_kind(d->m, index);
}

static inline const struct site *site_at(const struct diagnosis *d, uint32_t call)
{
    return site_of(&d->sites, call_at(d, call)->stack);
}

static inline int64_t blocked_ns_at(const struct diagnosis *d, uint32_t call)
{
    return call_wait(d->m, call)->blocked_ns;
}

/* The cause that a call's time counts for, or CAUSE_COUNT. */
static inline enum cause cause_at(const struct diagnosis *d, uint32_t call)
{
    if (d->group_of[call] == NONE)
        return CAUSE_COUNT;
    return d->groups.at[d->group_of[call]].worst.cause;
}

/* Whether this trace answers for the call, and no other slice does. */
static inline bool is_own_call(const struct diagnosis *d, uint32_t index)
{
    const struct call *call = call_at(d, index);

    if (call->flags & (CALL_EARLIER | CALL_UNFINISHED))
        return call->flags & CALL_UNFINISHED;
    return is_own_time(&d->t->slice, call->start_ns);
}

static inline bool has_fault(const struct diagnosis *d)
{
    return d->first_fault < d->t->calls.count;
}

/* The length of the run, or of a slice's own part of it. */
static inline int64_t own_time_ns(const struct diagnosis *d)
{
    struct span own = own_span(d->t);

    return own.end_ns - own.start_ns;
}

/* Every percentage refers to this. */
static inline int64_t span_ns(const struct diagnosis *d)
{
    return spans_total_ns(&d->span);
}

#endif
