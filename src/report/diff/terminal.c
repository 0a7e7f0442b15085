/* A comparison on the terminal. The figures of a table come first, since names may be long. */
#include <stdlib.h>
#include <string.h>

#include "report/diff/writers.h"
#include "report/screen.h"

/* On a screen with less room than this for names, they get a line of their own. */
enum { FIGURE_COLUMNS = 9, MIN_NAME_COLUMNS = 20 };

/* Pads by columns, since a duration may hold a µ. */
static void append_figure(char **line, const char *figure)
{
    int64_t padding = FIGURE_COLUMNS - (int64_t)text_width(figure, strlen(figure));

    append(line, "%*s%s", (int)max64(1, padding), "", figure);
}

/* `figures` are the old, the new and the change. `source` may be NULL. */
static void print_row(const struct screen *s, enum ink ink, const char *const figures[3],
                      const char *text, const char *source)
{
    char *lead = NULL;

    for (int i = 0; i < 3; i++)
        append_figure(&lead, figures[i]);
    append(&lead, "  ");

    if (text_width(lead, strlen(lead)) + MIN_NAME_COLUMNS > s->width) {
        screen_clipped(s, ink, "", lead);
        set_text(&lead, "    ");
    }
    screen_paragraph(s, ink, lead, ink, "%s", text);

    if (source) {
        set_text(&lead, "%*s| ", (int)text_width(lead, strlen(lead)), "");
        screen_clipped(s, INK_FRAME, lead, source);
    }
    free(lead);
}

static void print_table(const struct screen *s, const struct change_table *table)
{
    if (!table->rows.count)
        return;

    char *heading = xasprintf("by %s", table->heading);

    fputc('\n', s->out);
    print_row(s, INK_BOLD, LIST("before", "now", "change"), heading, NULL);
    free(heading);

    for (uint32_t i = 0; i < table->rows.count; i++) {
        const struct table_row *row = &table->rows.at[i];
        char *text = xstrdup(row->label);

        if (row->remark)
            append(&text, " (%s)", row->remark);
        print_row(s, INK_PLAIN, LIST(row->old.text, row->new.text, row->change.text), text,
                  row->source);
        free(text);
    }
}

static void print_change(const struct screen *s, const struct change_words *words)
{
    char *lead = xasprintf("%s: ", words->title);

    /* A warning that is gone should not look like one. */
    enum ink ink = INK_FRAME;
    if (is_regression(words->change))
        ink = severity_ink(words->change->now->severity);

    fputc('\n', s->out);
    screen_paragraph(s, ink, lead, INK_BOLD, "%s", words->message);
    free(lead);

    screen_paragraph(s, INK_FRAME, "  --> ", INK_PLAIN, "%s", words->place);
    if (words->source)
        screen_clipped(s, INK_FRAME, "      | ", words->source);
    for (uint32_t i = 0; i < words->remarks.count; i++)
        screen_paragraph(s, INK_FRAME, "   = ", INK_PLAIN, "%s", words->remarks.at[i]);
}

void story_terminal(const struct story *story, FILE *out)
{
    const texts *warnings = &story->comparison->warnings;
    struct screen s = screen_of(out);

    screen_paragraph(&s, INK_BOLD, "whywait: ", INK_BOLD, "%s", story->headline);
    if (story->noise)
        screen_paragraph(&s, INK_PLAIN, "", INK_PLAIN, "%s", story->noise);
    if (story->gain)
        screen_paragraph(&s, INK_PLAIN, "", INK_PLAIN, "%s", story->gain);
    for (uint32_t i = 0; i < warnings->count; i++)
        screen_paragraph(&s, INK_WARNING, "warning: ", INK_PLAIN, NOT_COMPARABLE "%s",
                         warnings->at[i]);

    for (enum split split = 0; split < SPLIT_COUNT; split++)
        print_table(&s, &story->tables[split]);

    fputc('\n', out);
    screen_paragraph(&s, INK_PLAIN, "", INK_PLAIN, "%s", story->findings);
    for (uint32_t i = 0; i < story->changes.count; i++)
        print_change(&s, &story->changes.at[i]);

    if (story->notices.count)
        fputc('\n', out);
    for (uint32_t i = 0; i < story->notices.count; i++)
        screen_paragraph(&s, INK_NOTE, "notice: ", INK_PLAIN, "%s", story->notices.at[i]);
}
