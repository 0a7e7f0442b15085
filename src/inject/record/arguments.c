/* One row per driver call. The per-thread forms (_ptsz, _ptds) share their call's row. */
#include "inject/record/arguments.h"

#include <cupti.h>
#include <string.h>

/* Offsets are stored plus one, so that 0 means "has none". */
struct arguments {
    const char *name;
    uint8_t stream, object, source, bytes, flags;
    uint8_t new_stream, new_object; /* pointers to results */
    void *(*read_more)(const void *params, struct call_record *call, struct shape_record *shape);
};

/* cuLaunchCooperativeKernel's parameters begin the same way. */
static void *read_launch(const void *params, struct call_record *call, struct shape_record *shape)
{
    const cuLaunchCooperativeKernel_params *p = params;
    call->stream = (uintptr_t)p->hStream;
    *shape = (struct shape_record){.grid = {p->gridDimX, p->gridDimY, p->gridDimZ},
                                   .block = {p->blockDimX, p->blockDimY, p->blockDimZ},
                                   .shared_bytes = p->sharedMemBytes};
    return p->f;
}

static void *read_launch_ex(const void *params, struct call_record *call,
                            struct shape_record *shape)
{
    const cuLaunchKernelEx_params *p = params;
    const CUlaunchConfig *c = p->config;
    if (c) {
        call->stream = (uintptr_t)c->hStream;
        *shape = (struct shape_record){.grid = {c->gridDimX, c->gridDimY, c->gridDimZ},
                                       .block = {c->blockDimX, c->blockDimY, c->blockDimZ},
                                       .shared_bytes = c->sharedMemBytes};
    }
    return p->f;
}

#define AT(call, field) (offsetof(call##_params, field) + 1)
#define STREAM(call)                       \
    {                                      \
#call, .stream = AT(call, hStream) \
    }
#define VALUE(call)                       \
    {                                     \
#call, .stream = AT(call, stream) \
    }
#define OBJECT(call, field)              \
    {                                    \
#call, .object = AT(call, field) \
    }
#define IN_STREAM(call, field)                                        \
    {                                                                 \
#call, .stream = AT(call, hStream), .object = AT(call, field) \
    }
#define ALLOC(call, field) #call, .new_object = AT(call, field), .bytes = AT(call, bytesize)
#define COPY(call, to, from) \
#call, .object = AT(call, to), .source = AT(call, from), .bytes = AT(call, ByteCount)
#define ASYNC_COPY(call, to, from)                        \
    {                                                     \
        COPY(call, to, from), .stream = AT(call, hStream) \
    }
#define NEW_STREAM(call, field)                                           \
    {                                                                     \
#call, .new_stream = AT(call, phStream), .flags = AT(call, field) \
    }

