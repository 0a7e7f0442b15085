/* The result of a diagnosis, of one process or of a job: all that a report prints. It owns what it
 * holds, and outlives its traces. A text that is unknown is NULL. */
#ifndef WHYWAIT_DIAGNOSE_ANALYSIS_H
#define WHYWAIT_DIAGNOSE_ANALYSIS_H

#include "diagnose/budget.h"
#include "diagnose/digest.h"
#include "diagnose/doubts.h"
#include "diagnose/finding.h"
#include "diagnose/gpu_use.h"
#include "diagnose/notices.h"
#include "diagnose/rank_table.h"

/* A notice that some processes of a job have, while they are being merged; see job/notices.c. */
struct process_notice {
    enum notice_kind kind;
    uint32_t nth;         /* of its kind, in each of those processes */
    char *text, *process; /* of the first of them */
    uint32_t processes;
    bool figures_differ;
};

/* What the fixes `launch` and `sync` would do for a process. Those of its pieces add up. */
struct queue_gain {
    int64_t calls; /* that would be queued */
    int64_t ns;
};

struct analysis {
    /* Of the process whose host waited longest: */
    char *process, *command, *device;
    char *path, *tool; /* its trace, and who wrote that */
    bool own_format;
    int64_t host_wait_ns, gpu_busy_ns;
    int64_t overlap_ns; /* of gpu_busy_ns, in which the host was free to work */
    struct step_summary steps;

    /* Of one process; a job has neither: */
    gpu_uses uses;
    struct queue_gain queue_gain;

    /* Of the job: */
    uint32_t processes, files_left_out;
    bool all_are_ranks, pinpointed;
    int signal;
    int exit_status;
    char *why_incomplete; /* NULL if the recording has all that it was meant to have */
    uint64_t api_calls, kernels, dropped;
    int64_t wall_ns;
    int64_t judged_ns; /* the run, or the part of it that is selected */
    int64_t span_ns;   /* the longest of any process */
    struct budget budget;
    struct rank_table ranks;

    /* With every fix: */
    int64_t predicted_saving_ns;
    int64_t shown_saving_ns;                  /* the part of that in findings that are shown */
    int64_t hidden_saving_ns;                 /* what the other findings add to that */
    int64_t largest_saving_ns, wall_after_ns; /* of any one process */
    int64_t replay_error_ns;                  /* of an unchanged replay; the worst process's */
    bool is_upper_bound, is_worth_fixing;

    VEC(struct finding) findings, suppressed;
    digest_list digests; /* of each process, if they were asked for */
    chart_list charts;   /* likewise */
    notice_list notices; /* what the trace lacks */
    struct doubts doubts;
    struct fixes *fixes; /* or NULL, if the run was without --fix */
    VEC(struct process_notice) process_notices;
};

/* Findings that are shown without --all, beside the longest wait: about two screens. */
enum { MAX_SHOWN = 8 };

/* Takes an allocated reason, which also becomes a notice. The first one stays. */
void analysis_set_incomplete(struct analysis *a, char *reason);

/* Orders and numbers the findings, and picks those to show. */
void analysis_rank(struct analysis *a);
/* Whether some finding is at least so severe. */
bool analysis_has(const struct analysis *a, enum severity severity);
/* Finishes the budget, and puts the findings into words. Call it once, after the last merge. */
void analysis_add_words(struct analysis *a);

void analysis_free(struct analysis *a);

#endif
