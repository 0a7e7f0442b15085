/* Lines for a terminal: wrapped to its width, coloured if it is one, and never steered by text. */
#ifndef WHYWAIT_REPORT_SCREEN_H
#define WHYWAIT_REPORT_SCREEN_H

#include <stdbool.h>
#include <stdio.h>

#include "diagnose/causes.h"

struct screen {
    FILE *out;
    size_t width; /* SIZE_MAX if lines need no wrapping */
    bool has_colour;
};

enum ink { INK_PLAIN, INK_BOLD, INK_FRAME, INK_NOTE, INK_WARNING, INK_ERROR };

static inline enum ink severity_ink(enum severity severity)
{
    return (const enum ink[SEVERITY_COUNT]){INK_NOTE, INK_WARNING, INK_ERROR}[severity];
}

struct screen screen_of(FILE *out);
void screen_put(const struct screen *s, enum ink ink, const char *text);
/* Prints `lead` in its ink, then the text, whose further lines hang under an indented lead. */
void screen_paragraph(const struct screen *s, enum ink lead_ink, const char *lead, enum ink ink,
                      const char *format, ...) __attribute__((format(printf, 5, 6)));
/* The same on one line, which is cut off if it is too long. */
void screen_clipped(const struct screen *s, enum ink lead_ink, const char *lead, const char *text);

#endif
