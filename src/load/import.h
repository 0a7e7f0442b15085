/* Opens a trace of any format, gzipped or not. Several threads may do so at once. */
#ifndef WHYWAIT_LOAD_IMPORT_H
#define WHYWAIT_LOAD_IMPORT_H

#include "load/request.h"

enum file_format {
    FORMAT_NONE,
    FORMAT_OWN,         /* whywait's recording */
    FORMAT_SQLITE,      /* Nsight Systems' export */
    FORMAT_NSYS_REPORT, /* .nsys-rep, which only nsys can read */
    FORMAT_JSON,        /* PyTorch's profiler */
};

/* What a regular file's first bytes suggest, for choosing among the files of a folder. */
enum file_format import_format(const char *path);

/* Hands on a finished trace for each process that used CUDA, one at a time, and sets *own_fd
 * to -1. `path` may name a pipe.
 *
 * A file in whywait's own format is only unpacked. *own_fd is then a regular file with its
 * content, at offset 0, which the caller reads and closes.
 *
 * An error begins with the path. It may quote the file, so print it through as_printable(). */
bool import_file(const char *path, const struct load_request *request, int *own_fd,
                 struct error *err);

#endif
