// Small programs with one planted problem each. `./program SCENE` runs one, and
// `./program SCENE mended` its repaired twin. The tests read these marks:
//   finds: CAUSE [SEVERITY]   a finding with that cause must blame this line
//   traits: WORD...           on a SCENE line; see tests/scenes.py
#pragma once
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <map>
#include <string>
#include <unistd.h>

constexpr long long MS = 1000000;
static bool mended;
static int *total; // on the device; every spin() that finishes adds 1

static __global__ void spin(long long ns, int *count)
{
    long long from, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(from));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - from < ns);
    if (count && threadIdx.x + blockIdx.x == 0)
        atomicAdd(count, 1);
}

static inline void compute(long long ns)
{
    usleep(ns / 1000);
}

static std::map<std::string, void (*)()> scenes;
// A scene is called through a pointer, so a jump out of it would leave no trace of its lines;
// nor may two scenes with the same code be folded into one.
#define SCENE(name)                                                                                \
    static void name() __attribute__((noipa, optimize("no-optimize-sibling-calls")));                     \
    static const bool name##_is_listed = (scenes[#name] = name, true);                             \
    static void name()

int main(int argc, char **argv)
{
    if (argc < 2 || !scenes.count(argv[1])) {
        fprintf(stderr, "usage: %s SCENE [mended]\n", argv[0]);
        return 2;
    }
    mended = argc > 2;
    cudaMalloc(&total, sizeof *total);
    cudaMemset(total, 0, sizeof *total);
    spin<<<1, 1>>>(1, nullptr);
    cudaDeviceSynchronize();
    auto from = std::chrono::steady_clock::now();
    scenes[argv[1]]();
    int result = 0;
    cudaDeviceSynchronize();
    std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - from;
    cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
    printf("ms %.2f\ntotal %d\n", took.count(), result);
}
