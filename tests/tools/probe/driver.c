/* A libcuda.so.1 for testing the probe. Only the probe's spin kernel takes time on its GPU. It
 * waits where CUDA's documentation says that a driver does, unless these variables say otherwise:
 *
 *   FAKE_QUEUE, FAKE_KERNELS, FAKE_STAGING   its limits
 *   FAKE_INIT_RESULT                         what cuInit returns
 *   FAKE_FREE_OUTLASTS_MS                    cuMemFree outlasts only kernels shorter than this
 *   FAKE_INFO_OUTLASTS_MS                    likewise cuMemGetInfo, which should outlast none
 *   FAKE_QUIRKS                              any of init-hangs, exit-waits, chatty, info-crashes */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/api.h"
#include "base/clock.h"
#include "tools/probe/cuda_constants.h"
#include "tools/probe/kernels.h"

/* NOLINTBEGIN(misc-unused-parameters, bugprone-macro-parentheses): the driver's signatures */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum { MAX_STREAMS = 1024 };
enum { DEFAULT_STACK_BYTES = 1024, DEEP_STACK_BYTES = 2048 };
enum { GPU_POLL_US = 100, HOST_POLL_US = 50 };
enum { LONGER_THAN_ANY_KERNEL_MS = 100000 };

/* No device memory exists. An address only says how it was allocated. */
enum { PLAIN_ADDRESS = 0x1000, POOL_ADDRESS = 0x2000 };

struct stream {
    /* Its spin kernel. `is_busy` is set last, since the GPU's thread reads the rest. */
    volatile uint32_t *stop, *state;
    int64_t limit_ns, end_ns;
    atomic_bool is_busy;

    bool is_non_blocking;
    long queued; /* operations behind the spin kernel */
};

static struct stream streams[MAX_STREAMS]; /* the first is the legacy stream */
static atomic_int stream_count = 1;
static atomic_int running_kernels;
static atomic_int stalled_queues; /* hardware queues in which work waits behind a spin kernel */

static struct stream *recorded_stream; /* of the one event */
static size_t stack_bytes = DEFAULT_STACK_BYTES;

/* The largest pinned allocation is the one that the probe copies to and from. */
static char *pinned_buffer;
static size_t pinned_buffer_bytes;

static long setting(const char *name, long otherwise)
{
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : otherwise;
}

static bool has_quirk(const char *name)
{
    const char *quirks = getenv("FAKE_QUIRKS");
    return quirks && strstr(quirks, name);
}

static void end_spin_if_due(struct stream *stream)
{
    if (!stream->is_busy)
        return;
    if (!*stream->stop && monotonic_ns() < stream->end_ns)
        return;

    if (*stream->state == SPIN_RUNNING)
        running_kernels--;
    *stream->state = SPIN_ENDED;
    stream->is_busy = false;
}

static void *run_gpu(void *unused)
{
    for (;;) {
        for (int i = 0; i < stream_count; i++)
            end_spin_if_due(&streams[i]);
        usleep(GPU_POLL_US);
    }
    return NULL;
}

static int wait_for_one(struct stream *stream)
{
    while (stream->is_busy)
        usleep(HOST_POLL_US);

    stream->queued = 0;
    return CUDA_SUCCESS;
}

/* The legacy stream, which is NULL, waits for all blocking ones. */
static int wait_for_stream(void *stream)
{
    if (stream)
        return wait_for_one(stream);

    for (int i = 0; i < stream_count; i++)
        if (!streams[i].is_non_blocking)
            wait_for_one(&streams[i]);
    return CUDA_SUCCESS;
}

/* Stands for a call that takes `ms`, but needs no timing: it outlasts exactly the shorter kernels.
 */
static int outlast_kernels_below(long ms)
{
    for (int i = 0; i < stream_count; i++)
        if (streams[i].limit_ns < ms * MS)
            wait_for_one(&streams[i]);
    return CUDA_SUCCESS;
}

int cuCtxSynchronize(void)
{
    for (int i = 0; i < stream_count; i++)
        wait_for_one(&streams[i]);

    stalled_queues = 0;
    return CUDA_SUCCESS;
}

