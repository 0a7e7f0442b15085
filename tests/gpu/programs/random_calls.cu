// `random_calls FIRST COUNT` runs the seeded random programs FIRST to FIRST + COUNT - 1, one after
// another, each with streams and events of its own. Every other one has two threads. Those
// pause between calls, or they would reach the driver's lock together again and again, where chance
// picks the winner. Kernels take milliseconds and all else microseconds, so whether a call waited
// is plain from its length.
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <random>
#include <thread>
#include <unistd.h>
#include <vector>

constexpr int STEPS = 60;
constexpr size_t SMALL = 64, LARGE = 4 << 20;

static __global__ void spin(long long ns)
{
    long long from, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(from));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - from < ns);
}

struct World {
    std::vector<cudaStream_t> streams = {cudaStreamLegacy, cudaStreamPerThread};
    cudaEvent_t events[2][3];
    char *device, *pinned, *pageable;
};

static void step(World &w, int thread, std::mt19937 &random, std::vector<void *> &scratch)
{
    auto below = [&](size_t n) { return random() % n; };
    cudaStream_t stream = w.streams[below(w.streams.size())];
    cudaEvent_t event = w.events[thread][below(3)];
    char *host = below(2) ? w.pinned : w.pageable;
    size_t bytes = below(6) ? SMALL : LARGE;
    switch (below(24)) {
    case 0:
        cudaMemcpyAsync(w.device, host, bytes, cudaMemcpyHostToDevice, stream);
        break;
    case 1:
        cudaMemcpyAsync(host, w.device, SMALL, cudaMemcpyDeviceToHost, stream);
        break;
    case 2:
        cudaMemcpy(w.device, host, SMALL, cudaMemcpyHostToDevice);
        break;
    case 3:
        cudaMemcpy(host, w.device, SMALL, cudaMemcpyDeviceToHost);
        break;
    case 4:
        cudaMemcpy(w.device, w.device + SMALL, SMALL, cudaMemcpyDeviceToDevice);
        break;
    case 5:
        cudaMemsetAsync(w.device, 0, SMALL, stream);
        break;
    case 6:
    case 7:
        cudaEventRecord(event, stream);
        break;
    case 8:
    case 9:
        cudaStreamWaitEvent(stream, event);
        break;
    case 10:
        cudaEventSynchronize(event);
        break;
    case 11:
        cudaStreamSynchronize(stream);
        break;
    case 12:
        if (below(2))
            cudaDeviceSynchronize();
        break;
    case 13:
        if (!scratch.empty()) {
            cudaFree(scratch.back());
            scratch.pop_back();
        }
        break;
    case 14:
        usleep(200 + below(2000));
        break;
    default:
        spin<<<1, 32, 0, stream>>>(1500000 + below(2500000));
    }
}

static void walk(World *w, int thread, unsigned seed, int steps)
{
    std::mt19937 random(seed * 2 + thread);
    std::vector<void *> scratch(4);
    for (void *&block : scratch)
        cudaMalloc(&block, 1024);
    for (int i = 0; i < steps; i++) {
        step(*w, thread, random, scratch);
        if (seed % 2)
            usleep(random() % 500);
    }
    for (void *block : scratch)
        cudaFree(block);
}

static void run(World w, unsigned seed)
{
    for (unsigned flags : {0u, 1u, seed / 2 % 2}) { // 1 is cudaStreamNonBlocking
        w.streams.emplace_back();
        cudaStreamCreateWithFlags(&w.streams.back(), flags);
    }
    for (auto &events : w.events)
        for (cudaEvent_t &event : events)
            cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    if (seed % 2) {
        std::thread other(walk, &w, 1, seed, STEPS / 2);
        walk(&w, 0, seed, STEPS / 2);
        other.join();
    } else {
        walk(&w, 0, seed, STEPS);
    }
    cudaDeviceSynchronize();
    for (size_t i = 2; i < w.streams.size(); i++)
        cudaStreamDestroy(w.streams[i]);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return fprintf(stderr, "usage: %s FIRST COUNT\n", argv[0]), 2;
    World w;
    cudaMalloc(&w.device, LARGE);
    cudaMallocHost(&w.pinned, LARGE);
    w.pageable = (char *)calloc(LARGE, 1);
    spin<<<1, 1>>>(1);
    cudaMemcpy(w.device, w.pageable, LARGE, cudaMemcpyHostToDevice);
    cudaDeviceSynchronize();
    for (int i = 0; i < atoi(argv[2]); i++)
        run(w, atoi(argv[1]) + i);
    return cudaGetLastError() != cudaSuccess;
}
