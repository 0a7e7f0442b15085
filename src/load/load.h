/* The way into this folder: from a path that the user gave to its files, and from a file of any
 * format to its traces. */
#ifndef WHYWAIT_LOAD_LOAD_H
#define WHYWAIT_LOAD_LOAD_H

#include "base/path.h"
#include "load/wwt/wwt.h"
#include "trace/trace.h"

/* Adds the path of a file, or those of the traces in a folder, unless `files` has them already. */
bool load_expand(const char *path, texts *files, struct error *err);

/* Reads a file of any format, and hands each of its traces to `sink`.
 *
 * `end` is NULL unless whywait has just run the program. Then a fresh recording gets that outcome
 * and its symbols saved in the file. To do only that, pass NULL for `sink`. */
bool load_file(const char *path, const struct run_end *end, trace_sink *sink, void *closure,
               struct error *err);

/* The same, where a long recording may come in slices instead. */
bool load_as_requested(const char *path, const struct load_request *request, struct error *err);

#endif
