/* Writes the recorded run as Chrome trace JSON, for ui.perfetto.dev. A process's host and each of
 * its GPUs become a "process" there, and each lane a "thread". Lanes are needed because Perfetto
 * drops a slice that partly overlaps another on the same thread. Slices that nest, as frames do, it
 * stacks by itself, so their lanes share a thread. */
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "report/report.h"
#include "report/timeline/gpu_load.h"
#include "report/timeline/layout.h"

/* The format's types of event, which it calls phases. */
#define PHASE_METADATA "M"
#define PHASE_SLICE "X"
#define PHASE_FLOW_START "s"
#define PHASE_FLOW_END "f"
#define PHASE_COUNTER "C"

struct writer {
    json *j;
    const struct chart_layout *layout; /* of the process that is being written */
    int64_t host_pid;                  /* its GPUs have the numbers after this */
    int64_t steps_tid;                 /* its lanes have the numbers after this */
    uint32_t *thread_of_lane;          /* the first of the lanes that share one */
    int64_t flow_id;                   /* of the latest flow */
};

/* The format's unit is the microsecond. */
static void write_time(json *j, const char *key, int64_t ns)
{
    json_real(j, key, (double)ns / US, 3);
}

static void write_instant(struct writer *w, int64_t ns)
{
    write_time(w->j, "ts", w->layout->chart->clock_ns + ns);
}

static void write_extent(struct writer *w, struct event_times times)
{
    write_instant(w, times.start_ns);
    write_time(w->j, "dur", times.end_ns - times.start_ns);
}

/* Whether each bar of a lane lies within one of the lane above. */
static bool nests_in_lane_above(const struct chart_layout *layout, const struct lane *lane)
{
    uint32_t outer = lane[-1].first_bar;
    uint32_t last_outer = outer + lane[-1].bars - 1;

    for (uint32_t bar = lane->first_bar; bar < lane->first_bar + lane->bars; bar++) {
        struct event_times inner = recorded_times(layout, bar);

        while (outer < last_outer && recorded_times(layout, outer).end_ns < inner.end_ns)
            outer++;

        struct event_times around = recorded_times(layout, outer);
        if (around.start_ns > inner.start_ns || around.end_ns < inner.end_ns)
            return false;
    }
    return true;
}

/* Allocated, by lane. Kernels that lie within each other only ran side by side, and stay apart. */
static uint32_t *join_nested_lanes(const struct chart_layout *layout)
{
    uint32_t *thread_of_lane = new_indices(layout->lanes.count);

    for (uint32_t i = 0; i < layout->lanes.count; i++) {
        const struct lane *lane = &layout->lanes.at[i];
        bool may_nest = lane->depth && (lane->kind == LANE_RANGES || lane->kind == LANE_FRAMES);

        thread_of_lane[i] =
            may_nest && nests_in_lane_above(layout, lane) ? thread_of_lane[i - 1] : i;
    }
    return thread_of_lane;
}

/* Opens an event's object. `gpu` is NONE for the host. */
static void begin_event(struct writer *w, const char *phase, const char *name, uint32_t gpu)
{
    int64_t pid = w->host_pid;
    if (gpu != NONE)
        pid += 1 + gpu;

    json_object(w->j, NULL);
    json_text(w->j, "ph", phase);
    json_text(w->j, "name", name);
    json_integer(w->j, "pid", pid);
}

static void begin_lane_event(struct writer *w, const char *phase, const char *name, uint32_t lane)
{
    begin_event(w, phase, name, w->layout->lanes.at[lane].gpu);
    json_integer(w->j, "tid", w->steps_tid + 1 + w->thread_of_lane[lane]);
}

static void write_name_argument(json *j, const char *name)
{
    json_object(j, "args");
    json_text(j, "name", name);
    json_object_end(j);
}

static void write_process_name(struct writer *w, uint32_t gpu, const char *part)
{
    char *name = xasprintf("%s: %s", w->layout->chart->process, part);

    begin_event(w, PHASE_METADATA, "process_name", gpu);
    write_name_argument(w->j, name);
    json_object_end(w->j);
    free(name);
}

