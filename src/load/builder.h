/* What both importers do alike. Nsight Systems and PyTorch pass on CUPTI's records, so their
 * files share its ids, and its gaps. */
#ifndef WHYWAIT_LOAD_BUILDER_H
#define WHYWAIT_LOAD_BUILDER_H

#include "base/input.h"
#include "trace/trace.h"

/* Where the traces of a file go. */
struct delivery {
    trace_sink *sink;
    void *closure;
};

/* CUPTI gives this id to the legacy default stream of a process's first context. */
enum { FIRST_LEGACY_STREAM = 7 };

/* CUPTI's ids. An unknown context is 0, an unknown stream NONE. */
struct place {
    uint32_t device, context, stream;
};

/* A call's arguments, which stand in a record apart from the call's own. */
struct arguments {
    uint64_t object, bytes;
    uint32_t correlation;
    struct place place;
};

/* The tool's options that capture what a trace can lack. The second is NULL if it was used. */
struct advice {
    const char *for_stacks, *for_arguments;
};

struct builder {
    struct trace *t;
    struct map contexts, streams;
    VEC(struct arguments) arguments;
};

void builder_close(struct builder *b);

uint16_t builder_context(struct builder *b, struct place place);
/* Leaves out work whose times CUPTI did not learn. */
void builder_add_op(struct builder *b, struct op op, struct place place);
enum mark_kind mark_kind_named(const char *overhead);

/* Once all is added: puts the calls in order and gives them their arguments. This may add streams,
 * so their kinds are set afterwards. */
void builder_link(struct builder *b);
/* Finishes the trace, notes what it lacks, and gives it away. */
bool builder_deliver(struct builder *b, const struct advice *advice, struct delivery to,
                     struct error *err);

#endif
