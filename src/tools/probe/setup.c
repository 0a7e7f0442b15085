/* Loads the driver and prepares the GPU. Each kind of stream has run a kernel by the end, so that
 * no experiment pays for a first use. */
#include "tools/probe/setup.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"

enum { PAGE_BYTES = 4096 };

static bool load_driver(struct error *err)
{
    void *library = driver_open();
    if (!library)
        return fail(err, "no GPU to probe: NVIDIA's driver is missing or broken (%s)", dlerror());

    const char *missing = driver_bind(library, dlsym);
    if (missing)
        return fail(err, DRIVER_LIBRARY " lacks %s; the probe needs a driver for CUDA 10 or later",
                    missing);
    return true;
}

static bool refuse_without_gpu(struct error *err)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");

    if (visible)
        return fail(err, "no GPU to probe: the driver finds none with CUDA_VISIBLE_DEVICES='%s'",
                    visible);
    return fail(err, "no GPU to probe: the driver is installed, but finds none");
}

static bool initialise_driver(struct gpu *gpu, int device, struct error *err)
{
    unsigned result = driver.Init(0);
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return fail(err, "no GPU to probe: " DRIVER_LIBRARY " is the toolkit's stub, not a driver");
    if (result == CUDA_ERROR_NO_DEVICE)
        return refuse_without_gpu(err);
    gpu_check(gpu, result, "initialise the driver");

    int count = 0;
    gpu_check(gpu, driver.DeviceGetCount(&count), "count the GPUs");
    if (count == 0)
        return refuse_without_gpu(err);
    if (device >= count)
        return fail(err, "there is no GPU %d: the last is %d", device, count - 1);
    return true;
}

static void create_context(struct gpu *gpu, int device)
{
    CUcontext context;

    gpu_check(gpu, driver.DeviceGet(&gpu->device, device), "find the GPU");
    gpu_check(gpu, driver.DevicePrimaryCtxRetain(&context, gpu->device), "create a context");
    gpu_check(gpu, driver.CtxSetCurrent(context), "use the context");
}

static CUfunction find_kernel(struct gpu *gpu, CUmodule module, const char *name)
{
    CUfunction kernel;

    gpu_check(gpu, driver.ModuleGetFunction(&kernel, module, name), "load a kernel");
    return kernel;
}

static void load_kernels(struct gpu *gpu)
{
    CUmodule module;
    gpu_check(gpu, driver.ModuleLoadData(&module, probe_ptx), "compile the probe's PTX");

    gpu->spin_kernel = find_kernel(gpu, module, "hold");
    gpu->empty_kernel = find_kernel(gpu, module, "empty");
    gpu->wide_kernel = find_kernel(gpu, module, "wide");
    gpu->deep_kernel = find_kernel(gpu, module, "deep");
}

static void map_spin_flags(struct gpu *gpu)
{
    size_t bytes = sizeof *gpu->flags;
    void *flags;

    gpu_check(gpu, driver.MemHostAlloc(&flags, bytes, CU_MEMHOSTALLOC_DEVICEMAP), "pin memory");
    gpu_check(gpu, driver.MemHostGetDevicePointer_v2(&gpu->flags_on_device, flags, 0),
              "map memory");

    memset(flags, 0, bytes);
    gpu->flags = flags;
}

static void create_streams(struct gpu *gpu)
{
    static const unsigned stream_flags[BUSY_STREAM_COUNT] = {
        [BUSY_SAME] = CU_STREAM_DEFAULT,
        [BUSY_BLOCKING] = CU_STREAM_DEFAULT,
        [BUSY_NON_BLOCKING] = CU_STREAM_NON_BLOCKING,
    };

    for (int i = 0; i < BUSY_STREAM_COUNT; i++) {
        gpu_check(gpu, driver.StreamCreate(&gpu->streams[i], stream_flags[i]), "create a stream");
        spin_start(gpu, gpu->streams[i], 0);
        gpu_make_idle(gpu);
    }
}

void gpu_open(struct gpu *gpu, struct run *run, int device)
{
    *gpu = (struct gpu){.run = run};

    gpu_set_activity(gpu, "starting CUDA");
    int64_t start_ns = monotonic_ns();
    if (!load_driver(&run->failure) || !initialise_driver(gpu, device, &run->failure))
        _exit(EXIT_FAILURE);
    create_context(gpu, device);
    run->figures[FIGURE_STARTUP] = monotonic_ns() - start_ns;

    gpu_set_activity(gpu, "running the first kernel");
    load_kernels(gpu);
    map_spin_flags(gpu);
    create_streams(gpu);
}

void gpu_allocate_buffers(struct gpu *gpu)
{
    /* One trial pins this, and memory is pinned by the page. It lasts until the child ends. As a
     * static array it would be scanned by the leak sanitizer at the end of every verb. */
    void *pageable = aligned_alloc(PAGE_BYTES, BUFFER_BYTES);
    void *pinned;

    if (!pageable)
        out_of_memory();

    gpu_set_activity(gpu, "allocating buffers");
    gpu_check(gpu, driver.MemAlloc_v2(&gpu->on_device, BUFFER_BYTES), "allocate GPU memory");
    gpu_check(gpu, driver.MemHostAlloc(&pinned, BUFFER_BYTES, 0), "pin memory");
    gpu_check(gpu, driver.EventCreate(&gpu->event, 0), "create an event");

    /* Every page is touched now, so that no copy pays for a page fault. */
    gpu->pinned = memset(pinned, 1, BUFFER_BYTES);
    gpu->pageable = memset(pageable, 1, BUFFER_BYTES);
}
