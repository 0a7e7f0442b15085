/* Files that the user asked for, where the path "-" means standard output. */
#ifndef WHYWAIT_BASE_OUTPUT_H
#define WHYWAIT_BASE_OUTPUT_H

#include <stdio.h>

#include "base/error.h"

/* `path` may be NULL. */
bool is_stdout(const char *path);

/* Single writes need no check: output_close() reports any that failed since output_open(). */
FILE *output_open(const char *path, struct error *err);
bool output_close(FILE *out, const char *path, struct error *err);

/* Prints a line and a line break. Control characters are replaced, as by as_printable(), so the
 * arguments may come from a trace or a binary. */
void print_line(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
