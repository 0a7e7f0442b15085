/* A comparison for programs, as docs/diff.schema.json describes it, and as SARIF. */
#include "report/json.h"

#include <math.h>
#include <stdlib.h>

#include "report/diff/writers.h"
#include "report/report.h"

enum { COUNT_DECIMALS = 3, PERCENT_DECIMALS = 2 };

/* Writes null if `f` is NULL. */
static void write_finding(json *j, const char *key, const struct finding *f)
{
    if (!f) {
        json_null(j, key);
        return;
    }

    json_object(j, key);
    json_text(j, "severity", severity_names[f->severity]);
    json_text(j, "api", f->api);
    json_integer(j, "count", (int64_t)f->count);
    json_integer(j, "blocked_ns", f->blocked_ns);
    json_integer(j, "saving_ns", f->saving_ns);

    json_text(j, "message", f->words.message);
    json_text(j, "fix", f->words.fix);
    json_text(j, "inside", f->inside);
    write_location(j, "site", &f->site);
    json_object_end(j);
}

static void write_change(json *j, const struct change *change)
{
    json_object(j, NULL);
    json_text(j, "change", change_names[change->kind]);
    json_text(j, "cause", cause_info(latest_finding(change)->cause)->name);
    write_finding(j, "old", change->was);
    write_finding(j, "new", change->now);
    json_object_end(j);
}

static void write_steps(json *j, const struct step_summary *steps)
{
    if (!steps->count) {
        json_null(j, "steps");
        return;
    }

    json_object(j, "steps");
    json_integer(j, "count", steps->count);
    json_integer(j, "mean_ns", steps->mean_ns);
    json_integer(j, "median_ns", steps->median_ns);
    if (steps->deviation_ns >= 0)
        json_integer(j, "deviation_ns", steps->deviation_ns);
    json_object_end(j);
}

static void write_run(json *j, const char *key, const struct analysis *a)
{
    json_object(j, key);
    json_integer(j, "wall_ns", a->wall_ns);
    json_integer(j, "host_wait_ns", a->host_wait_ns);
    json_bool(j, "complete", !a->why_incomplete);
    write_notices(j, &a->notices);
    write_steps(j, &a->steps);
    json_object_end(j);
}

static void write_times(json *j, const double ns[RUN_COUNT])
{
    json_integer(j, "old_ns", llround(ns[OLD]));
    json_integer(j, "new_ns", llround(ns[NEW]));
    json_integer(j, "change_ns", llround(ns[NEW] - ns[OLD]));
}

static void write_line(json *j, const struct time_part *part)
{
    static const struct location unknown;
    const struct location *latest = part_site(part);

    write_location(j, "old_site", part->site[OLD] ? part->site[OLD] : &unknown);
    write_location(j, "new_site", part->site[NEW] ? part->site[NEW] : &unknown);
    json_text(j, "source", latest ? latest->source : NULL);
    json_text(j, "mostly", part->name);
}

static void write_part(json *j, enum split split, const struct time_part *part)
{
    json_object(j, NULL);
    if (split == SPLIT_BY_LINE)
        write_line(j, part);
    else
        json_text(j, "name", part->name);

    if (split == SPLIT_BY_ENTRY)
        json_bool(j, "idle", part->is_idle);
    if (split == SPLIT_BY_KERNEL) {
        json_real(j, "old_count", part->count[OLD], COUNT_DECIMALS);
        json_real(j, "new_count", part->count[NEW], COUNT_DECIMALS);
        json_real(j, "old_size", mean_size(part, OLD), 0);
        json_real(j, "new_size", mean_size(part, NEW), 0);
    }

    write_times(j, part->ns);
    json_object_end(j);
}

static void write_time_change(json *j, const struct time_change *time)
{
    static const char *const keys[SPLIT_COUNT] = {"entries", "lines", "kernels"};

    if (time->unit == UNIT_NONE) {
        json_null(j, "budget");
        return;
    }

    json_object(j, "budget");
    json_text(j, "per", time->unit == UNIT_STEP ? "step" : "span");
    write_times(j, time->ns);
    json_real(j, "change_percent", time->percent, PERCENT_DECIMALS);
    if (time->has_noise)
        json_integer(j, "noise_ns", llround(time->noise_ns));
    else
        json_null(j, "noise_ns");
    json_bool(j, "clear", time->is_clear);
    json_integer(j, "old_overhead_ns", llround(time->overhead_ns[OLD]));
    json_integer(j, "new_overhead_ns", llround(time->overhead_ns[NEW]));

    for (enum split split = 0; split < SPLIT_COUNT; split++) {
        json_array(j, keys[split]);
        for (uint32_t i = 0; i < time->splits[split].count; i++)
            write_part(j, split, &time->splits[split].at[i]);
        json_array_end(j);
    }
    json_object_end(j);
}

static void write_gain(json *j, const struct promise *promise, const struct time_change *time)
{
    if (!promise->fixed.count) {
        json_null(j, "gain");
        return;
    }

    json_object(j, "gain");
    json_integer(j, "promised_ns", llround(promise->ns));
    json_integer(j, "real_ns", llround(-time->change_ns));
    json_bool(j, "upper_bound", promise->is_upper_bound);

    json_array(j, "fixed");
    for (uint32_t i = 0; i < promise->fixed.count; i++) {
        const struct fixed_finding *fixed = &promise->fixed.at[i];

        json_object(j, NULL);
        json_text(j, "cause", cause_info(fixed->was->cause)->name);
        write_location(j, "site", &fixed->was->site);
        json_integer(j, "promised_ns", llround(fixed->promised_ns));
        json_integer(j, "left_ns", llround(fixed->left_ns));
        json_object_end(j);
    }
    json_array_end(j);
    json_object_end(j);
}

void comparison_json(const struct comparison *c, FILE *out)
{
    json *j = json_open(out, true);

    json_object(j, NULL);
    json_integer(j, "schema", JSON_SCHEMA);
    write_run(j, "old", c->runs[OLD]);
    write_run(j, "new", c->runs[NEW]);
    write_texts(j, "warnings", &c->warnings);
    write_time_change(j, &c->time);
    write_gain(j, &c->promise, &c->time);

    json_array(j, "changes");
    for (uint32_t i = 0; i < c->changes.count; i++)
        write_change(j, &c->changes.at[i]);
    json_array_end(j);

    json_object_end(j);
    json_close(j);
}

void comparison_sarif(const struct comparison *c, FILE *out)
{
    /* Its texts and its findings are shallow copies, so only the array is freed. */
    struct analysis regressions = {.path = c->runs[NEW]->path,
                                   .why_incomplete = c->runs[NEW]->why_incomplete};

    for (uint32_t i = 0; i < c->changes.count; i++)
        if (is_regression(&c->changes.at[i]))
            VEC_PUSH(&regressions.findings, *c->changes.at[i].now);

    report_sarif(&regressions, out);
    free(regressions.findings.at);
}
