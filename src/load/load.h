/* From a path that the user gave to its files, and from a file of any format to its traces. */
#ifndef WHYWAIT_LOAD_LOAD_H
#define WHYWAIT_LOAD_LOAD_H

#include "base/path.h"
#include "trace/trace.h"

/* How a program that whywait ran has ended, for its recordings. */
struct run_end {
    int64_t pid, at_ns;
    int status, signal;
    bool timed_out, was_interrupted;
};

/* Adds a file, or the traces in a folder. The paths are allocated. */
bool load_expand(const char *path, texts *files, struct error *err);

/* Reads a trace of any format. With `end`, a fresh recording gets its symbols saved. With no
 * `sink`, that is all. */
bool load_file(const char *path, const struct run_end *end, trace_sink *sink, void *closure,
               struct error *err);

#endif
