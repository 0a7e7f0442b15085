/* A comparison as a page: one file, with no script and no link to anything outside. */
#include "report/timeline/html.h"

#include <math.h>
#include <stdlib.h>

#include "report/diff/writers.h"

static const char page_head[] =
    "<!doctype html>\n"
    "<html lang=\"en\">\n"
    "<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\"\n"
    "      content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
    "<link rel=\"icon\" href=\"data:,\">\n"
    "<title>whywait diff</title>\n";

/* On top of the style that all pages share. A change's bar starts in the middle of its cell. */
static const char own_style[] =
    "main { display: grid; gap: 14px; max-width: 1100px; margin: 0 auto; padding: 20px; }\n"
    "main p, li, h2 { overflow-wrap: anywhere; }\n"
    "h2 { font-size: 20px; }\n"
    ".caution { border-left: 4px solid var(--warning); }\n"
    "table.figures { table-layout: fixed; }\n"
    "table.figures .number { width: 76px; }\n"
    ".source { display: block; color: var(--faint); }\n"
    ".axis { width: 22%; background: linear-gradient(var(--line), var(--line)) 50% / 1px 100% "
    "no-repeat; }\n"
    ".slower { --cause: var(--error); margin-left: 50%; }\n"
    ".faster { --cause: var(--gain); margin-left: calc(50% - var(--share)); }\n"
    "article { margin-top: 12px; padding-top: 12px; border-top: 1px solid var(--line); }\n"
    "ul { padding-left: 18px; }\n";

/* Only ever between tags, never in an attribute. */
static void put_text(FILE *out, const char *raw)
{
    char *text = as_printable(raw);

    for (const char *at = text; *at; at++) {
        if (*at == '&' || *at == '<' || *at == '>')
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
    }
    free(text);
}

/* `before` and `after` are markup. Nothing is written if `text` is NULL. */
static void put_between(FILE *out, const char *before, const char *text, const char *after)
{
    if (!text)
        return;

    fputs(before, out);
    put_text(out, text);
    fputs(after, out);
}

static void put_tile(FILE *out, const char *name, const char *colour, struct quantity figure,
                     const char *remark)
{
    fprintf(out,
            "<div class=\"tile\"><span>%s</span><b class=\"%s\">%s</b><small>%s</small></div>\n",
            name, colour, figure.text, remark);
}

static void put_tiles(FILE *out, const struct comparison *c)
{
    const struct time_change *time = &c->time;
    const char *unit = time->unit == UNIT_STEP ? "a step" : "in all";
    const char *colour = time->change_ns > 0 ? "error" : "gain";
    char *percent = xasprintf("%+.1f%%", time->percent);

    fputs("<div class=\"tiles\">\n", out);
    put_tile(out, "Before", "", duration(llround(time->ns[OLD])), unit);
    put_tile(out, "Now", "", duration(llround(time->ns[NEW])), unit);
    put_tile(out, "Change", time->is_clear ? colour : "", signed_duration(time->change_ns),
             percent);
    if (time->has_noise)
        put_tile(out, "Noise", "faint", duration(llround(time->noise_ns)), "either way");
    if (c->promise.fixed.count)
        put_tile(out, "Promised", "", signed_duration(-c->promise.ns), "by the old report");
    fputs("</div>\n", out);
    free(percent);
}

/* A change of `full_ns` fills half the cell. */
static void put_row(FILE *out, const struct table_row *row, double full_ns)
{
    fputs("<tr><td>", out);
    put_between(out, row->is_code ? "<code>" : "", row->label, row->is_code ? "</code>" : "");
    put_between(out, " <span class=\"faint\">", row->remark, "</span>");
    put_between(out, "<code class=\"source\">", row->source, "</code>");

    fprintf(out, "<td class=\"number\">%s<td class=\"number\">%s<td class=\"number\"><b>%s</b>",
            row->old.text, row->new.text, row->change.text);
    fputs("<td class=\"axis\">", out);
    if (llround(row->change_ns))
        fprintf(out, "<i class=\"bar %s\" style=\"--share: %.1f%%\"></i>",
                row->change_ns > 0 ? "slower" : "faster", 50 * fabs(row->change_ns) / full_ns);
    fputc('\n', out);
}

static void put_table(FILE *out, const struct change_table *table, double full_ns)
{
    if (!table->rows.count)
        return;

    fprintf(out,
            "<section class=\"card\" id=\"%s\"><h3>By %s</h3>\n<table class=\"figures\"><thead><tr>"
            "<th><th class=\"number\">before<th class=\"number\">now<th class=\"number\">change"
            "<th class=\"axis\">\n<tbody>\n",
            table->heading, table->heading);
    for (uint32_t i = 0; i < table->rows.count; i++)
        put_row(out, &table->rows.at[i], full_ns);
    fputs("</table></section>\n", out);
}

/* All tables have one scale, so that a line's bar can be held against a kernel's. */
static void put_tables(FILE *out, const struct change_table tables[SPLIT_COUNT])
{
    double full_ns = 1;

    for (enum split split = 0; split < SPLIT_COUNT; split++)
        for (uint32_t i = 0; i < tables[split].rows.count; i++)
            full_ns = fmax(full_ns, fabs(tables[split].rows.at[i].change_ns));

    for (enum split split = 0; split < SPLIT_COUNT; split++)
        put_table(out, &tables[split], full_ns);
}

static void put_change(FILE *out, const struct change_words *words)
{
    const struct change *change = words->change;
    const char *colour = change->kind == CHANGE_SAME ? "faint" : "gain";

    if (is_regression(change))
        colour = severity_names[change->now->severity];

    fprintf(out, "<article><p><b class=\"%s\">%s</b>", colour, words->title);
    put_between(out, ": ", words->message, "</p>\n");
    put_between(out, "<p><code>", words->place, "</code>");
    put_between(out, "<code class=\"source\">", words->source, "</code>");

    fputs("</p>\n<ul>", out);
    for (uint32_t i = 0; i < words->remarks.count; i++)
        put_between(out, "<li>", words->remarks.at[i], "\n");
    fputs("</ul></article>\n", out);
}

static void put_answer(FILE *out, const struct story *story)
{
    const struct comparison *c = story->comparison;

    put_between(out, "<h2>", story->headline, "</h2>\n");
    for (uint32_t i = 0; i < c->warnings.count; i++)
        put_between(out,
                    "<p class=\"card caution\"><b class=\"warning\">Warning:</b> " NOT_COMPARABLE,
                    c->warnings.at[i], "</p>\n");

    if (c->time.unit != UNIT_NONE)
        put_tiles(out, c);
    put_between(out, "<p id=\"gain\">", story->gain, "</p>\n");
    put_between(out, "<p class=\"faint\">", story->noise, "</p>\n");
}

void story_html(const struct story *story, FILE *out)
{
    fprintf(out, "%s<style>\n%s%s</style>\n<body>\n", page_head, (const char *)page_style,
            own_style);
    fputs("<header><h1>whywait diff</h1></header>\n<main>\n", out);

    put_answer(out, story);
    put_tables(out, story->tables);

    put_between(out, "<section class=\"card\" id=\"findings\"><p>", story->findings, "</p>\n");
    for (uint32_t i = 0; i < story->changes.count; i++)
        put_change(out, &story->changes.at[i]);
    fputs("</section>\n", out);

    for (uint32_t i = 0; i < story->notices.count; i++)
        put_between(out, "<p class=\"faint\">Notice: ", story->notices.at[i], "</p>\n");
    fputs("</main>\n", out);
}
