/* Writes the blocks of one chart. Each run has its own, so that the page unpacks only what it
 * shows.
 */
#include "report/timeline/html_chart.h"

#include <stdlib.h>

#include "base/json.h"
#include "report/timeline/block.h"
#include "report/timeline/gpu_load.h"
#include "report/timeline/layout.h"

static void write_index(json *j, const char *key, uint32_t index)
{
    json_integer(j, key, index == NONE ? -1 : (int64_t)index);
}

static void write_lane(json *j, const struct lane *lane)
{
    static const char *const kinds[] = {
        [LANE_RANGES] = "ranges", [LANE_FRAMES] = "frames", [LANE_THREAD] = "thread",
        [LANE_IDLE] = "idle",     [LANE_STREAM] = "stream",
    };

    json_object(j, NULL);
    json_text(j, "kind", kinds[lane->kind]);
    json_text(j, "name", lane->name);
    json_integer(j, "depth", lane->depth);
    write_index(j, "gpu", lane->gpu);
    json_integer(j, "first", lane->first_bar);
    json_integer(j, "count", lane->bars);
    json_object_end(j);
}

static void write_label(json *j, const struct labels *labels, const struct label *label)
{
    static const char *const states[] = {
        [BAR_DONE] = "done",
        [BAR_FAILED] = "failed",
        [BAR_UNFINISHED] = "unfinished",
    };

    json_object(j, NULL);
    json_text(j, "kind", label_kind_name(label));
    json_text(j, "state", states[label->state]);
    json_text(j, "name", label_text(labels, label->name));
    json_text(j, "site", label_text(labels, label->site));
    json_text(j, "detail", label_text(labels, label->detail));
    write_index(j, "finding", label->finding);
    json_object_end(j);
}

static void write_finding(json *j, const struct chart_layout *layout, const struct chart_finding *f)
{
    json_object(j, NULL);
    json_integer(j, "id", f->id);
    json_text(j, "cause", cause_info(f->cause)->name);
    json_text(j, "verb", cause_info(f->cause)->verb);
    write_index(j, "bar", bar_of_event(layout, f->typical_event));
    write_index(j, "run", f->run);

    json_integer(j, "count", (int64_t)f->count);
    json_integer(j, "blocked", f->blocked_ns);
    json_integer(j, "saving", f->saving_ns);
    json_integer(j, "alone", f->saving_alone_ns);
    json_object_end(j);
}

static void write_run_outline(json *j, const struct chart_run *run)
{
    json_object(j, NULL);
    json_integer(j, "end", run->end_ns);
    json_integer(j, "gain", run->gain_ns);
    json_integer(j, "fixes", run->fixes);
    json_object_end(j);
}

static void write_extent(json *j, const struct chart *c)
{
    json_integer(j, "start", c->span.start_ns);
    json_integer(j, "offset", c->offset_ns);

    json_array(j, "bounds");
    for (uint32_t i = 0; i < c->step_bounds_ns.count; i++)
        json_integer(j, NULL, c->step_bounds_ns.at[i]);
    json_array_end(j);
}

static void write_outline(const struct chart_layout *layout, FILE *out)
{
    const struct chart *c = layout->chart;
    json *j = json_open(out, false);

    json_object(j, NULL);
    json_integer(j, "bars", layout->bar_count);
    json_integer(j, "leftOut", c->events.count - layout->bar_count);
    json_integer(j, "maxPredicted", c->max_predicted);
    write_index(j, "allFixed", c->all_fixed_run);
    write_extent(j, c);

    json_array(j, "gpus");
    for (uint32_t i = 0; i < c->gpu_ids.count; i++) {
        char *name = gpu_name(c, i);

        json_text(j, NULL, name);
        free(name);
    }
    json_array_end(j);

    json_array(j, "lanes");
    for (uint32_t i = 0; i < layout->lanes.count; i++)
        write_lane(j, &layout->lanes.at[i]);
    json_array_end(j);

    json_array(j, "labels");
    for (uint32_t i = 0; i < layout->labels.all.count; i++)
        write_label(j, &layout->labels, &layout->labels.all.at[i]);
    json_array_end(j);

    json_array(j, "findings");
    for (uint32_t i = 0; i < c->findings.count; i++)
        write_finding(j, layout, &c->findings.at[i]);
    json_array_end(j);

    json_array(j, "runs");
    for (uint32_t i = 0; i < c->runs.count; i++)
        write_run_outline(j, &c->runs.at[i]);
    json_array_end(j);

    json_object_end(j);
    json_close(j);
}

