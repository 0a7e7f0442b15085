/* Deals a chart's events into lanes. In order of time, each takes the first lane of its track that
 * is free. */
#include "report/timeline/layout.h"

#include <stdlib.h>

/* A GPU runs at most 128 kernels at a time. The limit keeps a damaged trace from taking long. */
enum { MAX_LANES_PER_TRACK = 128 };

/* An event on its way to a lane. */
struct placement {
    int64_t start_ns;
    int64_t tie_break; /* orders events that start together */
    uint32_t event;
    union {
        uint32_t track; /* until it is placed */
        uint32_t lane;  /* afterwards; NONE if it is left out */
    };
};

static enum lane_kind lane_kind_of(const struct chart *c, uint32_t event)
{
    switch (event_subject(c, event)->kind) {
    case SUBJECT_RANGE:
    case SUBJECT_COLLECTIVE:
        return LANE_RANGES;
    case SUBJECT_FRAME:
        return LANE_FRAMES;
    case SUBJECT_IDLE:
        return LANE_IDLE;
    case SUBJECT_CALL:
    case SUBJECT_SEGMENTS:
        return LANE_THREAD;
    default:
        return LANE_STREAM;
    }
}

/* Tracks are numbered from top to bottom: those of each thread, and then for each GPU its idling
 * and its streams. */
static uint32_t track_of(const struct chart *c, uint32_t event)
{
    uint32_t owner = c->events.at[event].owner;

    uint32_t of_thread = LANE_THREAD + 1;
    uint32_t of_threads = of_thread * c->threads.count;
    uint32_t of_gpu = 1 + c->streams.count;
    enum lane_kind kind = lane_kind_of(c, event);

    if (kind == LANE_IDLE)
        return of_threads + owner * of_gpu;
    if (kind == LANE_STREAM)
        return of_threads + c->streams.at[owner].gpu * of_gpu + 1 + owner;
    return owner * of_thread + kind;
}

static int compare_placements(const void *left, const void *right)
{
    const struct placement *a = left;
    const struct placement *b = right;

    if (a->track != b->track)
        return compare64(a->track, b->track);
    if (a->start_ns != b->start_ns)
        return compare64(a->start_ns, b->start_ns);
    return compare64(a->tie_break, b->tie_break);
}

/* Allocated: one for each event, by track and then by time. */
static struct placement *sorted_placements(const struct chart *c)
{
    const struct event_times *times = c->runs.at[RECORDED_RUN].times;
    struct placement *placements = xcalloc(c->events.count, sizeof *placements);

    for (uint32_t event = 0; event < c->events.count; event++) {
        placements[event] = (struct placement){
            .start_ns = times[event].start_ns,
            .tie_break = times[event].end_ns,
            .event = event,
            .track = track_of(c, event),
        };

        /* Of events that start together the shorter comes first, so that one of no length takes no
         * lane from the other. Of ranges and frames it is the longer, which thus lies above those
         * inside it. */
        if (lane_kind_of(c, event) <= LANE_FRAMES)
            placements[event].tie_break = -times[event].end_ns;
    }

    sort(placements, c->events.count, sizeof *placements, compare_placements);
    return placements;
}

/* Adds a lane to the track of `event`. */
static void add_lane(struct chart_layout *layout, uint32_t event, uint32_t depth)
{
    const struct chart *c = layout->chart;
    uint32_t owner = c->events.at[event].owner;
    struct lane lane = {.kind = lane_kind_of(c, event), .depth = depth, .gpu = NONE};

    if (lane.kind == LANE_STREAM) {
        lane.name = stream_name(c, owner);
        lane.gpu = c->streams.at[owner].gpu;
    } else if (lane.kind == LANE_IDLE) {
        lane.name = xstrdup("idle");
        lane.gpu = owner;
    } else {
        lane.name = thread_name(c, owner);
    }
    VEC_PUSH(&layout->lanes, lane);
}

/* The lanes of the track that is being filled. */
struct track {
    uint32_t number;
    uint32_t first_lane, lanes;
    int64_t free_from_ns[MAX_LANES_PER_TRACK];
};

/* Returns the lane that the event takes, or NONE if the track has no room for another. */
static uint32_t take_lane(struct chart_layout *layout, struct track *track, uint32_t event)
{
    const struct event_times *times = &layout->chart->runs.at[RECORDED_RUN].times[event];

    uint32_t depth = 0;
    while (depth < track->lanes && track->free_from_ns[depth] > times->start_ns)
        depth++;
    if (depth == MAX_LANES_PER_TRACK)
        return NONE;

    if (depth == track->lanes) {
        add_lane(layout, event, depth);
        track->lanes++;
    }
    track->free_from_ns[depth] = times->end_ns;
    layout->lanes.at[track->first_lane + depth].bars++;
    return track->first_lane + depth;
}

static void deal_lanes(struct chart_layout *layout, struct placement *placements)
{
    struct track track = {.number = NONE};

    for (uint32_t i = 0; i < layout->chart->events.count; i++) {
        struct placement *p = &placements[i];

        if (p->track != track.number)
            track = (struct track){.number = p->track, .first_lane = layout->lanes.count};
        p->lane = take_lane(layout, &track, p->event);
    }
}

/* Numbers the bars lane by lane. Within a lane, the placements are in order of time already. */
static void number_bars(struct chart_layout *layout, const struct placement *placements)
{
    uint32_t *next_bar = new_indices(layout->lanes.count);

    for (uint32_t lane = 0; lane < layout->lanes.count; lane++) {
        layout->lanes.at[lane].first_bar = layout->bar_count;
        next_bar[lane] = layout->bar_count;
        layout->bar_count += layout->lanes.at[lane].bars;
    }

    layout->bars = xcalloc(layout->bar_count, sizeof *layout->bars);
    layout->bar_of_event = new_indices(layout->chart->events.count);
    for (uint32_t i = 0; i < layout->chart->events.count; i++) {
        const struct placement *p = &placements[i];
        if (p->lane == NONE)
            continue;

        uint32_t bar = next_bar[p->lane]++;
        layout->bars[bar].event = p->event;
        layout->bar_of_event[p->event] = bar;
    }
    free(next_bar);
}

struct chart_layout lay_out_chart(const struct chart *c)
{
    struct chart_layout layout = {.chart = c, .labels = labels_new(c)};

    struct placement *placements = sorted_placements(c);
    deal_lanes(&layout, placements);
    number_bars(&layout, placements);
    free(placements);

    for (uint32_t i = 0; i < layout.bar_count; i++) {
        struct bar *bar = &layout.bars[i];
        bar->label = label_of_subject(&layout.labels, c->events.at[bar->event].subject);
    }
    return layout;
}

void chart_layout_free(struct chart_layout *layout)
{
    for (uint32_t i = 0; i < layout->lanes.count; i++)
        free(layout->lanes.at[i].name);

    free(layout->lanes.at);
    free(layout->bars);
    free(layout->bar_of_event);
    labels_free(&layout->labels);
}

uint32_t lane_of_bar(const struct chart_layout *layout, uint32_t bar)
{
    /* A binary search for the last lane that starts at or before the bar. */
    uint32_t low = 0;
    uint32_t high = layout->lanes.count - 1;

    while (low < high) {
        uint32_t middle = high - (high - low) / 2;
        if (layout->lanes.at[middle].first_bar <= bar)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}
