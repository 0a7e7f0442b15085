/* Finds a GPU's gaps and queue depths. A GPU counts as idle only if nothing suggests that it
 * worked. */
#include "report/timeline/gpu_load.h"

#include <stdlib.h>

static int compare_spans(const void *left, const void *right)
{
    const struct gpu_span *a = left;
    const struct gpu_span *b = right;

    if (a->gpu != b->gpu)
        return compare64(a->gpu, b->gpu);
    return compare64(a->start_ns, b->start_ns);
}

static void add_span(gpu_spans *list, int64_t start_ns, int64_t end_ns, uint32_t gpu)
{
    VEC_PUSH(list, (struct gpu_span){.start_ns = start_ns, .end_ns = end_ns, .gpu = gpu});
}

/* Sorted. Work without a record counts, since it may have run, and so does a wait for work that the
 * trace lacks. */
static gpu_spans busy_spans(const struct chart_layout *layout, const struct event_times *times)
{
    const struct chart *c = layout->chart;
    gpu_spans busy = {0};

    for (uint32_t i = 0; i < c->unexplained_waits.count; i++) {
        const struct unexplained_wait *wait = &c->unexplained_waits.at[i];
        uint32_t bar = bar_of_event(layout, wait->event);
        if (bar != NONE)
            add_span(&busy, times[bar].start_ns, times[bar].end_ns, wait->gpu);
    }

    for (uint32_t i = 0; i < layout->lanes.count; i++) {
        const struct lane *lane = &layout->lanes.at[i];
        if (lane->kind != LANE_STREAM)
            continue;

        for (uint32_t bar = lane->first_bar; bar < lane->first_bar + lane->bars; bar++)
            if (bar_label(layout, bar)->kind != SUBJECT_STREAM_DELAY)
                add_span(&busy, times[bar].start_ns, times[bar].end_ns, lane->gpu);
    }

    VEC_SORT(&busy, compare_spans);
    return busy;
}

static void add_gap(gpu_spans *gaps, int64_t start_ns, int64_t end_ns, uint32_t gpu)
{
    if (end_ns - start_ns >= MIN_GAP_NS)
        add_span(gaps, start_ns, end_ns, gpu);
}

gpu_spans find_gaps(const struct chart_layout *layout, const struct event_times *times,
                    int64_t end_ns)
{
    gpu_spans busy = busy_spans(layout, times);
    gpu_spans gaps = {0};
    int64_t start_ns = layout->chart->span.start_ns;
    int64_t idle_from_ns = start_ns;

    for (uint32_t i = 0; i < busy.count; i++) {
        const struct gpu_span *work = &busy.at[i];

        add_gap(&gaps, idle_from_ns, work->start_ns, work->gpu);
        idle_from_ns = max64(idle_from_ns, work->end_ns);

        bool is_last_of_gpu = i + 1 == busy.count || busy.at[i + 1].gpu != work->gpu;
        if (is_last_of_gpu) {
            add_gap(&gaps, idle_from_ns, end_ns, work->gpu);
            idle_from_ns = start_ns;
        }
    }

    free(busy.at);
    return gaps;
}

static int compare_depths(const void *left, const void *right)
{
    const struct queue_depth *a = left;
    const struct queue_depth *b = right;

    if (a->gpu != b->gpu)
        return compare64(a->gpu, b->gpu);
    return compare64(a->at_ns, b->at_ns);
}

static void add_change(queue_depths *list, int64_t at_ns, uint32_t gpu, int32_t change)
{
    VEC_PUSH(list, (struct queue_depth){.at_ns = at_ns, .gpu = gpu, .operations = change});
}

queue_depths find_queue_depths(const struct chart *c)
{
    /* At first, `operations` is the change in the depth. */
    queue_depths depths = {0};
    for (uint32_t i = 0; i < c->queued.count; i++) {
        const struct gpu_span *work = &c->queued.at[i];
        add_change(&depths, work->start_ns, work->gpu, +1);
        add_change(&depths, work->end_ns, work->gpu, -1);
    }
    VEC_SORT(&depths, compare_depths);

    /* Sum the changes up in place, and keep one entry for each point in time. The sum is back at 0
     * after each GPU. */
    uint32_t kept = 0;
    int32_t operations = 0;
    for (uint32_t i = 0; i < depths.count; i++) {
        struct queue_depth depth = depths.at[i];
        operations += depth.operations;
        depth.operations = operations;

        if (i + 1 == depths.count || compare_depths(&depth, &depths.at[i + 1]) != 0)
            depths.at[kept++] = depth;
    }

    depths.count = kept;
    return depths;
}