static void write_lane_name(struct writer *w, uint32_t index)
{
    const struct lane *lane = &w->layout->lanes.at[index];
    char *name = xstrdup(lane->name);

    if (lane->kind == LANE_RANGES)
        append(&name, ", ranges");
    if (lane->kind == LANE_FRAMES)
        append(&name, ", stack");
    if (lane->depth)
        append(&name, ", lane %u", lane->depth + 1);

    begin_lane_event(w, PHASE_METADATA, "thread_name", index);
    write_name_argument(w->j, name);
    json_object_end(w->j);
    free(name);
}

static void write_names(struct writer *w)
{
    const struct chart *c = w->layout->chart;

    write_process_name(w, NONE, "host");
    for (uint32_t gpu = 0; gpu < c->gpu_ids.count; gpu++) {
        char *name = gpu_name(c, gpu);
        write_process_name(w, gpu, name);
        free(name);
    }

    for (uint32_t lane = 0; lane < w->layout->lanes.count; lane++)
        if (w->thread_of_lane[lane] == lane)
            write_lane_name(w, lane);
}

static void write_steps(struct writer *w)
{
    const struct chart *c = w->layout->chart;
    const int64_t *bounds_ns = c->step_bounds_ns.at;
    if (c->step_bounds_ns.count < 2)
        return;

    begin_event(w, PHASE_METADATA, "thread_name", NONE);
    json_integer(w->j, "tid", w->steps_tid);
    write_name_argument(w->j, "steps");
    json_object_end(w->j);

    for (uint32_t i = 0; i + 1 < c->step_bounds_ns.count; i++) {
        char *name = xasprintf("step %u", c->first_step + i);

        begin_event(w, PHASE_SLICE, name, NONE);
        json_integer(w->j, "tid", w->steps_tid);
        json_text(w->j, "cat", "step");
        write_extent(w, (struct event_times){bounds_ns[i], .end_ns = bounds_ns[i + 1]});
        json_object_end(w->j);
        free(name);
    }
}

static void write_slice_arguments(struct writer *w, const struct label *label, int64_t waited_ns)
{
    json_object(w->j, "args");
    if (label->site)
        json_text(w->j, "site", label_text(&w->layout->labels, label->site));
    if (label->detail)
        json_text(w->j, "detail", label_text(&w->layout->labels, label->detail));
    if (waited_ns)
        json_integer(w->j, "waited_ns", waited_ns);

    if (label->finding != NONE) {
        const struct chart_finding *f = &w->layout->chart->findings.at[label->finding];

        json_text(w->j, "cause", cause_info(f->cause)->name);
        if (f->id)
            json_integer(w->j, "finding", f->id);
    }
    json_object_end(w->j);
}

/* Allocated. Perfetto cannot draw a dashed box as the page does, so the name has to say it. */
static char *slice_name(const struct labels *labels, const struct label *label)
{
    const char *name = label_text(labels, label->name);

    if (label->kind == SUBJECT_STREAM_DELAY)
        return xasprintf("held back: %s", name);
    if (label->kind == SUBJECT_UNTIMED)
        return xasprintf("%s (no GPU record)", name);
    return xstrdup(name);
}

static void write_slice(struct writer *w, uint32_t lane, uint32_t bar)
{
    const struct label *label = bar_label(w->layout, bar);
    struct event_times times = recorded_times(w->layout, bar);
    char *name = slice_name(&w->layout->labels, label);

    begin_lane_event(w, PHASE_SLICE, name, lane);
    json_text(w->j, "cat", label_kind_name(label));
    write_extent(w, times);
    write_slice_arguments(w, label, times.waited_ns);
    json_object_end(w->j);
    free(name);
}

/* The time at which a flow attaches to a slice. Perfetto picks the innermost slice around that
 * time, which at a slice's very start may be a neighbour of no length. */
static int64_t attachment_ns(struct event_times slice)
{
    if (slice.end_ns - slice.start_ns > 1)
        return slice.start_ns + 1;
    return slice.start_ns;
}

static void write_flow_point(struct writer *w, const char *phase, const char *name, uint32_t bar,
                             int64_t ns)
{
    begin_lane_event(w, phase, name, lane_of_bar(w->layout, bar));
    json_text(w->j, "cat", name);
    json_integer(w->j, "id", w->flow_id);
    json_text(w->j, "bp", "e"); /* bind to the enclosing slice, not to the next one */
    write_instant(w, ns);
    json_object_end(w->j);
}

/* Where the host's and the GPU's clocks disagree far enough, a flow would run backwards. It is then
 * left out. */
