/* Rates waits for another process, where no collectives tell who waits for whom. */
#ifndef WHYWAIT_JOB_WAITERS_H
#define WHYWAIT_JOB_WAITERS_H

#include "diagnose/analysis.h"

struct worker {
    uint64_t name; /* a hash */
    int64_t ns;    /* of its span, in which it waits for no process */
};

typedef VEC(struct worker) worker_list;

struct worker worker_of(const struct analysis *process);

/* `workers` has every process of `merged`. */
void rate_waits_for_processes(const worker_list *workers, struct analysis *merged);

/* Merges, and consumes, the processes that run no kernel: a writer of checkpoints, a proxy. Beside
 * one that does, the GPU is not theirs to feed. They then get no budget, and their pauses are notes
 * that promise nothing. */
void add_helpers(struct analysis *job, struct analysis *helpers);

#endif
