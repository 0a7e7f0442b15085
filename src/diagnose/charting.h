/* What the files that build a chart share. */
#ifndef WHYWAIT_DIAGNOSE_CHARTING_H
#define WHYWAIT_DIAGNOSE_CHARTING_H

#include "diagnose/causes/default_stream.h"
#include "diagnose/chart.h"
#include "diagnose/occurrences.h"
#include "diagnose/replays.h"

/* A bar, with what it stands for in the trace. */
struct draft {
    int64_t start_ns, end_ns;
    uint32_t source; /* by its kind: a call, an op, a node (untimed or held) or a range */
    uint32_t other;  /* held: the node that held it; untimed: the call that ends it, or NONE */
    uint32_t track;  /* the thread's ranges, the thread or the stream; later the lane */
    uint32_t more;   /* untimed: how many later launches it stands for too */
    enum bar_kind kind;
};

struct charting {
    const struct diagnosis *d;
    struct chart *c;
    VEC(struct draft) drafts;   /* in the end, by bar */
    uint32_t *feature_of_group; /* or NONE */
    uint32_t *feature_of_call;  /* or NONE */
    struct map label_cache, label_index;
};

/* chart_bars.c. `a` is the ranked analysis of this one process. */
struct chart *chart_new(const struct diagnosis *d, const struct analysis *a);

/* chart_labels.c */
uint32_t label_of(struct charting *b, const struct draft *draft);
uint32_t thread_name(struct charting *b, uint32_t thread);
uint32_t stream_name(struct charting *b, uint32_t stream);
uint32_t gpu_name(struct charting *b, uint32_t gpu);

/* chart_runs.c */
void add_recorded_run(struct charting *b);
void add_predicted_runs(struct charting *b);
void add_depths(struct charting *b);

static inline uint32_t gpu_of_stream(const struct trace *t, uint32_t stream)
{
    return t->contexts.at[t->streams.at[stream].context].device;
}

/* The call that a bar is, or that launched it. */
static inline uint32_t call_of_draft(const struct diagnosis *d, const struct draft *draft)
{
    if (draft->kind == BAR_KERNEL || draft->kind == BAR_COPY)
        return d->t->ops.at[draft->source].call;
    return draft->kind == BAR_CALL ? draft->source : d->m->nodes.at[draft->source].call;
}

/* The group that is to blame for a held bar: that of the default stream's side. */
static inline uint32_t group_of_hold(const struct diagnosis *d, uint32_t held, uint32_t holder)
{
    uint32_t sides[] = {d->group_of[d->m->nodes.at[holder].call],
                        d->group_of[d->m->nodes.at[held].call]};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        if (sides[i] != NONE && d->groups.at[sides[i]].worst.cause == CAUSE_DEFAULT_STREAM)
            return sides[i];
    return NONE;
}

#endif
