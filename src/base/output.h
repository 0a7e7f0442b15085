/* Files that the user asked for, where the path "-" means standard output. */
#ifndef WHYWAIT_BASE_OUTPUT_H
#define WHYWAIT_BASE_OUTPUT_H

#include <stdio.h>

#include "base/error.h"

/* `path` may be NULL. */
bool is_stdout(const char *path);

/* Fills a file. Its single writes need no check. */
typedef void output_writer(const void *data, FILE *out);

/* Creates the file, has `write` fill it, and reports any write that failed. A `path` of NULL means
 * that the output was not asked for, and nothing is done. */
bool output_save(const char *path, output_writer *write, const void *data, struct error *err);

/* Prints a line and a line break. Control characters are replaced, as by as_printable(), so the
 * arguments may come from a trace or a binary. */
void print_line(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
