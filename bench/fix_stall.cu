// whywait --fix ./fix_stall: how long recording holds up a host that runs ahead of the GPU.
// Each step launches a kernel of about 10 ms, frees its block and sleeps for 6 ms. With the frees'
// waits removed, no step should take much longer than that sleep.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <thread>

__global__ void spin(int *done, long cycles)
{
    for (long start = clock64(); clock64() - start < cycles;)
        continue;
    *done = 1;
}

int main()
{
    using clock = std::chrono::steady_clock;

    int *blocks[150];
    for (int *&block : blocks)
        cudaMalloc(&block, sizeof *block);
    spin<<<1, 1>>>(blocks[0], 0);
    cudaDeviceSynchronize();

    std::chrono::duration<double, std::milli> longest{};
    for (int *block : blocks) {
        auto start = clock::now();
        spin<<<1, 1>>>(block, 18000000);
        cudaFree(block);
        std::this_thread::sleep_for(std::chrono::milliseconds(6));
        longest = std::max<decltype(longest)>(longest, clock::now() - start);
    }

    printf("result %d\nlongest_step_ms %.1f\n", cudaDeviceSynchronize(), longest.count());
}