/* clang-format off */
static const struct arguments rows[] = {
    {"cuLaunchKernel", .read_more = read_launch},
    {"cuLaunchCooperativeKernel", .read_more = read_launch},
    {"cuLaunchKernelEx", .read_more = read_launch_ex},
    STREAM(cuGraphLaunch), STREAM(cuLaunchHostFunc), STREAM(cuStreamAddCallback),

    {COPY(cuMemcpy, dst, src)},
    {COPY(cuMemcpyHtoD_v2, dstDevice, srcHost)},
    {COPY(cuMemcpyDtoH_v2, dstHost, srcDevice)},
    {COPY(cuMemcpyDtoD_v2, dstDevice, srcDevice)},
    ASYNC_COPY(cuMemcpyAsync, dst, src),
    ASYNC_COPY(cuMemcpyHtoDAsync_v2, dstDevice, srcHost),
    ASYNC_COPY(cuMemcpyDtoHAsync_v2, dstHost, srcDevice),
    ASYNC_COPY(cuMemcpyDtoDAsync_v2, dstDevice, srcDevice),
    ASYNC_COPY(cuMemcpyPeerAsync, dstDevice, srcDevice),
    ASYNC_COPY(cuMemcpyHtoAAsync_v2, dstArray, srcHost),
    ASYNC_COPY(cuMemcpyAtoHAsync_v2, dstHost, srcArray),
    STREAM(cuMemcpy2DAsync_v2), STREAM(cuMemcpy3DAsync_v2), STREAM(cuMemcpy3DPeerAsync),
#if CUDA_VERSION >= 13000
    STREAM(cuMemcpyBatchAsync_v2), STREAM(cuMemcpy3DBatchAsync_v2),
#endif
    OBJECT(cuMemsetD8_v2, dstDevice), OBJECT(cuMemsetD16_v2, dstDevice),
    OBJECT(cuMemsetD32_v2, dstDevice), OBJECT(cuMemsetD2D8_v2, dstDevice),
    OBJECT(cuMemsetD2D16_v2, dstDevice), OBJECT(cuMemsetD2D32_v2, dstDevice),
    IN_STREAM(cuMemsetD8Async, dstDevice), IN_STREAM(cuMemsetD16Async, dstDevice),
    IN_STREAM(cuMemsetD32Async, dstDevice), IN_STREAM(cuMemsetD2D8Async, dstDevice),
    IN_STREAM(cuMemsetD2D16Async, dstDevice), IN_STREAM(cuMemsetD2D32Async, dstDevice),
    STREAM(cuMemPrefetchAsync), STREAM(cuMemPrefetchAsync_v2),
    VALUE(cuStreamWaitValue32_v2), VALUE(cuStreamWaitValue64_v2), VALUE(cuStreamWriteValue32_v2),
    VALUE(cuStreamWriteValue64_v2), VALUE(cuStreamBatchMemOp_v2),

    {ALLOC(cuMemAlloc_v2, dptr)}, {ALLOC(cuMemAllocManaged, dptr)}, {ALLOC(cuMemAllocHost_v2, pp)},
    {ALLOC(cuMemHostAlloc, pp), .flags = AT(cuMemHostAlloc, Flags)},
    {ALLOC(cuMemAllocAsync, dptr), .stream = AT(cuMemAllocAsync, hStream)},
    {ALLOC(cuMemAllocFromPoolAsync, dptr), .stream = AT(cuMemAllocFromPoolAsync, hStream)},
    {"cuMemAllocPitch_v2", .new_object = AT(cuMemAllocPitch_v2, dptr)},
    {"cuMemHostRegister_v2", .object = AT(cuMemHostRegister_v2, p),
     .bytes = AT(cuMemHostRegister_v2, bytesize), .flags = AT(cuMemHostRegister_v2, Flags)},
    OBJECT(cuMemFree_v2, dptr), OBJECT(cuMemFreeHost, p), OBJECT(cuMemHostUnregister, p),
    OBJECT(cuArrayDestroy, hArray), OBJECT(cuMipmappedArrayDestroy, hMipmappedArray),
    IN_STREAM(cuMemFreeAsync, dptr), OBJECT(cuMemHostGetDevicePointer_v2, p),

    NEW_STREAM(cuStreamCreate, Flags), NEW_STREAM(cuStreamCreateWithPriority, flags),
    STREAM(cuStreamSynchronize), STREAM(cuStreamQuery),
    STREAM(cuStreamBeginCapture), STREAM(cuStreamBeginCapture_v2),
    STREAM(cuStreamBeginCaptureToGraph), STREAM(cuStreamEndCapture),
    IN_STREAM(cuEventRecord, hEvent), IN_STREAM(cuEventRecordWithFlags, hEvent),
    IN_STREAM(cuStreamWaitEvent, hEvent),
    OBJECT(cuEventSynchronize, hEvent), OBJECT(cuEventQuery, hEvent),
};
/* clang-format on */

const struct arguments *arguments_find(const char *name)
{
    const char *suffix = strstr(name, "_pt");
    size_t length = suffix ? (size_t)(suffix - name) : strlen(name);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (strncmp(rows[i].name, name, length) == 0 && !rows[i].name[length])
            return &rows[i];
    return NULL;
}

static uint64_t field(const void *params, unsigned offset, size_t bytes)
{
    uint64_t value = 0;
    if (offset)
        memcpy(&value, (const char *)params + offset - 1, bytes);
    return value;
}

void *arguments_read(const struct arguments *where, const void *params, struct call_record *call,
                     struct shape_record *shape)
{
    if (where->read_more)
        return where->read_more(params, call, shape);
    call->stream = field(params, where->stream, sizeof(CUstream));
    call->object = field(params, where->object, sizeof(void *));
    call->source = field(params, where->source, sizeof(void *));
    call->bytes = field(params, where->bytes, sizeof(size_t));
    call->flags = field(params, where->flags, sizeof(unsigned));
    return NULL;
}

static uint64_t result(const void *params, unsigned offset)
{
    const void *pointer = (const void *)field(params, offset, sizeof pointer);
    return pointer ? field(pointer, 1, sizeof(void *)) : 0;
}

void arguments_read_results(const struct arguments *where, const void *params,
                            struct call_record *call)
{
    if (where->new_stream)
        call->stream = result(params, where->new_stream);
    if (where->new_object)
        call->object = result(params, where->new_object);
}
