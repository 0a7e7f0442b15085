/* The timeline page: page/ as one text, then blocks of data, which page/data.js reads. Each process
 * and each of its runs has its own block, so that the page unpacks only what it shows. */
#include "base/json.h"
#include "diagnose/chart.h"
#include "report/report.h"
#include "report/timeline/block.h"

extern const unsigned char page_text[];

/* Bars times runs. Beyond this a job's page gets too large for a browser to open quickly. */
enum { MAX_MOMENTS = 12000000 };

static void write_index(json *j, const char *key, uint32_t index)
{
    json_integer(j, key, index == NONE ? -1 : (int64_t)index);
}

static uint32_t charts_that_fit(const struct analysis *a)
{
    uint64_t moments = 0;
    for (uint32_t i = 0; i < a->charts.count; i++) {
        moments += (uint64_t)a->charts.at[i]->bars.count * a->charts.at[i]->runs.count;
        if (i && moments > MAX_MOMENTS)
            return i;
    }
    return a->charts.count;
}

/* What the terminal shows of a finding, and the JSON report leaves out. */
static void write_extras(json *j, const struct finding *f)
{
    json_object(j, NULL);
    json_bool(j, "shown", f->is_shown);
    json_bool(j, "promises", f->promises_saving);
    json_real(j, "percent", f->saving_percent, 2);
    json_text(j, "before", f->source_before);
    json_text(j, "why", causes[f->cause].why);
    json_object_end(j);
}

static void write_contents(const struct analysis *a, FILE *out)
{
    json *j = json_open(out, false);
    json_object(j, NULL);
    json_bool(j, "worthFixing", a->is_worth_fixing);
    json_bool(j, "upperBound", a->is_upper_bound);
    json_bool(j, "ranks", a->all_are_ranks);
    json_text(j, "longestWaiter", a->process);
    json_array(j, "charts");
    for (uint32_t i = 0, count = charts_that_fit(a); i < count; i++)
        json_text(j, NULL, a->charts.at[i]->process);
    json_array_end(j);
    json_array(j, "extras");
    for (uint32_t i = 0; i < a->findings.count; i++)
        write_extras(j, &a->findings.at[i]);
    json_array_end(j);
    json_object_end(j);
    json_close(j);
}

static void write_lane(json *j, const struct chart *c, const struct lane *lane)
{
    static const char *const kinds[] = {
        [LANE_RANGES] = "ranges", [LANE_THREAD] = "thread", [LANE_STREAM] = "stream"};
    json_object(j, NULL);
    json_text(j, "kind", kinds[lane->kind]);
    json_text(j, "name", chart_text(c, lane->name));
    json_integer(j, "depth", lane->depth);
    write_index(j, "gpu", lane->gpu);
    json_integer(j, "first", lane->first_bar);
    json_integer(j, "count", lane->bars);
    json_object_end(j);
}

static void write_label(json *j, const struct chart *c, const struct label *label)
{
    static const char *const states[] = {
        [BAR_DONE] = "done", [BAR_FAILED] = "failed", [BAR_UNFINISHED] = "unfinished"};
    json_object(j, NULL);
    json_text(j, "kind", bar_kind_names[label->kind]);
    json_text(j, "state", states[label->state]);
    json_text(j, "name", chart_text(c, label->name));
    json_text(j, "site", chart_text(c, label->site));
    json_text(j, "detail", chart_text(c, label->detail));
    write_index(j, "feature", label->feature);
    json_object_end(j);
}

static void write_feature(json *j, const struct feature *f)
{
    json_object(j, NULL);
    json_integer(j, "finding", f->finding);
    json_text(j, "cause", causes[f->cause].name);
    write_index(j, "bar", f->bar);
    write_index(j, "run", f->run);
    json_integer(j, "count", (int64_t)f->count);
    json_integer(j, "blocked", f->blocked_ns);
    json_integer(j, "saving", f->saving_ns);
    json_integer(j, "alone", f->saving_alone_ns);
    json_object_end(j);
}

static void write_run(json *j, const struct chart_run *run)
{
    json_object(j, NULL);
    json_integer(j, "end", run->end_ns);
    json_integer(j, "gain", run->gain_ns);
    json_integer(j, "fixes", run->fixes);
    json_object_end(j);
}

