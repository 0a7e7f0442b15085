/* The recorded run as Chrome trace JSON, for ui.perfetto.dev. Each lane of a chart becomes a track,
 * since Perfetto drops a slice that partly overlaps another on its track. */
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "diagnose/chart.h"
#include "report/report.h"

/* A process's host has `pid` and its GPUs the numbers after that; its lanes count from `tid`. */
struct writer {
    json *j;
    const struct chart *c;
    int64_t pid, tid, flows;
};

static int64_t pid_of(const struct writer *w, uint32_t gpu)
{
    return w->pid + (gpu == NONE ? 0 : 1 + gpu);
}

static void write_time(json *j, const char *key, int64_t ns)
{
    json_real(j, key, (double)ns / 1000, 3);
}

static void begin_event(struct writer *w, const char *phase, const char *name, uint32_t gpu)
{
    json_object(w->j, NULL);
    json_text(w->j, "ph", phase);
    json_text(w->j, "name", name);
    json_integer(w->j, "pid", pid_of(w, gpu));
}

static void begin_on_lane(struct writer *w, const char *phase, const char *name, uint32_t lane)
{
    begin_event(w, phase, name, w->c->lanes.at[lane].gpu);
    json_integer(w->j, "tid", w->tid + lane);
}

/* Takes an allocated name. */
static void end_with_name(struct writer *w, char *name)
{
    json_object(w->j, "args");
    json_text(w->j, "name", name);
    json_object_end(w->j);
    json_object_end(w->j);
    free(name);
}

static void write_names(struct writer *w)
{
    const struct chart *c = w->c;
    begin_event(w, "M", "process_name", NONE);
    end_with_name(w, xasprintf("%s: host", c->process));
    for (uint32_t i = 0; i < c->gpus.count; i++) {
        begin_event(w, "M", "process_name", i);
        end_with_name(w, xasprintf("%s: %s", c->process, chart_text(c, c->gpus.at[i])));
    }
    for (uint32_t i = 0; i < c->lanes.count; i++) {
        const struct lane *lane = &c->lanes.at[i];
        char *name = xasprintf("%s%s", chart_text(c, lane->name),
                               lane->kind == LANE_RANGES ? ", ranges" : "");
        if (lane->depth)
            append(&name, ", lane %u", lane->depth + 1);
        begin_on_lane(w, "M", "thread_name", i);
        end_with_name(w, name);
    }
}

static void write_arguments(struct writer *w, const struct label *label, const struct moment *m)
{
    const struct feature *f = label->feature == NONE ? NULL : &w->c->features.at[label->feature];
    json_object(w->j, "args");
    if (label->site)
        json_text(w->j, "site", chart_text(w->c, label->site));
    if (label->detail)
        json_text(w->j, "detail", chart_text(w->c, label->detail));
    if (m->waited_ns)
        json_integer(w->j, "waited_ns", m->waited_ns);
    if (f)
        json_text(w->j, "cause", causes[f->cause].name);
    if (f && f->finding)
        json_integer(w->j, "finding", f->finding);
    json_object_end(w->j);
}

static void write_slice(struct writer *w, uint32_t lane, uint32_t bar)
{
    const struct label *label = bar_label(w->c, bar);
    const struct moment *m = &w->c->runs.at[0].moments[bar];
    char *name = xasprintf("%s%s%s", label->kind == BAR_HELD ? "held back: " : "",
                           chart_text(w->c, label->name),
                           label->kind == BAR_UNTIMED ? " (no GPU record)" : "");
    begin_on_lane(w, "X", name, lane);
    json_text(w->j, "cat", bar_kind_names[label->kind]);
    write_time(w->j, "ts", m->start_ns);
    write_time(w->j, "dur", m->end_ns - m->start_ns);
    write_arguments(w, label, m);
    json_object_end(w->j);
    free(name);
}

