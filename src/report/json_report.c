/* The report for programs, which docs/report.schema.json describes. Members may be added, but none
 * is ever renamed, removed or given another meaning. */
#include <stdlib.h>

#include "report/budget.h"
#include "report/fix_summary.h"
#include "report/json.h"
#include "report/ranks.h"
#include "report/report.h"
#include "symbols/kernel_name.h"

static void write_kernel(json *j, const char *key, const char *instance_key, const char *name)
{
    char *plain = kernel_template_name(name);

    json_text(j, key, plain);
    json_text(j, instance_key, name);
    free(plain);
}

/* A finding's library may be a package, and then has a framework under it. */
static void write_library(json *j, const struct finding *f)
{
    const char *framework = f->library_evidence.framework;

    json_text(j, "library", framework ? framework : f->library);
    json_text(j, "package", framework ? f->library : NULL);
}

static void write_awaited(json *j, const struct awaited *work)
{
    json_object(j, NULL);
    write_kernel(j, "name", "instance", work->name);
    write_optional(j, "stream", work->stream_id, NONE);
    json_text(j, "stream_name", work->stream);
    write_location(j, "site", &work->site);
    json_integer(j, "waited_ns", work->ns);
    json_object_end(j);
}

static void write_figures(json *j, const struct finding *f)
{
    json_integer(j, "count", (int64_t)f->count);
    json_integer(j, "blocked_ns", f->blocked_ns);
    json_integer(j, "idle_after_ns", f->idle_after_ns);
    json_integer(j, "saving_ns", f->saving_ns);
    json_integer(j, "saving_alone_ns", f->saving_alone_ns);
    json_integer(j, "saving_in_span_ns", f->saving_in_span_ns);

    json_bool(j, "upper_bound", f->is_upper_bound);
    json_bool(j, "inferred", f->is_inferred);
    json_bool(j, "start_up", f->is_start_up);
}

static void write_words(json *j, const struct words *words)
{
    write_texts(j, "pays_with", &words->pays_with);
    json_text(j, "message", words->message);
    json_text(j, "evidence", words->evidence);
    write_texts(j, "details", &words->details);
    json_text(j, "fix", words->fix);
    json_text(j, "command", words->command);
}

/* NONE if several ranks have the finding alike. Of several stragglers it is the worst. */
static uint32_t rank_to_mend(const struct finding *f)
{
    return f->processes == 1 || f->cause == CAUSE_STRAGGLER ? (uint32_t)f->rank : NONE;
}

/* Where the finding occurs: in the source, in a library, and in the job. */
static void write_context(json *j, const struct finding *f)
{
    write_location(j, "site", &f->site);
    json_text(j, "source", f->source_line);
    json_text(j, "source_before", f->source_before);

    write_library(j, f);
    json_text(j, "inside", f->inside);
    json_text(j, "inside_source", f->inside_source);
    write_kernel(j, "kernel", "kernel_instance", f->kernel);
    json_text(j, "range", f->range);

    write_optional(j, "rank", rank_to_mend(f), NONE);
    json_integer(j, "processes", f->processes);
    json_text(j, "worst_process", f->process);
    if (f->rank >= 0)
        json_integer(j, "worst_rank", f->rank);
}

static void write_finding(json *j, const struct finding *f)
{
    json_object(j, NULL);
    json_integer(j, "id", f->id);
    json_text(j, "cause", cause_info(f->cause)->name);
    json_text(j, "severity", severity_names[f->severity]);
    json_text(j, "api", f->api);
    write_optional(j, "part_of", f->part_of, 0);

    write_figures(j, f);
    write_words(j, &f->words);
    write_context(j, f);
    if (f->suppressed)
        json_text(j, "reason", f->suppressed);

    json_array(j, "stack");
    for (uint32_t i = 0; i < f->stack.count; i++)
        write_location(j, NULL, &f->stack.at[i]);
    json_array_end(j);

    json_array(j, "waited_for");
    for (uint32_t i = 0; i < f->waited_for.count; i++)
        write_awaited(j, &f->waited_for.at[i]);
    json_array_end(j);

    json_object_end(j);
}

static void write_findings(json *j, const char *key, const struct finding *findings, uint32_t count)
{
    json_array(j, key);
    for (uint32_t i = 0; i < count; i++)
        write_finding(j, &findings[i]);
    json_array_end(j);
}

/* A person is shown the largest loss before the warnings, even if it is a note. But a program may
 * take the first finding for the worst. */
static void write_by_severity(json *j, const char *key, const struct finding *findings,
                              uint32_t count)
{
    json_array(j, key);
    for (int severity = SEVERITY_COUNT - 1; severity >= 0; severity--)
        for (uint32_t i = 0; i < count; i++)
            if ((int)findings[i].severity == severity)
                write_finding(j, &findings[i]);
    json_array_end(j);
}

static void write_totals(json *j, const struct analysis *a)
{
    json_integer(j, "wall_ns", a->wall_ns);
    json_integer(j, "judged_ns", a->judged_ns);
    json_integer(j, "host_wait_ns", a->host_wait_ns);
    json_integer(j, "gpu_busy_ns", a->gpu_busy_ns);
    json_integer(j, "overlap_ns", a->overlap_ns);
    json_integer(j, "predicted_saving_ns", a->predicted_saving_ns);
    json_integer(j, "replay_error_ns", a->replay_error_ns);

    json_object(j, "counts");
    json_integer(j, "api_calls", (int64_t)a->api_calls);
    json_integer(j, "kernels", (int64_t)a->kernels);
    json_integer(j, "dropped", (int64_t)a->dropped);
    json_object_end(j);
}

static void write_doubts(json *j, struct doubts doubts)
{
    texts words = doubts_in_words(doubts);

    write_texts(j, "doubts", &words);
    texts_free(&words);
}

static void write_report(const struct analysis *a, FILE *out, __typeof__(write_findings) *write_all)
{
    json *j = json_open(out, true);
    json_object(j, NULL);

    /* "schema" comes first: that is how whywait recognises a report of its own. */
    json_integer(j, "schema", JSON_SCHEMA);
    json_text(j, "command", a->command);
    json_text(j, "device", a->device);
    json_text(j, "recorded_by", a->tool);
    json_integer(j, "processes", a->processes);
    json_bool(j, "complete", !a->why_incomplete);
    write_totals(j, a);
    write_budget(j, a);
    json_ranks(j, &a->ranks);

    write_notices(j, &a->notices);
    write_doubts(j, a->doubts);
    write_all(j, "findings", a->findings.at, a->findings.count);
    write_findings(j, "suppressed", a->suppressed.at, a->suppressed.count);
    if (a->fixes)
        write_fixes(j, a->fixes);

    json_object_end(j);
    json_close(j);
}

void report_json(const struct analysis *a, FILE *out)
{
    write_report(a, out, write_by_severity);
}

void report_json_as_shown(const struct analysis *a, FILE *out)
{
    write_report(a, out, write_findings);
}