static void write_outline(const struct chart *c, FILE *out)
{
    json *j = json_open(out, false);
    json_object(j, NULL);
    json_integer(j, "bars", c->bars.count);
    json_integer(j, "leftOut", c->left_out);
    json_integer(j, "mostPredicted", c->most_predicted);
    write_index(j, "allFixed", c->all_fixed);
    json_array(j, "gpus");
    for (uint32_t i = 0; i < c->gpus.count; i++)
        json_text(j, NULL, chart_text(c, c->gpus.at[i]));
    json_array_end(j);
    json_array(j, "lanes");
    for (uint32_t i = 0; i < c->lanes.count; i++)
        write_lane(j, c, &c->lanes.at[i]);
    json_array_end(j);
    json_array(j, "labels");
    for (uint32_t i = 0; i < c->labels.count; i++)
        write_label(j, c, &c->labels.at[i]);
    json_array_end(j);
    json_array(j, "features");
    for (uint32_t i = 0; i < c->features.count; i++)
        write_feature(j, &c->features.at[i]);
    json_array_end(j);
    json_array(j, "runs");
    for (uint32_t i = 0; i < c->runs.count; i++)
        write_run(j, &c->runs.at[i]);
    json_array_end(j);
    json_object_end(j);
    json_close(j);
}

/* All labels, then all links: each as the step from the last one, doubled and plus 1; 0 is none. */
static void write_bars(struct block *b, const struct chart *c)
{
    int64_t last = 0;
    for (uint32_t i = 0; i < c->bars.count; i++)
        block_number(b, c->bars.at[i].label);
    for (uint32_t i = 0; i < c->bars.count; i++) {
        uint32_t link = c->bars.at[i].link;
        block_number(b, link == NONE ? 0 : 2 * (link - last) + 1);
        last = link == NONE ? last : link;
    }
}

/* A prediction is written as its difference from the recording, which is mostly 0 and packs well.
 */
static struct moment difference(const struct chart *c, uint32_t run, uint32_t bar)
{
    struct moment m = c->runs.at[run].moments[bar], old = c->runs.at[0].moments[bar];
    if (run == 0)
        return m;
    return (struct moment){m.start_ns - old.start_ns, m.end_ns - old.end_ns,
                           m.waited_ns - old.waited_ns};
}

/* The starts, each from the end of the bar before; the lengths; the waits. */
static void write_moments(struct block *b, const struct chart *c, uint32_t run)
{
    for (uint32_t i = 0; i < c->bars.count; i++)
        block_number(b,
                     difference(c, run, i).start_ns - (i ? difference(c, run, i - 1).end_ns : 0));
    for (uint32_t i = 0; i < c->bars.count; i++)
        block_number(b, difference(c, run, i).end_ns - difference(c, run, i).start_ns);
    for (uint32_t i = 0; i < c->bars.count; i++)
        block_number(b, difference(c, run, i).waited_ns);
}

/* For each GPU the number of gaps, then the time before and in each. */
static void write_gaps(struct block *b, const struct chart *c, const struct chart_run *run)
{
    for (uint32_t gpu = 0, i = 0; gpu < c->gpus.count; gpu++) {
        uint32_t end = i;
        while (end < run->gaps.count && run->gaps.at[end].gpu == gpu)
            end++;
        block_number(b, end - i);
        for (int64_t last_ns = 0; i < end; last_ns = run->gaps.at[i++].end_ns) {
            block_number(b, run->gaps.at[i].start_ns - last_ns);
            block_number(b, run->gaps.at[i].end_ns - run->gaps.at[i].start_ns);
        }
    }
}

static void write_chart(const struct chart *c, uint32_t index, FILE *out)
{
    struct block b;
    block_open(&b);
    write_outline(c, b.content);
    block_close(&b, out, "outline-%u", index);
    block_open(&b);
    write_bars(&b, c);
    block_close(&b, out, "bars-%u", index);
    for (uint32_t i = 0; i < c->runs.count; i++) {
        block_open(&b);
        write_moments(&b, c, i);
        write_gaps(&b, c, &c->runs.at[i]);
        block_close(&b, out, "run-%u-%u", index, i);
    }
}

void report_html(const struct analysis *a, FILE *out)
{
    struct block b;
    fputs((const char *)page_text, out);
    block_open(&b);
    report_json(a, b.content);
    block_close(&b, out, "report");
    block_open(&b);
    write_contents(a, b.content);
    block_close(&b, out, "contents");
    for (uint32_t i = 0, count = charts_that_fit(a); i < count; i++)
        write_chart(a->charts.at[i], i, out);
}
