/* Where each driver call keeps the arguments that matter to ordering and waiting. */
#ifndef WHYWAIT_INJECT_RECORD_ARGUMENTS_H
#define WHYWAIT_INJECT_RECORD_ARGUMENTS_H

#include "inject/record/log.h"

struct arguments;

/* NULL if the call has none. `name` is CUPTI's, such as cuMemcpyHtoD_v2_ptds. */
const struct arguments *arguments_find(const char *name);

/* On entry. For a launch it also fills `shape`, and returns the kernel's handle. */
void *arguments_read(const struct arguments *where, const void *params, struct call_record *call,
                     struct shape_record *shape);

/* What the call is about, or 0. */
uint64_t arguments_handle(const struct arguments *where, const void *params);

/* After a call that succeeded: the stream or the memory that it made. */
void arguments_read_results(const struct arguments *where, const void *params,
                            struct call_record *call);

#endif
