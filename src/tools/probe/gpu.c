/* Starts CUDA in a child, and works the holding kernel. A child gives nothing back: it ends. */
#include "tools/probe/gpu.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "api/api.h"

void gpu_doing(struct gpu *gpu, const char *doing)
{
    snprintf(gpu->run->doing, sizeof gpu->run->doing, "%s", doing);
}

void gpu_must(struct gpu *gpu, int result, const char *doing)
{
    if (!result)
        return;
    const char *name = NULL;
    gpu->cu.cuGetErrorName(result, &name);
    error_set(&gpu->run->trouble, "cannot %s: %s (%d), while %s", doing,
              name ? name : "unknown error", result, gpu->run->doing);
    _exit(EXIT_FAILURE);
}

static bool start_driver(struct gpu *gpu, int device, struct error *err)
{
    int result = gpu->cu.cuInit(0), count = 0;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return fail(err, "no GPU to probe: libcuda.so.1 is the toolkit's stub, not a driver");
    if (result != CUDA_ERROR_NO_DEVICE) {
        gpu_must(gpu, result, "initialise the driver");
        gpu_must(gpu, gpu->cu.cuDeviceGetCount(&count), "count the GPUs");
    }
    if (!count && visible)
        return fail(err, "no GPU to probe: the driver finds none with CUDA_VISIBLE_DEVICES='%s'",
                    visible);
    if (!count)
        return fail(err, "no GPU to probe: the driver is installed, but finds none");
    return device < count || fail(err, "there is no GPU %d: the last is %d", device, count - 1);
}

static void load_kernels(struct gpu *gpu)
{
    static const char *const names[] = {"hold", "empty", "wide", "deep"};
    void **kernels[] = {&gpu->hold, &gpu->empty, &gpu->wide, &gpu->deep}, *module;
    gpu_must(gpu, gpu->cu.cuModuleLoadData(&module, probe_ptx), "compile the probe's PTX");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        gpu_must(gpu, gpu->cu.cuModuleGetFunction(kernels[i], module, names[i]), "load a kernel");
}

static void map_signals(struct gpu *gpu)
{
    void *signals;
    gpu_must(gpu, gpu->cu.cuMemHostAlloc(&signals, sizeof *gpu->signals, CU_MEMHOSTALLOC_DEVICEMAP),
             "pin memory");
    gpu_must(gpu, gpu->cu.cuMemHostGetDevicePointer(&gpu->signals_on_device, signals, 0),
             "map memory");
    gpu->signals = memset(signals, 0, sizeof *gpu->signals);
}

void gpu_open(struct gpu *gpu, struct run *run, int device)
{
    *gpu = (struct gpu){.run = run};
    gpu_doing(gpu, "starting CUDA");
    int64_t start_ns = monotonic_ns();
    if (!driver_load(&gpu->cu, &run->trouble) || !start_driver(gpu, device, &run->trouble))
        _exit(EXIT_FAILURE);
    void *context;
    gpu_must(gpu, gpu->cu.cuDeviceGet(&gpu->device, device), "find the GPU");
    gpu_must(gpu, gpu->cu.cuDevicePrimaryCtxRetain(&context, gpu->device), "create a context");
    gpu_must(gpu, gpu->cu.cuCtxSetCurrent(context), "use the context");
    run->figures[FIGURE_STARTUP] = monotonic_ns() - start_ns;

    gpu_doing(gpu, "running the first kernel");
    load_kernels(gpu);
    map_signals(gpu);
    for (int i = 0; i < PENDING_COUNT; i++) {
        unsigned flags = i == PENDING_NON_BLOCKING ? CU_STREAM_NON_BLOCKING : 0;
        gpu_must(gpu, gpu->cu.cuStreamCreate(&gpu->streams[i], flags), "create a stream");
        hold_start(gpu, gpu->streams[i], 0); /* so that no experiment pays for a first use */
        hold_release(gpu);
    }
}

void gpu_allocate(struct gpu *gpu)
{
    static _Alignas(4096) char pageable[BUFFER_BYTES];
    void *pinned;
    gpu_doing(gpu, "allocating buffers");
    gpu_must(gpu, gpu->cu.cuMemAlloc(&gpu->on_device, BUFFER_BYTES), "allocate GPU memory");
    gpu_must(gpu, gpu->cu.cuMemHostAlloc(&pinned, BUFFER_BYTES, 0), "pin memory");
    gpu_must(gpu, gpu->cu.cuEventCreate(&gpu->event, 0), "create an event");
    gpu->pinned = memset(pinned, 1, BUFFER_BYTES);
    gpu->pageable = memset(pageable, 1, BUFFER_BYTES);
}

int gpu_launch(struct gpu *gpu, void *kernel, void *stream)
{
    static uint64_t zeros[WIDE_BYTES / sizeof(uint64_t)];
    void *arguments[] = {zeros};
    return gpu->cu.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL);
}

void hold_launch(struct gpu *gpu, unsigned slot, void *stream, int64_t most_ns)
{
    uint64_t release = gpu->signals_on_device + offsetof(struct signals, release);
    uint64_t state =
        gpu->signals_on_device + offsetof(struct signals, states) + slot * sizeof(uint32_t);
    void *arguments[] = {&release, &state, &most_ns};
    gpu_must(gpu, gpu->cu.cuLaunchKernel(gpu->hold, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL),
             "launch a kernel");
}

void hold_start(struct gpu *gpu, void *stream, int64_t most_ns)
{
    hold_launch(gpu, 0, stream, most_ns);
    /* The query submits a batched launch and shows a fault. The parent bounds the loop. */
    while (gpu->signals->states[0] == HOLD_QUEUED) {
        int result = gpu->cu.cuStreamQuery(stream);
        if (result != RESULT_NOT_READY)
            gpu_must(gpu, result, "run a kernel");
        sched_yield();
    }
}

bool hold_ended(const struct gpu *gpu)
{
    return gpu->signals->states[0] == HOLD_ENDED;
}

void hold_release(struct gpu *gpu)
{
    gpu->signals->release = true;
    gpu_must(gpu, gpu->cu.cuCtxSynchronize(), "wait for the GPU");
    gpu->signals->release = false;
    for (int i = 0; i < MAX_HOLDS; i++)
        gpu->signals->states[i] = HOLD_QUEUED;
}
