/* A child's hold on the GPU, and the kernel on which all experiments rest.
 *
 * That kernel spins until the host releases it or its time is up, and says through mapped memory
 * when it starts and ends. A call that returns while it runs has provably not waited for it. */
#ifndef WHYWAIT_TOOLS_PROBE_GPU_H
#define WHYWAIT_TOOLS_PROBE_GPU_H

#include "base/clock.h"
#include "tools/probe/driver.h"
#include "tools/probe/probe.h"

#define MIB (1 << 20)
enum { MAX_HOLDS = 256, BUFFER_BYTES = 32 * MIB, WIDE_BYTES = 4000 };
enum hold_state { HOLD_QUEUED, HOLD_RUNNING, HOLD_ENDED };

struct signals {
    uint32_t release;
    uint32_t states[MAX_HOLDS];
};

struct gpu {
    struct driver cu;
    struct run *run;
    int device;
    void *hold, *empty, *wide, *deep; /* kernels */
    void *streams[PENDING_COUNT];     /* calls that take a stream get the first */
    volatile struct signals *signals;
    uint64_t signals_on_device;
    /* From gpu_allocate(); the buffers have BUFFER_BYTES each: */
    char *pageable, *pinned;
    uint64_t on_device;
    void *event;
    /* What the current trial has made: */
    uint64_t address;
    void *handle, *kernel;
};

extern const char probe_ptx[];

/* The functions below end the child, with the reason in its run, if the driver fails them. */
void gpu_open(struct gpu *gpu, struct run *run, int device);
void gpu_allocate(struct gpu *gpu);
void gpu_must(struct gpu *gpu, int result, const char *doing);
/* Names the experiment, for the message if it never ends. */
void gpu_doing(struct gpu *gpu, const char *doing);

/* Launches one thread. The kernel must be `empty`, `wide`, `deep`, or a copy of one. */
int gpu_launch(struct gpu *gpu, void *kernel, void *stream);

void hold_launch(struct gpu *gpu, unsigned slot, void *stream, int64_t most_ns);
/* Launches in slot 0, and returns once the kernel has started. */
void hold_start(struct gpu *gpu, void *stream, int64_t most_ns);
bool hold_ended(const struct gpu *gpu);
/* Ends all holds and leaves the GPU idle. */
void hold_release(struct gpu *gpu);

#endif
