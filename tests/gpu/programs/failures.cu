// One scene for each failure that asynchrony hides.
#include "scene.h"
#include <cassert>

__global__ void tile(int *out)
{
    extern __shared__ int shared[];
    shared[threadIdx.x] = 1;
    *out = shared[0];
}

SCENE(too_many_threads)
{
    tile<<<mended ? 8 : 1, mended ? 256 : 2048, 8192>>>(total); // finds: launch-failed error
}

SCENE(too_much_shared)
{
    tile<<<1, 32, mended ? 32768 : 100000>>>(total); // finds: launch-failed error
}

SCENE(grid_too_tall)
{
    tile<<<mended ? dim3(70000) : dim3(1, 70000), 32, 128>>>(total); // finds: launch-failed error
}

SCENE(empty_grid)
{
    tile<<<mended ? 1 : 0, 32, 128>>>(total); // finds: launch-failed error
}

__global__ void hungry(float *out)
{
    float kept[120];
#pragma unroll
    for (int i = 0; i < 120; i++)
        kept[i] = ((volatile float *)out)[0] + i;
#pragma unroll
    for (int i = 0; i < 120; i++)
        ((volatile float *)out)[0] = kept[119 - i];
}

SCENE(too_many_registers)
{
    hungry<<<1, mended ? 128 : 1024>>>((float *)total); // finds: launch-failed error
}

SCENE(handled_errors) // traits: healthy
{
    void *huge;
    spin<<<1, 1>>>(10 * MS, total);
    cudaStreamQuery(0);
    cudaMalloc(&huge, size_t(1) << 50);
    cudaGetLastError();
}

__global__ void poke(int *at)
{
    *at = 1;
}

SCENE(wild_pointer) // traits: pinpoint
{
    spin<<<1, 1>>>(3 * MS, total);
    poke<<<1, 1>>>(mended ? total : (int *)64); // finds: device-fault error
    spin<<<1, 1>>>(3 * MS, total);
}

SCENE(fault_among_suspects)
{
    spin<<<1, 1>>>(3 * MS, total);
    poke<<<1, 1>>>((int *)((char *)total + !mended)); // finds: device-fault error
}

__global__ void insist(bool truth)
{
    assert(truth);
}

SCENE(failed_assert) // traits: signal=6
{
    insist<<<1, 1>>>(mended); // finds: device-fault error
    if (cudaDeviceSynchronize() != cudaSuccess)
        abort();
}

SCENE(fault_nobody_sees) // traits: exits
{
    poke<<<1, 1>>>(mended ? total : nullptr); // finds: device-fault error
    if (!mended)
        exit(0);
}

__global__ void greet()
{
    printf("greetings\n");
}

SCENE(lost_greeting) // traits: exits
{
    greet<<<1, 1>>>();
    cudaDeviceSynchronize();
    spin<<<1, 1>>>(30 * MS, total); // finds: exit-pending warning
    greet<<<1, 1>>>();
    if (!mended)
        exit(0);
}

SCENE(greeting_without_wait) // traits: exits
{
    greet<<<1, 1>>>(); // finds: exit-pending warning
    compute(400 * MS);
    if (!mended)
        exit(0);
}

SCENE(endless_at_exit) // traits: exits
{
    spin<<<1, 1>>>(mended ? MS : 60000 * MS, total); // finds: exit-pending warning
    if (!mended)
        exit(0);
}

SCENE(endless_at_quick_exit) // traits: exits
{
    spin<<<1, 1>>>(mended ? MS : 60000 * MS, total); // finds: exit-pending warning
    if (!mended)
        _exit(0);
}

SCENE(free_behind_endless) // traits: timeout signal=15
{
    void *scratch;
    cudaMalloc(&scratch, 64);
    spin<<<1, 1>>>(mended ? MS : 60000 * MS, total);
    cudaFree(scratch); // finds: hang error
}

__global__ void scale(float *values, int rounds)
{
    float *value = &values[blockIdx.x * blockDim.x + threadIdx.x];
    for (int i = 0; i < rounds; i++)
        *value = sinf(*value);
}

SCENE(one_thread_per_block)
{
    float *values;
    cudaMalloc(&values, sizeof(float) << 20);
    scale<<<mended ? 4096 : 1 << 20, mended ? 256 : 1>>>(values, 1500); // finds: narrow-launch note
}

SCENE(one_block)
{
    float *values;
    cudaMalloc(&values, sizeof(float) << 20);
    scale<<<1, 256>>>(values, mended ? 10 : 600000); // finds: narrow-launch note
}

SCENE(retried_launch) // traits: healthy
{
    for (int threads = 4096;; threads /= 2) {
        tile<<<4096 / threads, threads, 16384>>>(total);
        if (cudaGetLastError() == cudaSuccess)
            break;
    }
}

SCENE(greeting_before_empty_free) // traits: exits
{
    greet<<<1, 1>>>(); // finds: exit-pending warning
    cudaFree(nullptr);
    compute(400 * MS);
    if (!mended)
        exit(0);
}