static bool runs_forwards(struct event_times source, struct event_times target)
{
    return target.start_ns > attachment_ns(source);
}

static void write_flow(struct writer *w, const char *name, uint32_t from, uint32_t to,
                       struct event_times target)
{
    struct event_times source = recorded_times(w->layout, from);

    w->flow_id++;
    write_flow_point(w, PHASE_FLOW_START, name, from, attachment_ns(source));
    write_flow_point(w, PHASE_FLOW_END, name, to, attachment_ns(target));
}

static void write_launch_flow(struct writer *w, uint32_t launch, uint32_t work)
{
    struct event_times target = recorded_times(w->layout, work);

    if (runs_forwards(recorded_times(w->layout, launch), target))
        write_flow(w, "launch", launch, work, target);
}

/* Perfetto 52 turns a flow round if its target starts before its source, as a wait often does. So
 * the flow goes to a slice of its own inside the wait: the part after the work had ended. */
static void write_wait_flow(struct writer *w, uint32_t work, uint32_t wait)
{
    struct event_times source = recorded_times(w->layout, work);
    struct event_times rest = recorded_times(w->layout, wait);

    rest.start_ns = max64(rest.start_ns + 1, min64(source.end_ns, rest.end_ns - 1));
    if (rest.start_ns >= rest.end_ns || !runs_forwards(source, rest))
        return;

    begin_lane_event(w, PHASE_SLICE, "resumes", lane_of_bar(w->layout, wait));
    json_text(w->j, "cat", "resumption");
    write_extent(w, rest);
    json_object_end(w->j);

    write_flow(w, "wait", work, wait, rest);
}

static void write_flows(struct writer *w)
{
    for (uint32_t bar = 0; bar < w->layout->bar_count; bar++) {
        uint32_t link = bar_link(w->layout, bar);
        if (link == NONE)
            continue;

        enum subject_kind kind = bar_label(w->layout, bar)->kind;
        if (kind == SUBJECT_CALL || kind == SUBJECT_STREAM_DELAY)
            write_wait_flow(w, link, bar);
        else
            write_launch_flow(w, link, bar);
    }
}

static void write_queue_depths(struct writer *w)
{
    queue_depths depths = find_queue_depths(w->layout->chart);

    for (uint32_t i = 0; i < depths.count; i++) {
        begin_event(w, PHASE_COUNTER, "queue depth", depths.at[i].gpu);
        write_instant(w, depths.at[i].at_ns);
        json_object(w->j, "args");
        json_integer(w->j, "operations", depths.at[i].operations);
        json_object_end(w->j);
        json_object_end(w->j);
    }
    free(depths.at);
}

static void write_chart(struct writer *w, const struct chart *c)
{
    struct chart_layout layout = lay_out_chart(c);

    w->layout = &layout;
    w->thread_of_lane = join_nested_lanes(&layout);

    write_names(w);
    write_steps(w);
    for (uint32_t lane = 0; lane < layout.lanes.count; lane++)
        for (uint32_t i = 0; i < layout.lanes.at[lane].bars; i++)
            write_slice(w, lane, layout.lanes.at[lane].first_bar + i);
    write_flows(w);
    write_queue_depths(w);

    w->host_pid += 1 + c->gpu_ids.count;
    w->steps_tid += 1 + layout.lanes.count;
    free(w->thread_of_lane);
    w->layout = NULL;
    chart_layout_free(&layout);
}

void report_perfetto(const struct analysis *a, FILE *out)
{
    struct writer w = {.j = json_open(out, false), .host_pid = 1, .steps_tid = 1};

    /* Perfetto takes a thread with the number of a process for that process's main thread. So the
     * threads' numbers start after those of all processes. */
    for (uint32_t i = 0; i < a->charts.count; i++)
        w.steps_tid += 1 + a->charts.at[i]->gpu_ids.count;

    /* whywait never overwrites a trace. This first key tells it that the file is only an export. */
    json_object(w.j, NULL);
    json_text(w.j, "writer", "whywait");
    json_text(w.j, "displayTimeUnit", "ns");

    json_array(w.j, "traceEvents");
    for (uint32_t i = 0; i < a->charts.count; i++)
        write_chart(&w, a->charts.at[i]);
    json_array_end(w.j);

    json_object_end(w.j);
    json_close(w.j);
    fputc('\n', out);
}
