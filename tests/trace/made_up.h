/* Small traces, written out call by call, for the tests of trace/ and model/. */
#ifndef WHYWAIT_TESTS_TRACE_MADE_UP_H
#define WHYWAIT_TESTS_TRACE_MADE_UP_H

#include "trace/trace.h"

enum { MADE_UP_STREAMS = 4 };

/* What is left out is 0: thread 0, stream 0, and no work on the GPU. */
struct made_up_call {
    const char *name;
    int64_t start_ns, end_ns;
    int64_t op_start_ns, op_end_ns; /* of its work */
    uint32_t thread, stream, stack;
    uint64_t bytes;
    uint16_t result, flags;
    enum direction direction; /* makes the work a copy, instead of a kernel */
    enum memory memory;
};

/* A trace that starts at 0, with one context and some non-blocking streams. */
static inline struct trace *made_up_trace(void)
{
    struct trace *t = trace_new("made up");

    t->start_ns = 0;
    t->evidence = SHOWS_ARGUMENTS | SHOWS_START;

    for (uint32_t i = 0; i < MADE_UP_STREAMS; i++) {
        uint32_t stream = trace_stream(t, trace_context(t, 0, 0), i);

        t->streams.at[stream].kind = STREAM_NON_BLOCKING;
    }
    return t;
}

/* A kernel whose launch is not in the trace. */
static inline void add_lone_kernel(struct trace *t, int64_t start_ns, int64_t end_ns)
{
    VEC_PUSH(&t->ops, (struct op){.start_ns = start_ns, .end_ns = end_ns, .kernel = NONE});
}

static inline void add_made_up_call(struct trace *t, struct made_up_call given)
{
    struct call call = new_call();

    call.start_ns = given.start_ns;
    call.end_ns = given.end_ns;
    call.correlation = t->calls.count + 1;
    call.name = trace_call_name(t, given.name);
    call.thread = trace_thread(t, given.thread);
    call.stream = given.stream;
    call.stack = given.stack;
    call.result = given.result;
    call.flags = given.flags;
    call.direction = given.direction;
    call.memory = given.memory;
    trace_set_operands(t, &call, (struct operands){.bytes = given.bytes});
    VEC_PUSH(&t->calls, call);

    struct op op = {
        .start_ns = given.op_start_ns,
        .end_ns = given.op_end_ns,
        .call = call.correlation,
        .stream = given.stream,
        .kernel = NONE,
        .kind = given.direction ? OP_COPY : OP_KERNEL,
    };
    if (op.end_ns)
        VEC_PUSH(&t->ops, op);
}

/* ADD_CALL(t, "cudaFree", 0, 5 * MS, .thread = 1) */
#define ADD_CALL(t, call_name, from_ns, ...)   \
    add_made_up_call(t, (struct made_up_call){ \
                            .name = (call_name), .start_ns = (from_ns), .end_ns = __VA_ARGS__})

/* A launch that takes 1 us, and the times of its kernel: ADD_LAUNCH(t, 0, 5 * US, MS, .stream = 1)
 */
#define ADD_LAUNCH(t, at_ns, kernel_start_ns, ...)                                         \
    ADD_CALL(t, "cudaLaunchKernel", at_ns, (at_ns) + US, .op_start_ns = (kernel_start_ns), \
             .op_end_ns = __VA_ARGS__)

#endif
