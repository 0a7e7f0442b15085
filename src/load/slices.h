/* A long trace as a row of slices; see trace/slice.h. A recording's come from wwt/slices.c, and
 * those of another profiler's file from import_slices.c. */
#ifndef WHYWAIT_LOAD_SLICES_H
#define WHYWAIT_LOAD_SLICES_H

#include "load/cuts.h"
#include "trace/trace.h"

/* It is the first member of each source's own struct. */
struct slices {
    int64_t start_ns; /* of the run, on the file's clock */
    slice_cuts cuts;
    struct outline outline;

    struct trace *(*load)(struct slices *all, uint32_t index);
    struct trace *(*preview)(struct slices *all, const struct slice_cut *cut);
};

/* The finished trace of a slice. Several threads may call this at once. It may wait for the slice
 * before, so each must be asked for, in their order. After the last, that can begin again. */
static inline struct trace *slice_load(struct slices *all, uint32_t index)
{
    return all->load(all, index);
}

/* Any slices from `first` to `last` as one, without the calls before them. */
struct trace *slices_preview(struct slices *all, uint32_t first, uint32_t last);

static inline struct trace *slice_preview(struct slices *all, uint32_t index)
{
    return slices_preview(all, index, index);
}

static inline uint32_t slices_count(const struct slices *all)
{
    return all->cuts.count;
}

/* The slice whose own time holds this time of the run. */
uint32_t slice_at(const struct slices *all, int64_t ns);

/* For the sources. */

/* A time on the file's clock, as the time since `start_ns`. */
int64_t run_time_ns(int64_t start_ns, int64_t ns);
/* Tells a finished trace, whose 0 is `start_ns` on the file's clock, which slice it is. */
void slice_place(const struct slices *all, const struct slice_cut *cut, int64_t start_ns,
                 struct trace *t);

/* The calls of one name on one stack, or the ranges of one name, by the source's own ids. */
struct raw_recurrence {
    uint32_t name, stack;
    struct recurrence seen;
};

struct raw_recurrences {
    VEC(struct raw_recurrence) list;
    struct map index;
};

void raw_recurrences_add(struct raw_recurrences *all, uint32_t name, uint32_t stack, int64_t ns);
void raw_recurrences_free(struct raw_recurrences *all);

void outline_add_calls(struct outline *outline, uint32_t frame, const char *name,
                       struct recurrence seen);
void outline_free(struct outline *outline);

#endif
