/* Loads whywait's own format, .wwt, in these steps:
 *
 *     read.c, records.c   the file becomes a recording, still with addresses, handles and ids
 *     symbolize.c         a fresh recording gets functions and lines from this machine's binaries
 *     append.c            those are saved in the file, which is then "sealed"
 *     convert.c           the recording becomes a trace
 */
#ifndef WHYWAIT_LOAD_WWT_WWT_H
#define WHYWAIT_LOAD_WWT_WWT_H

#include "trace/trace.h"

/* How a program that whywait ran has ended, for its recordings. */
struct run_end {
    int64_t pid, at_ns;
    int status, signal;
    bool timed_out, was_interrupted;
};

/* Reads and closes `descriptor`, a regular file with the content of `path`, not gzipped. `end` and
 * `sink` are as for load_file(). */
bool wwt_load(const char *path, int descriptor, const struct run_end *end, trace_sink *sink,
              void *closure, struct error *err);

#endif
