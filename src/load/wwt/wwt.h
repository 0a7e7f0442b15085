/* Loads whywait's own format, .wwt, in these steps:
 *
 *     read.c, records.c   the file becomes a recording, still with addresses, handles and ids
 *     symbolize.c         a fresh recording gets functions and lines from this machine's binaries
 *     append.c            those are saved in the file, which is then "sealed"
 *     convert.c           the recording becomes a trace
 *
 * Of a long file, survey.c reads only what the two steps in the middle need. slices.c then takes
 * one stretch of its time after another through the first step and the last.
 */
#ifndef WHYWAIT_LOAD_WWT_WWT_H
#define WHYWAIT_LOAD_WWT_WWT_H

#include "load/wwt/slices.h"

/* How a program that whywait ran has ended, for its recordings. */
struct run_end {
    int64_t pid, at_ns;
    int status, signal;
    bool timed_out, was_interrupted;
};

/* Borrows the slices for the length of the call. */
typedef void slices_sink(struct slices *all, void *closure);

/* `end`, `sink` and `closure` are as for load_file(). */
struct load_request {
    const struct run_end *end;
    trace_sink *sink;
    slices_sink *slices_sink; /* takes a long recording in place of `sink`; or NULL */
    void *closure;
    uint32_t workers;   /* that may read a long recording */
    bool has_no_pieces; /* so there is no need to look for any */
};

/* Reads and closes `descriptor`, a regular file with the content of `path`, not gzipped. */
bool wwt_load(const char *path, int descriptor, const struct load_request *request,
              struct error *err);

/* On this host. Its files are not to be written to. */
bool process_is_running(int64_t pid);

#endif
