/* Writes what changed between two runs. Either run may have been read from a JSON report, so this
 * uses only the members that baseline.c reads back. */
#include "report/changes.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "report/json.h"
#include "report/phrases.h"
#include "report/report.h"
#include "report/screen.h"

/* The finding as it is now or, if it is gone, as it was. */
static const struct finding *latest(const struct change *change)
{
    return change->now ? change->now : change->was;
}

static void print_summary(const struct screen *s, const struct comparison *c)
{
    char *counts = NULL;

    for (enum change_kind kind = 0; kind < CHANGE_COUNT; kind++) {
        if (c->counts[kind]) {
            separate(&counts, ", ");
            append(&counts, "%u %s", c->counts[kind], change_names[kind]);
        }
    }
    if (!counts)
        counts = xstrdup("no waits in either run");
    if (c->after->why_incomplete)
        append(&counts, ", as far as the new recording goes, which is incomplete");

    screen_paragraph(s, INK_BOLD, "whywait: ", INK_PLAIN,
                     "%s. The host waited %s for the GPU, and now %s; the run took %s, and now %s.",
                     counts, duration(c->before->host_wait_ns).text,
                     duration(c->after->host_wait_ns).text, duration(c->before->wall_ns).text,
                     duration(c->after->wall_ns).text);
    free(counts);
}

static void print_title(const struct screen *s, const struct change *change)
{
    const struct finding *f = latest(change);
    char *lead = xasprintf("%s %s[%s]: ", change_names[change->kind], severity_names[f->severity],
                           cause_info(f->cause)->name);

    /* A warning that is gone should not look like one. */
    enum ink ink = INK_FRAME;
    if (is_regression(change))
        ink = severity_ink(f->severity);

    screen_paragraph(s, ink, lead, INK_BOLD, "%s", f->words.message);
    free(lead);
}

static void print_site(const struct screen *s, const struct change *change)
{
    const struct finding *f = latest(change);
    const struct finding *was = change->was;
    bool has_moved = was && was->site.line && was->site.line != f->site.line;

    char *text = site_phrase(f);
    if (f->inside)
        append(&text, ", inside %s", f->inside);
    if (has_moved)
        append(&text, " (was line %u)", was->site.line);
    screen_paragraph(s, INK_FRAME, "  --> ", INK_PLAIN, "%s", text);
    free(text);

    if (f->source_line)
        screen_clipped(s, INK_FRAME, "      | ", f->source_line + strspn(f->source_line, " \t"));
}

static void print_change(const struct screen *s, const struct change *change)
{
    const struct finding *f = latest(change);

    fputc('\n', s->out);
    print_title(s, change);
    print_site(s, change);

    screen_paragraph(s, INK_FRAME, "   = ", INK_PLAIN, "%s", f->words.evidence);
    if (change->was && change->now)
        screen_paragraph(s, INK_FRAME, "   = ", INK_PLAIN, "before (%s): %s",
                         severity_names[change->was->severity], change->was->words.evidence);
    if (is_regression(change))
        screen_paragraph(s, INK_FRAME, "   = ", INK_PLAIN, "fix: %s", f->words.fix);
}

static void print_notices(const struct screen *s, const char *lead, const texts *notices)
{
    for (uint32_t i = 0; i < notices->count; i++)
        screen_paragraph(s, INK_NOTE, lead, INK_PLAIN, "%s", notices->at[i]);
}

void print_comparison(const struct comparison *c, FILE *out, bool all)
{
    struct screen s = screen_of(out);

    print_summary(&s, c);
    for (uint32_t i = 0; i < c->changes.count; i++)
        if (all || c->changes.at[i].kind != CHANGE_SAME)
            print_change(&s, &c->changes.at[i]);

    if (c->before->notices.count || c->after->notices.count)
        fputc('\n', out);
    print_notices(&s, "notice on the old run: ", &c->before->notices);
    print_notices(&s, "notice: ", &c->after->notices);
}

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
    json_text(j, "cause", cause_info(latest(change)->cause)->name);
    write_finding(j, "old", change->was);
    write_finding(j, "new", change->now);
    json_object_end(j);
}

static void write_run(json *j, const char *key, const struct analysis *a)
{
    json_object(j, key);
    json_integer(j, "wall_ns", a->wall_ns);
    json_integer(j, "host_wait_ns", a->host_wait_ns);
    json_bool(j, "complete", !a->why_incomplete);
    write_texts(j, "notices", &a->notices);
    json_object_end(j);
}

void comparison_json(const struct comparison *c, FILE *out)
{
    json *j = json_open(out, true);

    json_object(j, NULL);
    json_integer(j, "schema", JSON_SCHEMA);
    write_run(j, "old", c->before);
    write_run(j, "new", c->after);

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
    struct analysis regressions = {.path = c->after->path,
                                   .why_incomplete = c->after->why_incomplete};

    for (uint32_t i = 0; i < c->changes.count; i++)
        if (is_regression(&c->changes.at[i]))
            VEC_PUSH(&regressions.findings, *c->changes.at[i].now);

    report_sarif(&regressions, out);
    free(regressions.findings.at);
}
