/* Text for a terminal: wrapped to its width, and coloured if it wants that. Control characters are
 * replaced, so that a name from a trace cannot move the cursor or change colours. */
#ifndef WHYWAIT_REPORT_SCREEN_H
#define WHYWAIT_REPORT_SCREEN_H

#include <stdbool.h>
#include <stdio.h>

#include "diagnose/analysis.h"

struct screen {
    FILE *out;
    size_t width; /* in columns; SIZE_MAX if lines need no wrapping */
    bool has_colour;
};

/* What a piece of text is, which decides its colour. INK_FRAME is for arrows and margins. */
enum ink { INK_PLAIN, INK_BOLD, INK_FRAME, INK_NOTE, INK_WARNING, INK_ERROR };

enum ink severity_ink(enum severity severity);

/* Honours COLUMNS, NO_COLOR and TERM=dumb. */
struct screen screen_of(FILE *out);

/* Prints text as it is, without wrapping and without a newline. */
void screen_put(const struct screen *s, enum ink ink, const char *text);

/* Prints `lead`, then the wrapped text and a newline. If `lead` starts with a blank, further lines
 * are indented to its width; otherwise they start at the left edge. */
void screen_paragraph(const struct screen *s, enum ink lead_ink, const char *lead, enum ink ink,
                      const char *format, ...) __attribute__((format(printf, 5, 6)));

/* Prints `lead` and the text on one line, which ends in "…" if it is too long. */
void screen_clipped(const struct screen *s, enum ink lead_ink, const char *lead, const char *text);

#endif