/* Work takes no time, so it queues up only behind a spin kernel. */
static int enqueue(struct stream *stream)
{
    long depth = setting("FAKE_QUEUE", 1021) * setting("CUDA_SCALE_LAUNCH_QUEUES", 1);
    if (!stream || !stream->is_busy)
        return CUDA_SUCCESS;

    if (stream->queued == 0)
        stalled_queues++;
    stream->queued++;

    if (stream->queued > depth)
        return wait_for_one(stream);
    return CUDA_SUCCESS;
}

static void launch_spin(struct stream *stream, void **arguments)
{
    stream->stop = *(uint32_t **)arguments[0];
    stream->state = *(uint32_t **)arguments[1];
    stream->limit_ns = *(int64_t *)arguments[2];
    stream->end_ns = monotonic_ns() + stream->limit_ns;

    bool gpu_has_room = running_kernels < setting("FAKE_KERNELS", 128);
    bool has_free_queue = stalled_queues < setting("CUDA_DEVICE_MAX_CONNECTIONS", 8);
    if (gpu_has_room && has_free_queue) {
        *stream->state = SPIN_RUNNING;
        running_kernels++;
    }

    stream->is_busy = true;
}

int cuCtxSetLimit(int limit, size_t bytes)
{
    stack_bytes = bytes;
    return cuCtxSynchronize();
}

/* A kernel's handle is its name. */
int cuLaunchKernel(void *kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                   unsigned bz, unsigned shared, void *stream, void **arguments, void **extra)
{
    if (strcmp(kernel, "deep") == 0 && stack_bytes < DEEP_STACK_BYTES)
        cuCtxSetLimit(CU_LIMIT_STACK_SIZE, DEEP_STACK_BYTES);

    if (strcmp(kernel, "hold") == 0)
        launch_spin(stream, arguments);
    else
        enqueue(stream);

    if (setting("CUDA_LAUNCH_BLOCKING", 0))
        return wait_for_stream(stream);
    return CUDA_SUCCESS;
}

static void wait_at_exit(void)
{
    cuCtxSynchronize();
}

int cuInit(unsigned flags)
{
    while (has_quirk("init-hangs"))
        pause();
    if (has_quirk("exit-waits"))
        atexit(wait_at_exit);
    if (has_quirk("chatty"))
        dprintf(STDOUT_FILENO, "a tool's banner\n");

    pthread_t gpu;
    pthread_create(&gpu, NULL, run_gpu, NULL);
    pthread_detach(gpu);
    return (int)setting("FAKE_INIT_RESULT", CUDA_SUCCESS);
}

int cuStreamCreate(void **stream, unsigned flags)
{
    streams[stream_count].is_non_blocking = flags & CU_STREAM_NON_BLOCKING;
    *stream = &streams[stream_count++];
    return CUDA_SUCCESS;
}

int cuEventRecord(void *event, void *stream)
{
    recorded_stream = stream;
    return enqueue(stream);
}

int cuMemHostAlloc(void **memory, size_t bytes, unsigned flags)
{
    static void *volatile mapped; /* keeps it reachable, for the leak checker */

    *memory = malloc(bytes);
    if (flags && !mapped)
        mapped = *memory;

    if (bytes > pinned_buffer_bytes) {
        pinned_buffer = *memory;
        pinned_buffer_bytes = bytes;
    }
    return CUDA_SUCCESS;
}

int cuMemFreeHost(void *memory)
{
    free(memory);
    return cuCtxSynchronize();
}

int cuMemFree_v2(uint64_t address)
{
    if (address != PLAIN_ADDRESS)
        return CUDA_SUCCESS;
    return outlast_kernels_below(setting("FAKE_FREE_OUTLASTS_MS", LONGER_THAN_ANY_KERNEL_MS));
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    if (has_quirk("info-crashes"))
        raise(SIGKILL);
    return outlast_kernels_below(setting("FAKE_INFO_OUTLASTS_MS", 0));
}

int cuMemcpyHtoDAsync_v2(uint64_t to, const void *from, size_t bytes, void *stream)
{
    if (from == pinned_buffer || (long)bytes <= setting("FAKE_STAGING", 2 << 20))
        return enqueue(stream);
    return wait_for_stream(stream);
}

