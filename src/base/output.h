/* A file that a verb writes, where "-" is standard output. */
#ifndef WHYWAIT_BASE_OUTPUT_H
#define WHYWAIT_BASE_OUTPUT_H

#include <stdio.h>

#include "base/error.h"

bool is_stdout(const char *path);
FILE *output_open(const char *path, struct error *err);
/* Reports any write that failed since output_open(). */
bool output_close(FILE *out, const char *path, struct error *err);

/* Prints a line in which others' text cannot steer the terminal. */
void print_line(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
