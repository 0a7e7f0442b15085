/* Wrapping and colour. */
#include "report/screen.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

enum { NARROWEST = 20, WIDEST = 120 };

struct screen screen_of(FILE *out)
{
    const char *columns = getenv("COLUMNS"), *no_colour = getenv("NO_COLOR"),
               *term = getenv("TERM");
    struct winsize window = {0};
    bool is_terminal = isatty(fileno(out));
    long width = columns ? strtol(columns, NULL, 10) : 0;
    if (width <= 0 && is_terminal && ioctl(fileno(out), TIOCGWINSZ, &window) == 0)
        width = window.ws_col < WIDEST ? window.ws_col : WIDEST;
    return (struct screen){out,
                           width <= 0          ? SIZE_MAX
                           : width < NARROWEST ? NARROWEST
                                               : (size_t)width,
                           is_terminal && !(no_colour && *no_colour) &&
                               !(term && strcmp(term, "dumb") == 0)};
}

static void put_bytes(const struct screen *s, enum ink ink, const char *text, size_t bytes)
{
    static const char *const codes[] = {[INK_BOLD] = "1",
                                        [INK_FRAME] = "34",
                                        [INK_NOTE] = "1;36",
                                        [INK_WARNING] = "1;33",
                                        [INK_ERROR] = "1;31"};
    bool is_inked = s->has_colour && ink != INK_PLAIN;
    if (is_inked)
        fprintf(s->out, "\033[%sm", codes[ink]);
    fwrite(text, 1, bytes, s->out);
    if (is_inked)
        fputs("\033[0m", s->out);
}

void screen_put(const struct screen *s, enum ink ink, const char *text)
{
    char *printable = as_printable(text);
    put_bytes(s, ink, printable, strlen(printable));
    free(printable);
}

static size_t bytes_in_columns(const char *text, size_t columns)
{
    size_t bytes = 0;
    for (; text[bytes] && columns; columns--)
        while ((text[++bytes] & 0xc0) == 0x80)
            continue;
    return bytes;
}

/* Up to the last space that fits, or as much as fits of a longer word. */
static size_t next_line_bytes(const char *text, size_t columns)
{
    size_t most = bytes_in_columns(text, columns), bytes = most;
    while (bytes && text[bytes] && text[bytes] != ' ')
        bytes--;
    return bytes ? bytes : most;
}

void screen_paragraph(const struct screen *s, enum ink lead_ink, const char *lead, enum ink ink,
                      const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *raw = xvasprintf(format, args);
    va_end(args);

    char *text = as_printable(raw);
    size_t used = text_width(lead, strlen(lead)), indent = *lead == ' ' ? used : 0;
    screen_put(s, lead_ink, lead);
    for (const char *at = text; *at; used = indent) {
        size_t bytes = used < s->width ? next_line_bytes(at, s->width - used) : 0;
        put_bytes(s, ink, at, bytes);
        at += bytes + strspn(at + bytes, " ");
        if (*at)
            fprintf(s->out, "\n%*s", (int)indent, "");
    }
    fputc('\n', s->out);
    free(text);
    free(raw);
}

void screen_clipped(const struct screen *s, enum ink lead_ink, const char *lead, const char *text)
{
    char *printable = as_printable(text);
    size_t room = s->width - text_width(lead, strlen(lead));
    bool fits = !printable[bytes_in_columns(printable, room)];
    screen_put(s, lead_ink, lead);
    put_bytes(s, INK_PLAIN, printable, bytes_in_columns(printable, fits ? room : room - 1));
    fputs(fits ? "\n" : "…\n", s->out);
    free(printable);
}
