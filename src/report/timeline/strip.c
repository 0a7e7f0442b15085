/* The strip in the terminal. Its words stand inside it, so it needs no legend. */
#include "report/timeline/strip.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { LEAD_COLUMNS = 10 };

struct row {
    const char *lead, *rest, *word;
    const uint8_t *cells;
    int64_t ns;
};

static void print_row(const struct screen *s, const struct row *row, size_t stride)
{
    size_t columns = STRIP_CELLS / stride, first = 0, marked = 0;
    for (size_t i = columns; i-- > 0;) {
        first = row->cells[i * stride] == CELL_THIS ? i : first;
        marked += row->cells[i * stride] == CELL_THIS;
    }
    char *words = xasprintf(" %s %s ", row->word, duration(row->ns).text);
    size_t width = text_width(words, strlen(words));
    size_t words_at = width + 2 <= marked ? first + (marked - width) / 2 : SIZE_MAX;
    screen_put(s, INK_FRAME, row->lead);
    for (size_t i = 0; i < columns; i += i == words_at ? width : 1) {
        enum cell cell = row->cells[i * stride];
        screen_put(s, cell == CELL_THIS ? INK_WARNING : INK_PLAIN,
                   i == words_at        ? words
                   : cell == CELL_WORKS ? "█"
                                        : row->rest);
    }
    words[strlen(words) - 1] = '\0';
    if (words_at == SIZE_MAX && marked && LEAD_COLUMNS + columns + width <= s->width)
        screen_put(s, INK_WARNING, words);
    fputc('\n', s->out);
    free(words);
}

void print_strip(const struct screen *s, const struct strip *strip)
{
    size_t stride = s->width < LEAD_COLUMNS + STRIP_CELLS ? 2 : 1;
    if (!strip->wait_ns || s->width < LEAD_COLUMNS + STRIP_CELLS / stride)
        return;
    print_row(s, &(struct row){"     host ", "░", "waits", strip->host, strip->wait_ns}, stride);
    print_row(s, &(struct row){"     GPU  ", "·", "idle", strip->gpu, strip->gap_ns}, stride);
}
