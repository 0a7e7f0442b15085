/* A chart, laid out: each event is a bar with a label, and each bar has a lane.
 *
 * A track is a thread's ranges, its frames or its calls, a GPU's idling, or a stream. Its events
 * may overlap, so it gets as many lanes as it takes for the bars of one lane not to overlap as
 * recorded. All runs of a chart share one layout. */
#ifndef WHYWAIT_REPORT_TIMELINE_LAYOUT_H
#define WHYWAIT_REPORT_TIMELINE_LAYOUT_H

#include "report/timeline/labels.h"

/* The first three are a thread's, in the order of its tracks. */
enum lane_kind { LANE_RANGES, LANE_FRAMES, LANE_THREAD, LANE_IDLE, LANE_STREAM };

struct lane {
    enum lane_kind kind;
    char *name;     /* of its thread or stream, or "idle" */
    uint32_t depth; /* 0 for the first lane of its track */
    uint32_t gpu;   /* NONE for a thread's */
    uint32_t first_bar, bars;
};

struct bar {
    uint32_t event;
    uint32_t label;
};

struct chart_layout {
    const struct chart *chart; /* borrowed */
    struct labels labels;
    VEC(struct lane) lanes; /* from top to bottom: the threads, then the streams by GPU */

    struct bar *bars; /* by lane, then by time */
    uint32_t bar_count;
    uint32_t *bar_of_event; /* NONE for an event that is left out because too many overlap */
};

struct chart_layout lay_out_chart(const struct chart *c);
void chart_layout_free(struct chart_layout *layout);

uint32_t lane_of_bar(const struct chart_layout *layout, uint32_t bar);

/* Accepts NONE. */
static inline uint32_t bar_of_event(const struct chart_layout *layout, uint32_t event)
{
    if (event == NONE)
        return NONE;
    return layout->bar_of_event[event];
}

/* The bar of the event's link, or NONE. */
static inline uint32_t bar_link(const struct chart_layout *layout, uint32_t bar)
{
    return bar_of_event(layout, layout->chart->events.at[layout->bars[bar].event].link);
}

static inline const struct label *bar_label(const struct chart_layout *layout, uint32_t bar)
{
    return &layout->labels.all.at[layout->bars[bar].label];
}

static inline struct event_times recorded_times(const struct chart_layout *layout, uint32_t bar)
{
    return layout->chart->runs.at[RECORDED_RUN].times[layout->bars[bar].event];
}

#endif
