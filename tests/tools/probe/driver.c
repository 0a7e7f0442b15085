/* A libcuda.so.1 for testing the probe. It knows the probe's holding kernel and nothing else that
 * takes time, waits where CUDA's documentation says that a driver does, and takes its limits and
 * its quirks from FAKE_* variables. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tools/probe/driver.h"

/* NOLINTBEGIN(misc-unused-parameters, bugprone-macro-parentheses): the driver's signatures */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum { MAX_STREAMS = 1024, NOT_READY = 600, POOL_ADDRESS = 0x2000, PLAIN_ADDRESS = 0x1000 };

static struct stream {
    atomic_bool held; /* by a kernel that runs or waits to; set last, for the GPU's thread */
    bool non_blocking;
    volatile uint32_t *release, *state;
    int64_t end_ns;
    long queued;
} streams[MAX_STREAMS], *recorded;
static atomic_int stream_count = 1, running, stalled; /* streams[0] is the legacy stream */
static struct {
    char *start;
    size_t bytes;
} largest_pinned;
static size_t stack_bytes = 1024;

static long knob(const char *name, long otherwise)
{
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : otherwise;
}

static bool has_quirk(const char *name)
{
    const char *quirks = getenv("FAKE_QUIRKS");
    return quirks && strstr(quirks, name);
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void *run_gpu(void *unused)
{
    for (;; usleep(100)) {
        for (struct stream *s = streams; s < streams + stream_count; s++) {
            if (s->held && (*s->release || now_ns() >= s->end_ns)) {
                running -= *s->state == 1;
                *s->state = 2;
                s->held = false;
            }
        }
    }
    return NULL;
}

static int await_one(struct stream *stream)
{
    while (stream->held)
        usleep(50);
    stream->queued = 0;
    return 0;
}

static int await_stream(void *stream)
{
    if (stream)
        return await_one(stream);
    for (struct stream *s = streams; s < streams + stream_count; s++)
        if (!s->non_blocking)
            await_one(s);
    return 0;
}

int cuCtxSynchronize(void)
{
    for (struct stream *s = streams; s < streams + stream_count; s++)
        await_one(s);
    stalled = 0;
    return 0;
}

static int enqueue(struct stream *stream)
{
    long depth = knob("FAKE_QUEUE", 1021) * knob("CUDA_SCALE_LAUNCH_QUEUES", 1);
    if (!stream || !stream->held)
        return 0;
    stalled += !stream->queued;
    return stream->queued++ == depth ? await_one(stream) : 0;
}

static void start_hold(struct stream *stream, void **arguments)
{
    stream->release = *(uint32_t **)arguments[0];
    stream->state = *(uint32_t **)arguments[1];
    stream->end_ns = now_ns() + *(int64_t *)arguments[2];
    if (running < knob("FAKE_KERNELS", 128) && stalled < knob("CUDA_DEVICE_MAX_CONNECTIONS", 8)) {
        *stream->state = 1;
        running++;
    }
    stream->held = true;
}

int cuCtxSetLimit(int limit, size_t bytes)
{
    stack_bytes = bytes;
    return cuCtxSynchronize();
}

int cuLaunchKernel(void *kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                   unsigned bz, unsigned shared, void *stream, void **arguments, void **extra)
{
    if (strcmp(kernel, "deep") == 0 && stack_bytes < 2048)
        cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 2048);
    if (strcmp(kernel, "hold") == 0)
        start_hold(stream, arguments);
    else
        enqueue(stream);
    return knob("CUDA_LAUNCH_BLOCKING", 0) ? await_stream(stream) : 0;
}

static void wait_at_exit(void)
{
    cuCtxSynchronize();
}

int cuInit(unsigned flags)
{
    pthread_t gpu;
    while (has_quirk("init-hangs"))
        pause();
    if (has_quirk("exit-waits"))
        atexit(wait_at_exit);
    if (has_quirk("chatty"))
        dprintf(STDOUT_FILENO, "a tool's banner\n");
    pthread_create(&gpu, NULL, run_gpu, NULL);
    pthread_detach(gpu);
    return (int)knob("FAKE_INIT_RESULT", 0);
}

int cuStreamCreate(void **stream, unsigned flags)
{
    streams[stream_count].non_blocking = flags & CU_STREAM_NON_BLOCKING;
    *stream = &streams[stream_count++];
    return 0;
}

int cuMemHostAlloc(void **memory, size_t bytes, unsigned flags)
{
    static void *volatile mapped; /* keeps it reachable, for the leak checker */
    *memory = malloc(bytes);
    if (flags && !mapped)
        mapped = *memory;
    if (bytes > largest_pinned.bytes) {
        largest_pinned.start = *memory;
        largest_pinned.bytes = bytes;
    }
    return 0;
}

