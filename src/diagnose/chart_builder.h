/* A chart in the making, for the files that add its events. */
#ifndef WHYWAIT_DIAGNOSE_CHART_BUILDER_H
#define WHYWAIT_DIAGNOSE_CHART_BUILDER_H

#include <stdlib.h>

#include "diagnose/chart_replays.h"

struct builder {
    const struct diagnosis *d;
    struct chart *c;

    /* By event: */
    VEC(struct event_source) sources;
    VEC(struct event_times) times;

    /* Events, or NONE: */
    uint32_t *event_of_call;
    uint32_t *work_event_of_node; /* of several, as a graph has, the one that ends last */
    uint32_t *delay_event_of_node;
    uint32_t *longest_segments_of_group;

    uint32_t *finding_of_group; /* in c->findings, or NONE */
    struct map subject_index;   /* by subject_key() */
};

/* Whether any of that time lies in the chart. A chart of the whole run takes everything. */
static inline bool is_charted(const struct builder *b, struct span span)
{
    return b->c->is_whole ||
           (span.end_ns >= b->c->span.start_ns && span.start_ns <= b->c->span.end_ns);
}

/* Returns the new event, which has no subject and no link yet. `owner` is as in struct
 * chart_event. */
static inline uint32_t add_event(struct builder *b, struct event_source source, uint32_t owner,
                                 struct span span)
{
    VEC_PUSH(&b->sources, source);
    VEC_PUSH(&b->times, (struct event_times){.start_ns = span.start_ns, .end_ns = span.end_ns});
    return VEC_PUSH(&b->c->events, (struct chart_event){.owner = owner, .link = NONE});
}

/* Returns the id of an allocated text, which it frees. */
static inline uint32_t keep_name(struct builder *b, char *text)
{
    uint32_t name = names_add(&b->c->names, text);

    free(text);
    return name;
}

static inline uint32_t copy_name(struct builder *b, uint32_t name_in_trace)
{
    return names_add(&b->c->names, trace_text(b->d->t, name_in_trace));
}

/* chart_frames.c */
void add_frames(struct builder *b);
/* chart_work.c; the second adds the delays of streams, and for an export the work in their queues.
 */
void add_gpu_work(struct builder *b);
void add_queueing(struct builder *b, bool with_depths);
/* chart_idling.c; the chart must have its calls and its work. */
void add_idling(struct builder *b);
/* chart_subjects.c; the chart must have its findings. */
uint32_t subject_of(struct builder *b, const struct event_source *source);

#endif
