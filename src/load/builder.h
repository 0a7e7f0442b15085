/* Builds a trace from another profiler's records. Nsight Systems and PyTorch both pass on what
 * CUPTI gave them, so their files have the same ids and the same gaps.
 *
 * An importer adds all events, calls builder_link(), sets the kinds of the streams, and takes the
 * result with builder_finish(). */
#ifndef WHYWAIT_LOAD_BUILDER_H
#define WHYWAIT_LOAD_BUILDER_H

#include "load/gaps.h"
#include "load/spans.h"
#include "trace/trace.h"

/* CUPTI gives this id to the legacy default stream of a process's first context. */
enum { FIRST_LEGACY_STREAM = 7 };

/* Where something happened. An unknown context is 0, and an unknown stream NONE. */
struct cupti_ids {
    uint32_t device, context, stream;
};

/* A call's arguments. CUPTI keeps them in a record apart from the call's own. */
struct call_arguments {
    struct operands operands;
    uint32_t correlation;
    struct cupti_ids ids;
};

struct builder {
    struct trace *trace;
    VEC(struct call_arguments) arguments;
    struct spans spans;
    struct map contexts, streams; /* from CUPTI's ids to the trace's indices */

    void (*after_link)(struct trace *t); /* what the importer does with sorted calls, or NULL */
};

void builder_open(struct builder *b, const char *path);
/* Also closes the trace, unless builder_finish() has given it away. */
void builder_close(struct builder *b);

uint16_t builder_context(struct builder *b, struct cupti_ids ids);
/* Leaves out work whose times CUPTI did not learn. */
void builder_add_op(struct builder *b, struct op op, struct cupti_ids ids);
/* No call need show that the program has some: it may be a __managed__ variable, or older than the
 * capture. Any wait may then be for the host's use of it. */
void builder_note_managed_memory(struct builder *b);
/* The kind of an overhead record, from a name such as "Command Buffer Full". */
enum mark_kind mark_kind_named(const char *name);
/* Of a copy's two sides, the one that decides whether the call waits. That is the host's side or,
 * where both or neither are on the host, one that is pageable or managed. Managed memory on either
 * side is noted. */
enum memory builder_copy_memory(struct builder *b, enum direction direction, enum memory from,
                                enum memory to);
/* For op.peer, of a copy that ran on device `own`. An unknown device is negative. */
uint8_t peer_of_copy(uint32_t own, int64_t from, int64_t to);
/* A rank from a file, which may hold any number. What is negative becomes -1. */
int32_t clamp_rank(int64_t rank);

/* Sorts the calls, gives them their arguments and stacks, and makes the samples. This uses up the
 * arguments and spans, and may add streams. */
void builder_link(struct builder *b);
/* Closes the builder, and returns its trace, finished and with notices of what it lacks. */
struct trace *builder_finish(struct builder *b, const struct capture_options *options);
/* The part of that which a slice needs too. */
void finish_imported(struct trace *t);

#endif
