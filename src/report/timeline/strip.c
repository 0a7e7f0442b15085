/* Draws a strip. The time of an excerpt is cut into cells of equal length, one to a column:
 *
 *     host ██░░░░░░░░ waits 20 ms ░░░░░░░░██████████████████░░
 *     GPU  ··█████████████████████████████··· idle 15 ms ···██
 *
 * Its words stand inside it, so it needs no legend. */
#include "report/timeline/strip.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum {
    LEAD_COLUMNS = 10,
    /* With the lead, they fit into 80 columns. A narrower screen shows every other cell. */
    CELLS = 60,
};

enum cell {
    CELL_WORKING,
    CELL_RESTING,
    CELL_MARKED, /* resting, in the wait or the gap that the strip is about */
};

struct row {
    const char *lead;
    const char *resting_glyph;
    const char *verb; /* before the length of the marked span */
    struct span marked;

    /* The host is known by when it rests, and the GPU by when it works. */
    const spans *spans;
    enum cell in_spans, outside_spans;
};

/* A cell is marked if its middle is. Otherwise it shows what fills at least half of it. */
static enum cell classify(const struct row *row, struct span cell)
{
    int64_t length_ns = cell.end_ns - cell.start_ns;
    int64_t middle_ns = cell.start_ns + length_ns / 2;
    if (middle_ns >= row->marked.start_ns && middle_ns < row->marked.end_ns)
        return CELL_MARKED;

    int64_t covered_ns = 0;
    for (uint32_t i = 0; i < row->spans->count; i++)
        covered_ns += overlap_ns(cell, row->spans->at[i]);

    if (2 * covered_ns >= length_ns)
        return row->in_spans;
    return row->outside_spans;
}

struct cells {
    enum cell at[CELLS];
    size_t count;
    size_t first_marked, marked;
};

static struct cells cut_into_cells(const struct row *row, struct span window, int stride)
{
    int64_t cell_ns = max64(1, (window.end_ns - window.start_ns) / CELLS);
    struct cells cells = {0};

    for (int i = 0; i < CELLS; i += stride) {
        int64_t start_ns = window.start_ns + i * cell_ns;
        struct span time = {.start_ns = start_ns, .end_ns = start_ns + cell_ns};
        enum cell cell = classify(row, time);

        if (cell == CELL_MARKED) {
            if (!cells.marked)
                cells.first_marked = cells.count;
            cells.marked++;
        }
        cells.at[cells.count++] = cell;
    }
    return cells;
}

static void put_cells(const struct screen *s, const struct row *row, const struct cells *cells,
                      size_t from, size_t to)
{
    for (size_t i = from; i < to; i++) {
        if (cells->at[i] == CELL_WORKING)
            screen_put(s, INK_PLAIN, "█");
        else if (cells->at[i] == CELL_RESTING)
            screen_put(s, INK_PLAIN, row->resting_glyph);
        else
            screen_put(s, INK_WARNING, row->resting_glyph);
    }
}

/* The caption stands in the middle of the marked cells, if that leaves one of them on either side.
 * If not, it follows the row, provided that the screen has room. */
static void print_row(const struct screen *s, const struct row *row, struct span window, int stride)
{
    struct cells cells = cut_into_cells(row, window, stride);
    struct quantity length = duration(row->marked.end_ns - row->marked.start_ns);
    char *caption = xasprintf(" %s %s", row->verb, length.text);
    size_t width = text_width(caption, strlen(caption)) + 1; /* with a blank after it */

    screen_put(s, INK_FRAME, row->lead);
    if (width + 2 <= cells.marked) {
        size_t column = cells.first_marked + (cells.marked - width) / 2;

        append(&caption, " ");
        put_cells(s, row, &cells, 0, column);
        screen_put(s, INK_WARNING, caption);
        put_cells(s, row, &cells, column + width, cells.count);
    } else {
        put_cells(s, row, &cells, 0, cells.count);
        if (cells.marked && LEAD_COLUMNS + cells.count + width <= s->width)
            screen_put(s, INK_WARNING, caption);
    }

    fputc('\n', s->out);
    free(caption);
}

void print_strip(const struct screen *s, const struct wait_excerpt *excerpt)
{
    bool is_empty = excerpt->wait.end_ns == excerpt->wait.start_ns;
    if (is_empty || s->width < LEAD_COLUMNS + CELLS / 2)
        return;

    const struct row host = {
        .lead = "     host ",
        .resting_glyph = "░",
        .verb = "waits",
        .marked = excerpt->wait,
        .spans = &excerpt->host_waits,
        .in_spans = CELL_RESTING,
        .outside_spans = CELL_WORKING,
    };
    const struct row gpu = {
        .lead = "     GPU  ",
        .resting_glyph = "·",
        .verb = "idle",
        .marked = excerpt->gap,
        .spans = &excerpt->gpu_work,
        .in_spans = CELL_WORKING,
        .outside_spans = CELL_RESTING,
    };
    int stride = s->width < LEAD_COLUMNS + CELLS ? 2 : 1;

    print_row(s, &host, excerpt->window, stride);
    print_row(s, &gpu, excerpt->window, stride);
}
