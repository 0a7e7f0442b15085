/* The GPU as one child uses it, and the spin kernel on which all experiments rest.
 *
 * That kernel runs until the host stops it or its time is up, and says through mapped memory when
 * it starts and ends. A call that returns while it runs has provably not waited for it.
 *
 * A function here that returns no result ends the child if the driver fails, and leaves the reason
 * in its run. */
#ifndef WHYWAIT_TOOLS_PROBE_GPU_H
#define WHYWAIT_TOOLS_PROBE_GPU_H

#include "inject/common/driver.h"
#include "tools/probe/cuda_constants.h"
#include "tools/probe/kernels.h"
#include "tools/probe/measurements.h"

enum { KIB = 1 << 10, MIB = 1 << 20 };
enum { BUFFER_BYTES = 32 * MIB };

/* How many spin kernels can be under way at once: twice the 128 that an H100 runs side by side. */
enum { SPIN_SLOTS = 256 };

/* Host memory that the spin kernels read and write. */
struct spin_flags {
    uint32_t stop;               /* for all of them */
    uint32_t states[SPIN_SLOTS]; /* enum spin_state */
};

struct gpu {
    struct run *run;
    CUdevice device;
    CUfunction spin_kernel, empty_kernel, wide_kernel, deep_kernel;
    CUstream streams[BUSY_STREAM_COUNT]; /* a call that takes a stream gets the first */

    volatile struct spin_flags *flags;
    CUdeviceptr flags_on_device;

    /* From gpu_allocate_buffers(). The buffers have BUFFER_BYTES each. */
    char *pageable, *pinned;
    CUdeviceptr on_device;
    CUevent event;

    /* What one step of the current trial has made, for its next step. */
    struct {
        CUdeviceptr memory;
        void *pinned;
        CUstream stream;
        CUmodule module;
        CUlibrary library;
        CUkernel kernel;
    } made;
};

/* Names the experiment, for the message if it fails or never ends. */
void gpu_set_activity(struct gpu *gpu, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Ends the child with "cannot `action`", unless `result` is success. */
void gpu_check(struct gpu *gpu, unsigned result, const char *action);

/* Launches any of the probe's kernels but the spin kernel, and returns the driver's result. */
unsigned try_launch(CUfunction kernel, CUstream stream);
void launch_empty(struct gpu *gpu, CUstream stream);

/* Launches a spin kernel that ends by itself after `limit_ns`. */
void spin_launch(struct gpu *gpu, unsigned slot, CUstream stream, int64_t limit_ns);
/* Launches one in slot 0, and returns once it is running. */
void spin_start(struct gpu *gpu, CUstream stream, int64_t limit_ns);
/* Whether the one in slot 0 has ended. */
bool spin_has_ended(const struct gpu *gpu);
int64_t spin_count_running(const struct gpu *gpu);

/* Stops all spin kernels, and waits until the GPU has no work left. */
void gpu_make_idle(struct gpu *gpu);

#endif
