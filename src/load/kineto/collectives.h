/* PyTorch describes a collective in the "args" of its kernel, since version 2.2. One of gloo's has
 * no kernel, and is an annotation such as "gloo:all_reduce". */
#ifndef WHYWAIT_LOAD_KINETO_COLLECTIVES_H
#define WHYWAIT_LOAD_KINETO_COLLECTIVES_H

#include "base/json_scan.h"
#include "trace/trace.h"

/* What is absent is 0. */
struct collective_args {
    bool is_named;
    enum collective_kind kind;
    uint64_t group; /* from the process group's name and ranks */
    int64_t group_size, elements, element_bytes;
};

/* If `key` is one of a collective's, it reads the value and returns true. */
bool kineto_parse_collective(struct json_scanner *s, struct json_token key,
                             struct collective_args *args);

/* These ignore an event that is no collective. `c` has its times, its name and its thread. */
void kineto_add_collective_kernel(struct trace *t, struct collective c,
                                  const struct collective_args *args);
void kineto_add_collective_annotation(struct trace *t, struct collective c);

#endif
