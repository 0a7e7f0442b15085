/* Reads Nsight Systems' SQLite export, one process at a time.
 *
 *   vfs.c, database.c  read SQLite that may be cut off, or of any version of the schema
 *   reader.c           chooses the rows of one process, and looks up their strings and threads
 *   host_events.c      calls and their stacks, the profiler's overhead, NVTX ranges
 *   gpu_events.c       kernels, copies, memsets, and the arguments of calls
 *   environment.c      the tool, the command, its variables and its rank
 *   devices.c          GPUs and the kinds of streams
 *   nsys.c             finds the processes, and drives those
 *   export.c           has nsys turn a .nsys-rep into an export */
#ifndef WHYWAIT_LOAD_NSYS_NSYS_H
#define WHYWAIT_LOAD_NSYS_NSYS_H

#include "load/request.h"

/* Hands on a trace for each process that called CUDA. Borrows `fd`; `path` is for messages. */
bool nsys_read(int fd, const char *path, const struct load_request *request, struct error *err);

#endif