/* All labels, then all links. A link is twice the step from the last link, plus 1; 0 is none. */
static void write_bars(struct block *b, const struct chart_layout *layout)
{
    for (uint32_t bar = 0; bar < layout->bar_count; bar++)
        block_number(b, layout->bars[bar].label);

    int64_t last_link = 0;
    for (uint32_t bar = 0; bar < layout->bar_count; bar++) {
        uint32_t link = bar_link(layout, bar);

        if (link == NONE) {
            block_number(b, 0);
        } else {
            block_number(b, 2 * (link - last_link) + 1);
            last_link = link;
        }
    }
}

/* Fills `times`, by bar, with those of a run. */
static void gather_times(const struct chart_layout *layout, uint32_t run, struct event_times *times)
{
    const struct event_times *by_event = layout->chart->runs.at[run].times;

    for (uint32_t bar = 0; bar < layout->bar_count; bar++)
        times[bar] = by_event[layout->bars[bar].event];
}

/* The page searches a lane by bisection, so neither its starts nor its ends may ever go back. The
 * lanes were dealt for the recording, and a replay may break that. */
static void keep_in_order(const struct lane *lane, struct event_times *times)
{
    struct event_times previous = {0};

    for (uint32_t bar = lane->first_bar; bar < lane->first_bar + lane->bars; bar++) {
        struct event_times *t = &times[bar];

        t->start_ns = max64(t->start_ns, previous.start_ns);
        t->end_ns = max64(t->start_ns, max64(t->end_ns, previous.end_ns));
        t->waited_ns = max64(0, min64(t->waited_ns, t->end_ns - t->start_ns));
        previous = *t;
    }
}

/* A replay is written as its difference from the recording, which is mostly 0 and packs well. */
static void subtract_recorded(const struct chart_layout *layout, struct event_times *times)
{
    for (uint32_t bar = 0; bar < layout->bar_count; bar++) {
        struct event_times recorded = recorded_times(layout, bar);

        times[bar].start_ns -= recorded.start_ns;
        times[bar].end_ns -= recorded.end_ns;
        times[bar].waited_ns -= recorded.waited_ns;
    }
}

/* All starts, each from the end of the bar before; then all lengths; then all waits. */
static void write_times(struct block *b, const struct event_times *times, uint32_t count)
{
    int64_t last_end_ns = 0;
    for (uint32_t bar = 0; bar < count; bar++) {
        block_number(b, times[bar].start_ns - last_end_ns);
        last_end_ns = times[bar].end_ns;
    }

    for (uint32_t bar = 0; bar < count; bar++)
        block_number(b, times[bar].end_ns - times[bar].start_ns);
    for (uint32_t bar = 0; bar < count; bar++)
        block_number(b, times[bar].waited_ns);
}

/* For each GPU the number of its gaps, then the time before each gap and its length. */
static void write_gaps(struct block *b, const gpu_spans *gaps, uint32_t gpus)
{
    uint32_t first = 0;

    for (uint32_t gpu = 0; gpu < gpus; gpu++) {
        uint32_t end = first;
        while (end < gaps->count && gaps->at[end].gpu == gpu)
            end++;
        block_number(b, end - first);

        int64_t last_end_ns = 0;
        for (uint32_t i = first; i < end; i++) {
            block_number(b, gaps->at[i].start_ns - last_end_ns);
            block_number(b, gaps->at[i].end_ns - gaps->at[i].start_ns);
            last_end_ns = gaps->at[i].end_ns;
        }
        first = end;
    }
}

/* `times` has room for every bar; all runs use the same. */
static void write_run(struct block *b, const struct chart_layout *layout, uint32_t run,
                      struct event_times *times)
{
    const struct chart *c = layout->chart;

    gather_times(layout, run, times);
    if (run != RECORDED_RUN)
        for (uint32_t i = 0; i < layout->lanes.count; i++)
            keep_in_order(&layout->lanes.at[i], times);
    gpu_spans gaps = find_gaps(layout, times, c->runs.at[run].end_ns);

    if (run != RECORDED_RUN)
        subtract_recorded(layout, times);
    write_times(b, times, layout->bar_count);
    write_gaps(b, &gaps, c->gpu_ids.count);
    free(gaps.at);
}

size_t write_chart_blocks(const struct chart *c, uint32_t index, FILE *out)
{
    struct chart_layout layout = lay_out_chart(c);
    struct block b;

    block_open(&b);
    write_outline(&layout, b.content);
    size_t bytes = block_close(&b, out, "outline-%u", index);

    block_open(&b);
    write_bars(&b, &layout);
    bytes += block_close(&b, out, "bars-%u", index);

    struct event_times *times = xcalloc(layout.bar_count, sizeof *times);
    for (uint32_t run = 0; run < c->runs.count; run++) {
        block_open(&b);
        write_run(&b, &layout, run, times);
        bytes += block_close(&b, out, "run-%u-%u", index, run);
    }

    free(times);
    chart_layout_free(&layout);
    return bytes;
}