int cuMemFreeHost(void *memory)
{
    free(memory);
    return cuCtxSynchronize();
}

int cuMemFree_v2(uint64_t address)
{
    return address == PLAIN_ADDRESS && !has_quirk("free-returns") ? cuCtxSynchronize() : 0;
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    if (has_quirk("info-crashes"))
        raise(SIGKILL);
    return has_quirk("info-waits") ? cuCtxSynchronize() : 0;
}

int cuMemcpyHtoDAsync_v2(uint64_t to, const void *from, size_t bytes, void *stream)
{
    bool staged = from == largest_pinned.start || (long)bytes <= knob("FAKE_STAGING", 2 << 20);
    return staged ? enqueue(stream) : await_stream(stream);
}

/* A function that is one expression, and one that hands back one value. */
#define RETURNS(name, parameters, result) \
    int name parameters                   \
    {                                     \
        return result;                    \
    }
#define GIVES(name, parameters, value) RETURNS(name, parameters, (*out = (value), 0))

/* clang-format off */
GIVES(cuGetErrorName, (int code, const char **out), "CUDA_ERROR_FAKE")
GIVES(cuDriverGetVersion, (int *out), 12040)
GIVES(cuDeviceGetCount, (int *out), 1)
GIVES(cuDeviceGet, (int *out, int ordinal), ordinal)
GIVES(cuDeviceGetAttribute, (int *out, int attribute, int device), 2)
GIVES(cuDevicePrimaryCtxRetain, (void **out, int device), streams)
GIVES(cuModuleLoadData, (void **out, const void *ptx), (void *)ptx)
GIVES(cuModuleGetFunction, (void **out, void *module, const char *name), (void *)name)
GIVES(cuEventCreate, (void **out, unsigned flags), &recorded)
GIVES(cuMemAlloc_v2, (uint64_t *out, size_t bytes), PLAIN_ADDRESS)
GIVES(cuMemAllocManaged, (uint64_t *out, size_t bytes, unsigned flags), PLAIN_ADDRESS)
GIVES(cuMemAllocAsync, (uint64_t *out, size_t bytes, void *stream), POOL_ADDRESS)
GIVES(cuMemHostGetDevicePointer_v2, (uint64_t *out, void *host, unsigned flags), (uintptr_t)host)
RETURNS(cuDeviceGetName, (char *name, int room, int device), snprintf(name, room, "Fake GPU") < 0)
RETURNS(cuCtxSetCurrent, (void *context), 0)
RETURNS(cuCtxSetCacheConfig, (int config), 0)
RETURNS(cuModuleUnload, (void *module), 0)
RETURNS(cuLaunchHostFunc, (void *stream, void (*function)(void *), void *data), enqueue(stream))
RETURNS(cuStreamDestroy_v2, (void *stream), 0)
RETURNS(cuStreamQuery, (struct stream *stream), stream->held ? NOT_READY : 0)
RETURNS(cuStreamSynchronize, (void *stream), await_stream(stream))
RETURNS(cuEventRecord, (void *event, void *stream), enqueue(recorded = stream))
RETURNS(cuEventSynchronize, (void *event), await_stream(recorded))
RETURNS(cuMemFreeAsync, (uint64_t address, void *stream), 0)
RETURNS(cuMemHostRegister_v2, (void *memory, size_t bytes, unsigned flags), 0)
RETURNS(cuMemHostUnregister, (void *memory), cuCtxSynchronize())
RETURNS(cuMemcpy, (uint64_t to, uint64_t from, size_t bytes), await_stream(NULL))
RETURNS(cuMemcpyAsync, (uint64_t to, uint64_t from, size_t bytes, void *s), await_stream(s))
RETURNS(cuMemcpyHtoD_v2, (uint64_t to, const void *from, size_t bytes), await_stream(NULL))
RETURNS(cuMemcpyDtoH_v2, (void *to, uint64_t from, size_t bytes), await_stream(NULL))
RETURNS(cuMemcpyDtoHAsync_v2, (void *to, uint64_t from, size_t bytes, void *stream),
        to == largest_pinned.start ? enqueue(stream) : await_stream(stream))
RETURNS(cuMemcpyDtoD_v2, (uint64_t to, uint64_t from, size_t bytes), 0)
RETURNS(cuMemcpyDtoDAsync_v2, (uint64_t to, uint64_t from, size_t bytes, void *s), enqueue(s))
RETURNS(cuMemsetD8_v2, (uint64_t to, unsigned char value, size_t bytes),
        to == PLAIN_ADDRESS ? 0 : await_stream(NULL))
/* NOLINTEND(misc-unused-parameters, bugprone-macro-parentheses) */
