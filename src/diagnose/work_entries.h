/* The budget's time by kernel and by line. Like the budget, the entries outlive their trace. */
#ifndef WHYWAIT_DIAGNOSE_WORK_ENTRIES_H
#define WHYWAIT_DIAGNOSE_WORK_ENTRIES_H

#include "frames/location.h"
#include "model/idle.h"

/* As the JSON has them. */
extern const char *const work_class_names[WORK_CLASS_COUNT];

/* One kernel, kind of copy or collective, as launched from one line within the span. */
struct work_entry {
    enum work_class class;
    char *name;        /* as it was recorded, until work_entries_finish() */
    uint64_t site_key; /* as for an idle entry */
    struct location site;

    /* Its share of the budget, and so a mean of the GPUs. An instant in which several run counts
     * for the one that ends last. */
    int64_t ns;

    /* Of all GPUs together: */
    int64_t count;
    int64_t run_ns, longest_ns; /* from start to end, whatever else ran */
    double size;                /* threads of kernels, or bytes; 0 if unknown */
};

typedef VEC(struct work_entry) work_entries;

/* Moves the entries of `part` into `whole`, where those of one name and site become one. */
void work_entries_merge(work_entries *whole, work_entries *part);
/* Gives kernels their names in reports, turns shares into means, and puts the longest first. */
void work_entries_finish(work_entries *entries, int64_t gpus);
void work_entries_free(work_entries *entries);

#endif
