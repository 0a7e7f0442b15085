/* Writes a whole output file. */
#ifndef WHYWAIT_BASE_SAVE_H
#define WHYWAIT_BASE_SAVE_H

#include "base/output.h"

typedef void output_writer(const void *data, FILE *out);

/* Creates the file, has `write` fill it, and reports any write that failed. A `path` of NULL means
 * that the output was not asked for, and nothing is done. */
bool output_save(const char *path, output_writer *write, const void *data, struct error *err);

#endif
