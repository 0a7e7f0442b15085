/* What a reader is to do with the traces of a file. */
#ifndef WHYWAIT_LOAD_REQUEST_H
#define WHYWAIT_LOAD_REQUEST_H

#include "load/slices.h"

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
    slices_sink *slices_sink; /* takes a long trace in place of `sink`; or NULL */
    void *closure;
    uint32_t workers;   /* that may read a long recording */
    bool has_no_pieces; /* so there is no need to look for any */
};

#endif
