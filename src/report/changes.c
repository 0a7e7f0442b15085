/* What changed between two runs. */
#include "report/changes.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "report/json.h"
#include "report/report.h"
#include "report/screen.h"

static void print_summary(const struct screen *s, const struct comparison *c)
{
    char *text = NULL;
    for (enum change_kind kind = 0; kind < CHANGE_COUNT; kind++)
        if (c->counts[kind])
            append(&text, "%s%u %s", text ? ", " : "", c->counts[kind], change_names[kind]);
    screen_paragraph(s, INK_BOLD, "whywait: ", INK_PLAIN,
                     "%s. The host waited %s for the GPU, and now %s; the run took %s, and now %s.",
                     text ? text : "no waits in either run", duration(c->before->host_wait_ns).text,
                     duration(c->after->host_wait_ns).text, duration(c->before->wall_ns).text,
                     duration(c->after->wall_ns).text);
    free(text);
}

static void print_place(const struct screen *s, const struct change *change,
                        const struct finding *f)
{
    char *place = location_text(&f->site);
    if (f->site.line && f->site.function)
        append(&place, " in %s", f->site.function);
    if (f->inside)
        append(&place, ", inside %s", f->inside);
    if (change->was && change->was->site.line && change->was->site.line != f->site.line)
        append(&place, " (was line %u)", change->was->site.line);
    screen_paragraph(s, INK_FRAME, "  --> ", INK_PLAIN, "%s", place);
    if (f->source_line)
        screen_clipped(s, INK_FRAME, "      | ", f->source_line + strspn(f->source_line, " \t"));
    free(place);
}

static void print_change(const struct screen *s, const struct change *change)
{
    const struct finding *f = change->now ? change->now : change->was;
    char *lead = xasprintf("%s %s[%s]: ", change_names[change->kind], severity_names[f->severity],
                           causes[f->cause].name);
    fputc('\n', s->out);
    screen_paragraph(s, is_setback(change) ? severity_ink(f->severity) : INK_FRAME, lead, INK_BOLD,
                     "%s", f->words.message);
    free(lead);
    print_place(s, change, f);
    screen_paragraph(s, INK_FRAME, "   = ", INK_PLAIN, "%s", f->words.evidence);
    if (change->was && change->now)
        screen_paragraph(s, INK_FRAME, "   = ", INK_PLAIN, "before (%s): %s",
                         severity_names[change->was->severity], change->was->words.evidence);
    if (is_setback(change))
        screen_paragraph(s, INK_FRAME, "   = ", INK_PLAIN, "fix: %s", f->words.fix);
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
    for (uint32_t i = 0; i < c->before->notices.count; i++)
        screen_paragraph(&s, INK_NOTE, "notice on the old run: ", INK_PLAIN, "%s",
                         c->before->notices.at[i]);
    for (uint32_t i = 0; i < c->after->notices.count; i++)
        screen_paragraph(&s, INK_NOTE, "notice: ", INK_PLAIN, "%s", c->after->notices.at[i]);
}

static void write_side(json *j, const char *key, const struct finding *f)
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

static void write_run(json *j, const char *key, const struct analysis *a)
{
    json_object(j, key);
    json_integer(j, "wall_ns", a->wall_ns);
    json_integer(j, "host_wait_ns", a->host_wait_ns);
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
    for (uint32_t i = 0; i < c->changes.count; i++) {
        const struct change *change = &c->changes.at[i];
        json_object(j, NULL);
        json_text(j, "change", change_names[change->kind]);
        json_text(j, "cause", causes[(change->now ? change->now : change->was)->cause].name);
        write_side(j, "old", change->was);
        write_side(j, "new", change->now);
        json_object_end(j);
    }
    json_array_end(j);
    json_object_end(j);
    json_close(j);
}

void comparison_sarif(const struct comparison *c, FILE *out)
{
    struct analysis setbacks = {.path = c->after->path}; /* it borrows */
    for (uint32_t i = 0; i < c->changes.count; i++)
        if (is_setback(&c->changes.at[i]))
            VEC_PUSH(&setbacks.findings, *c->changes.at[i].now);
    report_sarif(&setbacks, out);
    free(setbacks.findings.at);
}
