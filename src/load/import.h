/* Opens a trace of any format, told by its content, gzipped or not. Threads may call at once. */
#ifndef WHYWAIT_LOAD_IMPORT_H
#define WHYWAIT_LOAD_IMPORT_H

#include "trace/trace.h"

enum file_format {
    FORMAT_NONE,
    FORMAT_OWN,
    FORMAT_SQLITE,      /* Nsight Systems' export */
    FORMAT_NSYS_REPORT, /* .nsys-rep, which only nsys can read */
    FORMAT_JSON,        /* PyTorch's profiler */
};

/* What a regular file's first bytes suggest, for choosing among the files of a folder. */
enum file_format import_format(const char *path);

/* Hands `sink` a finished trace for each process that used CUDA, one at a time, and sets *own_fd
 * to -1. If the file is in whywait's own format it hands over nothing: *own_fd is then a regular
 * file with the unpacked content, at offset 0, which the caller reads and closes.
 * `path` may name a pipe. Errors begin with it, and may quote the file: print them as_printable. */
bool import_file(const char *path, trace_sink *sink, void *closure, int *own_fd, struct error *err);

#endif
