/* From paths to traces, and from many traces to one analysis. */
#ifndef WHYWAIT_CLI_INPUTS_H
#define WHYWAIT_CLI_INPUTS_H

#include "cli/options.h"
#include "diagnose/diagnose.h"

/* How a program that whywait ran has ended, for its recordings. */
struct run_end {
    int64_t pid, at_ns;
    int status, signal;
    bool timed_out, was_interrupted;
};

/* Adds a file, or the traces in a folder. The paths are allocated. */
bool inputs_expand(const char *path, texts *files, struct error *err);
/* The names in a folder that start and end so, sorted, each with the folder before it. */
texts files_in(const char *folder, const char *prefix, const char *suffix);

/* Reads a trace of any format. With `end`, a fresh recording gets its symbols saved. With no
 * `sink`, that is all. */
bool inputs_read(const char *path, const struct run_end *end, trace_sink *sink, void *closure,
                 struct error *err);

/* Reads the files side by side and merges their processes. A file that cannot be read becomes a
 * notice if another can. */
struct analysis *inputs_analyse(const texts *files, const struct diagnose_options *options,
                                const struct run_end *end, struct error *err);

/* Takes the diagnosis of each process of the files, in turn. */
typedef bool diagnosis_sink(const struct diagnosis *d, void *closure, struct error *err);
bool inputs_diagnose_each(const texts *files, const struct diagnose_options *options,
                          diagnosis_sink *sink, void *closure, struct error *err);

#endif
