/* Wraps and colours text for a terminal. All text passes through as_printable() first, so it is
 * valid UTF-8 here, and one character counts as one column. */
#include "report/screen.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

enum {
    /* The longest indented lead has 13 columns, and some text must fit beside it. */
    MIN_COLUMNS = 20,
    /* Longer lines are hard to read, so a wide window is not filled. COLUMNS may ask for more. */
    MAX_WINDOW_COLUMNS = 120,
};

enum ink severity_ink(enum severity severity)
{
    static const enum ink inks[SEVERITY_COUNT] = {
        [SEVERITY_NOTE] = INK_NOTE,
        [SEVERITY_WARNING] = INK_WARNING,
        [SEVERITY_ERROR] = INK_ERROR,
    };

    return inks[severity];
}

/* Returns 0 or less if neither COLUMNS nor a terminal's window gives a width. */
static int64_t wanted_columns(FILE *out)
{
    const char *variable = getenv("COLUMNS");
    int64_t columns = variable ? strtol(variable, NULL, 10) : 0;
    if (columns > 0)
        return columns;

    struct winsize window = {0};
    if (ioctl(fileno(out), TIOCGWINSZ, &window) != 0)
        return 0;
    return min64(window.ws_col, MAX_WINDOW_COLUMNS);
}

static bool wants_colour(FILE *out)
{
    const char *no_colour = getenv("NO_COLOR");
    if (no_colour && *no_colour)
        return false;

    const char *term = getenv("TERM");
    if (term && strcmp(term, "dumb") == 0)
        return false;

    return isatty(fileno(out));
}

struct screen screen_of(FILE *out)
{
    struct screen s = {.out = out, .width = SIZE_MAX, .has_colour = wants_colour(out)};

    int64_t columns = wanted_columns(out);
    if (columns > 0)
        s.width = (size_t)max64(columns, MIN_COLUMNS);
    return s;
}

static void put_bytes(const struct screen *s, enum ink ink, const char *text, size_t bytes)
{
    static const char *const ansi_codes[] = {
        [INK_BOLD] = "1",       [INK_FRAME] = "34",   [INK_NOTE] = "1;36",
        [INK_WARNING] = "1;33", [INK_ERROR] = "1;31",
    };
    bool is_coloured = s->has_colour && ink != INK_PLAIN;

    if (is_coloured)
        fprintf(s->out, "\033[%sm", ansi_codes[ink]);
    fwrite(text, 1, bytes, s->out);
    if (is_coloured)
        fputs("\033[0m", s->out);
}

void screen_put(const struct screen *s, enum ink ink, const char *text)
{
    char *printable = as_printable(text);

    put_bytes(s, ink, printable, strlen(printable));
    free(printable);
}

static bool is_utf8_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The length in bytes of the first `columns` characters, or of the whole text if it is shorter. */
static size_t bytes_in_columns(const char *text, size_t columns)
{
    size_t bytes = 0;

    for (size_t column = 0; column < columns && text[bytes]; column++) {
        bytes++;
        while (is_utf8_continuation(text[bytes]))
            bytes++;
    }
    return bytes;
}

/* A line ends at the last blank that fits. A word that is longer than the line is split. */
static size_t next_line_bytes(const char *text, size_t columns)
{
    size_t fitting = bytes_in_columns(text, columns);
    if (!text[fitting])
        return fitting;

    for (size_t bytes = fitting; bytes > 0; bytes--)
        if (text[bytes] == ' ')
            return bytes;
    return fitting;
}

/* Starts in `column`, and continues each further line at `indent`. */
static void put_wrapped(const struct screen *s, enum ink ink, const char *text, size_t column,
                        size_t indent)
{
    while (*text) {
        size_t bytes = 0;
        if (column < s->width)
            bytes = next_line_bytes(text, s->width - column);
        put_bytes(s, ink, text, bytes);

        text += bytes;
        text += strspn(text, " ");
        if (*text)
            fprintf(s->out, "\n%*s", (int)indent, "");
        column = indent;
    }
}

void screen_paragraph(const struct screen *s, enum ink lead_ink, const char *lead, enum ink ink,
                      const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *raw = xvasprintf(format, args);
    va_end(args);

    char *printable = as_printable(raw);
    size_t lead_columns = text_width(lead, strlen(lead));
    size_t indent = 0;
    if (*lead == ' ')
        indent = lead_columns;

    screen_put(s, lead_ink, lead);
    put_wrapped(s, ink, printable, lead_columns, indent);
    fputc('\n', s->out);

    free(printable);
    free(raw);
}

void screen_clipped(const struct screen *s, enum ink lead_ink, const char *lead, const char *text)
{
    char *printable = as_printable(text);
    size_t bytes = strlen(printable);
    size_t columns = s->width - text_width(lead, strlen(lead));

    screen_put(s, lead_ink, lead);
    if (text_width(printable, bytes) <= columns) {
        put_bytes(s, INK_PLAIN, printable, bytes);
    } else {
        put_bytes(s, INK_PLAIN, printable, bytes_in_columns(printable, columns - 1));
        fputs("…", s->out);
    }
    fputc('\n', s->out);

    free(printable);
}