static uint32_t lane_of(const struct chart *c, uint32_t bar)
{
    uint32_t low = 0, high = c->lanes.count - 1;
    while (low < high) {
        uint32_t middle = high - (high - low) / 2;
        if (c->lanes.at[middle].first_bar <= bar)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* An end of a flow binds to the innermost slice around its time. At a slice's very start, that may
 * be a neighbour of no length. */
static int64_t inside_ns(struct moment m)
{
    return m.start_ns + (m.end_ns - m.start_ns > 1);
}

static void write_flow_end(struct writer *w, const char *phase, const char *name, uint32_t bar,
                           int64_t ns)
{
    begin_on_lane(w, phase, name, lane_of(w->c, bar));
    json_text(w->j, "cat", name);
    json_integer(w->j, "id", w->flows);
    json_text(w->j, "bp", "e");
    write_time(w->j, "ts", ns);
    json_object_end(w->j);
}

/* Perfetto 52 turns a flow round if its target starts before its source, as a wait often does. So
 * the flow goes to a slice of its own inside the wait: the part after the work had ended. */
static struct moment write_resumption(struct writer *w, uint32_t bar, struct moment work)
{
    struct moment m = w->c->runs.at[0].moments[bar];
    m.start_ns = max64(m.start_ns + 1, min64(work.end_ns, m.end_ns - 1));
    if (m.start_ns >= m.end_ns || m.start_ns <= inside_ns(work))
        return (struct moment){0};
    begin_on_lane(w, "X", "resumes", lane_of(w->c, bar));
    json_text(w->j, "cat", "resumption");
    write_time(w->j, "ts", m.start_ns);
    write_time(w->j, "dur", m.end_ns - m.start_ns);
    json_object_end(w->j);
    return m;
}

/* Where the host's and the GPU's clocks disagree so far that a flow would run backwards, there is
 * none. */
static void write_flow(struct writer *w, uint32_t to)
{
    uint32_t from = w->c->bars.at[to].link, kind = bar_label(w->c, to)->kind;
    bool is_wait = kind == BAR_CALL || kind == BAR_HELD;
    struct moment source = w->c->runs.at[0].moments[from];
    struct moment target = is_wait ? write_resumption(w, to, source) : w->c->runs.at[0].moments[to];
    if (target.start_ns <= inside_ns(source))
        return;
    w->flows++;
    write_flow_end(w, "s", is_wait ? "wait" : "launch", from, inside_ns(source));
    write_flow_end(w, "f", is_wait ? "wait" : "launch", to, inside_ns(target));
}

static void write_depth(struct writer *w, const struct depth *depth)
{
    begin_event(w, "C", "queue depth", depth->gpu);
    write_time(w->j, "ts", depth->at_ns);
    json_object(w->j, "args");
    json_integer(w->j, "operations", depth->operations);
    json_object_end(w->j);
    json_object_end(w->j);
}

static void write_chart(struct writer *w)
{
    const struct chart *c = w->c;
    write_names(w);
    for (uint32_t lane = 0; lane < c->lanes.count; lane++)
        for (uint32_t i = 0; i < c->lanes.at[lane].bars; i++)
            write_slice(w, lane, c->lanes.at[lane].first_bar + i);
    for (uint32_t bar = 0; bar < c->bars.count; bar++)
        if (c->bars.at[bar].link != NONE)
            write_flow(w, bar);
    for (uint32_t i = 0; i < c->depths.count; i++)
        write_depth(w, &c->depths.at[i]);
}

void report_perfetto(const struct analysis *a, FILE *out)
{
    struct writer w = {json_open(out, false), .pid = 1, .tid = 1};
    /* Perfetto takes a thread with the number of a process for that process's main thread. */
    for (uint32_t i = 0; i < a->charts.count; i++)
        w.tid += 1 + a->charts.at[i]->gpus.count;
    json_object(w.j, NULL);
    json_text(w.j, "writer", "whywait"); /* first, so that it may be replaced as no trace may */
    json_text(w.j, "displayTimeUnit", "ns");
    json_array(w.j, "traceEvents");
    for (uint32_t i = 0; i < a->charts.count; i++) {
        w.c = a->charts.at[i];
        write_chart(&w);
        w.pid += 1 + w.c->gpus.count;
        w.tid += w.c->lanes.count;
    }
    json_array_end(w.j);
    json_object_end(w.j);
    json_close(w.j);
    fputc('\n', out);
}
