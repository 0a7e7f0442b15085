/* Launches the probe's kernels, and ends the child when the driver fails. Nothing is ever given
 * back to the driver: the child's exit does that. */
#include "tools/probe/gpu.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/api.h"

void gpu_set_activity(struct gpu *gpu, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(gpu->run->activity, sizeof gpu->run->activity, format, args);
    va_end(args);
}

void gpu_check(struct gpu *gpu, unsigned result, const char *action)
{
    if (result == CUDA_SUCCESS)
        return;

    const char *name = NULL;
    driver.GetErrorName(result, &name);
    if (!name)
        name = "unknown error";

    error_set(&gpu->run->failure, "cannot %s: %s (%u), while %s", action, name, result,
              gpu->run->activity);
    _exit(EXIT_FAILURE);
}

static unsigned launch_one_thread(CUfunction kernel, CUstream stream, void **arguments)
{
    return driver.LaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL);
}

/* These kernels take one argument at most, and zeros do for each. */
unsigned try_launch(CUfunction kernel, CUstream stream)
{
    static uint64_t zeros[WIDE_ARGUMENT_BYTES / sizeof(uint64_t)];
    void *arguments[] = {zeros};

    return launch_one_thread(kernel, stream, arguments);
}

void launch_empty(struct gpu *gpu, CUstream stream)
{
    gpu_check(gpu, try_launch(gpu->empty_kernel, stream), "launch a kernel");
}

void spin_launch(struct gpu *gpu, unsigned slot, CUstream stream, int64_t limit_ns)
{
    CUdeviceptr stop = gpu->flags_on_device + offsetof(struct spin_flags, stop);
    CUdeviceptr states = gpu->flags_on_device + offsetof(struct spin_flags, states);
    CUdeviceptr state = states + slot * sizeof gpu->flags->states[0];
    void *arguments[] = {&stop, &state, &limit_ns};

    gpu_check(gpu, launch_one_thread(gpu->spin_kernel, stream, arguments), "launch a kernel");
}

void spin_start(struct gpu *gpu, CUstream stream, int64_t limit_ns)
{
    spin_launch(gpu, 0, stream, limit_ns);

    /* The query makes a driver that batches launches submit this one, and it shows a fault. If the
     * kernel never starts, the parent's time limit ends the loop. */
    while (gpu->flags->states[0] == SPIN_QUEUED) {
        unsigned result = driver.StreamQuery(stream);
        if (result != RESULT_NOT_READY)
            gpu_check(gpu, result, "run a kernel");
        sched_yield();
    }
}

bool spin_has_ended(const struct gpu *gpu)
{
    return gpu->flags->states[0] == SPIN_ENDED;
}

int64_t spin_count_running(const struct gpu *gpu)
{
    int64_t running = 0;

    for (int i = 0; i < SPIN_SLOTS; i++)
        if (gpu->flags->states[i] == SPIN_RUNNING)
            running++;
    return running;
}

void gpu_make_idle(struct gpu *gpu)
{
    gpu->flags->stop = true;
    gpu_check(gpu, driver.CtxSynchronize(), "wait for the GPU");

    gpu->flags->stop = false;
    for (int i = 0; i < SPIN_SLOTS; i++)
        gpu->flags->states[i] = SPIN_QUEUED;
}
