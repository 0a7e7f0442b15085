// The host's time for 1,000 empty launches, which in milliseconds is microseconds per launch.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

__global__ void nothing()
{
}

int main()
{
    std::vector<double> rounds;
    for (int round = 0; round < 101; round++) {
        void *scratch; // so that the launches follow a dropped wait
        cudaMalloc(&scratch, 256);
        nothing<<<1, 1>>>();
        cudaFree(scratch);
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < 1000; i++)
            nothing<<<1, 1>>>();
        std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
        rounds.push_back(took.count());
        cudaDeviceSynchronize();
    }
    std::sort(rounds.begin(), rounds.end());
    printf("result %d\nms %.3f\n", cudaGetLastError(), rounds[rounds.size() / 2]);
}
