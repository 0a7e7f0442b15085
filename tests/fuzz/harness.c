/* Holds each trace that a reader accepts to the promises on which the analysis relies. */
#undef NDEBUG
#include "harness.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

int file_of(const uint8_t *data, size_t bytes)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    ssize_t put = pwrite(fd, data, bytes, 0);
    assert(put == (ssize_t)bytes);
    return fd;
}

static void check_call(const struct trace *t, uint32_t index)
{
    const struct call *call = &t->calls.at[index];
    assert(0 <= call->start_ns && call->start_ns <= call->end_ns && call->end_ns <= t->end_ns);
    assert(!index || call[-1].start_ns <= call->start_ns);
    assert(call->name < t->call_names.count && call->thread < t->threads.count);
    assert(call->context < t->contexts.count && call->stack < t->frames.count);
    assert(call->stream == NONE || call->stream < t->streams.count);
    for (uint32_t i = 0; i < call_ops(t, index); i++) {
        const struct op *op = &t->ops.at[call->first_op + i];
        assert(op->call == index && op->stream < t->streams.count);
        assert(0 <= op->start_ns && op->start_ns <= op->end_ns && op->end_ns <= t->end_ns);
        assert(op->kind != OP_KERNEL || op->kernel < t->kernels.count);
    }
}

bool check_trace(struct trace *t, void *closure, struct error *err)
{
    (void)closure, (void)err;
    for (uint32_t i = 0; i < t->calls.count; i++)
        check_call(t, i);
    for (uint32_t i = 1; i < t->frames.count; i++)
        assert(t->frames.at[i].outer < i);
    for (uint32_t i = 0; i < t->marks.count; i++)
        assert(t->marks.at[i].thread < t->threads.count);
    for (uint32_t i = 0; i < t->ranges.count; i++)
        assert(t->ranges.at[i].thread < t->threads.count);
    trace_close(t);
    return true;
}
