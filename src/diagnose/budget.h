/* Where the span's time goes. Like a finding, this owns what it holds and outlives its trace. */
#ifndef WHYWAIT_DIAGNOSE_BUDGET_H
#define WHYWAIT_DIAGNOSE_BUDGET_H

#include "diagnose/causes.h"
#include "diagnose/work_entries.h"

/* In place of a cause: the idle time that the profiler itself made. */
#define CAUSE_OVERHEAD CAUSE_COUNT

/* The GPU's idle time for one cause at one site. */
struct idle_entry {
    enum cause cause;
    uint64_t site_key; /* the same in every process of a job; 0 if there is no site */
    struct location site;
    int64_t ns;
};

struct device_budget {
    uint32_t id;
    int64_t work_ns[WORK_CLASS_COUNT];
};

/* With several GPUs or processes, all figures are their mean. */
struct budget {
    int64_t span_ns;
    int64_t work_ns[WORK_CLASS_COUNT];
    int64_t idle_ns;             /* the rest of the span */
    VEC(struct idle_entry) idle; /* the longest first; with unexplained_ns, they make up idle_ns */
    int64_t unexplained_ns;

    work_entries work; /* their shares make up work_ns */
    /* `idle` has all launch-bound time at one site. These split it by the lines whose calls it went
     * to, and have only a site and a share. */
    work_entries launch_gaps;

    uint32_t gpus;                     /* that it is the mean of; 0 if no GPU worked */
    VEC(struct device_budget) devices; /* of one process, if it has several */
};

/* Why steps took longer or shorter than others. */
struct time_reason {
    bool is_work;      /* the GPU had more or less to do; otherwise it idled, for `cause` */
    bool is_explained; /* for idling: `cause` is known */
    enum cause cause;
};

/* A step that took much longer than the others. */
struct outlier {
    uint32_t step; /* counted from 1, warm-up included */
    int64_t ns;
    struct time_reason reason;
    struct location site;
};

/* From some step on, the steps take another time. All zero if they do not. */
struct step_change {
    uint32_t after_step;         /* counted as for an outlier */
    uint32_t within_steps;       /* by which that may be off */
    int64_t before_ns, after_ns; /* the usual step, without whywait's own cost */
    struct time_reason reason;
};

struct step_summary {
    uint32_t count; /* after warm-up; 0 if there is no loop */
    uint32_t warm_up;
    int64_t start_up_ns; /* before the first of those */
    int64_t mean_ns, median_ns, p95_ns;
    int64_t deviation_ns;         /* the standard deviation of their lengths */
    struct location site;         /* a line that comes once a step */
    uint32_t outlier_count;       /* of which the slowest are listed */
    VEC(struct outlier) outliers; /* in order */
    struct step_change change;
};

/* For the standard deviation of lengths that are seen one at a time. It starts as zeros. */
struct variance {
    double count, mean_ns;
    double squares; /* of the distances from the mean */
};

void variance_add(struct variance *v, int64_t ns);
/* 0 for fewer than two lengths. */
int64_t standard_deviation_ns(const struct variance *v);

/* "launch-bound", or "overhead". */
const char *idle_cause_name(enum cause cause);
/* A cause's name, "gpu-work" or "unexplained". */
const char *time_reason_name(struct time_reason reason);
/* The idle time of one cause, at all sites. */
int64_t idle_ns_of(const struct budget *budget, enum cause cause);

/* Takes over the entry's location. */
void budget_add_idle(struct budget *budget, struct idle_entry entry);
/* Moves the sums of `part` into `whole`, which starts as zero. */
void budget_merge(struct budget *whole, struct budget *part);
/* Turns sums into means, and puts the entries in order. */
void budget_finish(struct budget *budget);

void budget_free(struct budget *budget);
void step_summary_free(struct step_summary *steps);

#endif