int cuMemcpyDtoHAsync_v2(void *to, uint64_t from, size_t bytes, void *stream)
{
    if (to == pinned_buffer)
        return enqueue(stream);
    return wait_for_stream(stream);
}

int cuMemsetD8_v2(uint64_t to, unsigned char value, size_t bytes)
{
    if (to == PLAIN_ADDRESS)
        return CUDA_SUCCESS;
    return wait_for_stream(NULL);
}

int cuStreamQuery(struct stream *stream)
{
    return stream->is_busy ? RESULT_NOT_READY : CUDA_SUCCESS;
}

int cuDeviceGetName(char *name, int room, int device)
{
    snprintf(name, (size_t)room, "Fake GPU");
    return CUDA_SUCCESS;
}

/* A function that is one expression, and one that hands back one value. */
#define RETURNS(name, parameters, result) \
    int name parameters                   \
    {                                     \
        return result;                    \
    }
#define GIVES(name, parameters, value) RETURNS(name, parameters, (*out = (value), CUDA_SUCCESS))

/* clang-format off */
GIVES(cuGetErrorName, (int code, const char **out), "CUDA_ERROR_FAKE")
GIVES(cuDriverGetVersion, (int *out), 12040)
GIVES(cuDeviceGetCount, (int *out), 1)
GIVES(cuDeviceGet, (int *out, int ordinal), ordinal)
GIVES(cuDeviceGetAttribute, (int *out, int attribute, int device), 2)
GIVES(cuDevicePrimaryCtxRetain, (void **out, int device), streams)
GIVES(cuModuleLoadData, (void **out, const void *ptx), (void *)ptx)
GIVES(cuModuleGetFunction, (void **out, void *module, const char *name), (void *)name)
GIVES(cuEventCreate, (void **out, unsigned flags), &recorded_stream)
GIVES(cuMemAlloc_v2, (uint64_t *out, size_t bytes), PLAIN_ADDRESS)
GIVES(cuMemAllocManaged, (uint64_t *out, size_t bytes, unsigned flags), PLAIN_ADDRESS)
GIVES(cuMemAllocAsync, (uint64_t *out, size_t bytes, void *stream), POOL_ADDRESS)
GIVES(cuMemHostGetDevicePointer_v2, (uint64_t *out, void *host, unsigned flags), (uintptr_t)host)

RETURNS(cuCtxSetCurrent, (void *context), CUDA_SUCCESS)
RETURNS(cuCtxSetCacheConfig, (int config), CUDA_SUCCESS)
RETURNS(cuModuleUnload, (void *module), CUDA_SUCCESS)
RETURNS(cuLaunchHostFunc, (void *stream, void (*function)(void *), void *data), enqueue(stream))
RETURNS(cuStreamDestroy_v2, (void *stream), CUDA_SUCCESS)
RETURNS(cuStreamSynchronize, (void *stream), wait_for_stream(stream))
RETURNS(cuEventSynchronize, (void *event), wait_for_stream(recorded_stream))
RETURNS(cuMemFreeAsync, (uint64_t address, void *stream), CUDA_SUCCESS)
RETURNS(cuMemHostRegister_v2, (void *memory, size_t bytes, unsigned flags), CUDA_SUCCESS)
RETURNS(cuMemHostUnregister, (void *memory), cuCtxSynchronize())
RETURNS(cuMemcpy, (uint64_t to, uint64_t from, size_t bytes), wait_for_stream(NULL))
RETURNS(cuMemcpyAsync, (uint64_t to, uint64_t from, size_t bytes, void *s), wait_for_stream(s))
RETURNS(cuMemcpyHtoD_v2, (uint64_t to, const void *from, size_t bytes), wait_for_stream(NULL))
RETURNS(cuMemcpyDtoH_v2, (void *to, uint64_t from, size_t bytes), wait_for_stream(NULL))
RETURNS(cuMemcpyDtoD_v2, (uint64_t to, uint64_t from, size_t bytes), CUDA_SUCCESS)
RETURNS(cuMemcpyDtoDAsync_v2, (uint64_t to, uint64_t from, size_t bytes, void *s), enqueue(s))
/* NOLINTEND(misc-unused-parameters, bugprone-macro-parentheses) */
