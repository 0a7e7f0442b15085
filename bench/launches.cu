// `launches COUNT [THREADS]` prints the host's time per empty launch in nanoseconds, the median of
// ten rounds, and then the process's peak memory in KiB. With a COUNT of 0 it prints a line as
// soon as its first kernel has run.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <sys/resource.h>
#include <thread>
#include <vector>

constexpr int ROUNDS = 10;

__global__ void empty() {}

static void launch(cudaStream_t stream, long count)
{
    for (long i = 0; i < count; i++)
        empty<<<1, 1, 0, stream>>>();
    cudaStreamSynchronize(stream);
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? atol(argv[1]) : 200000;
    std::vector<cudaStream_t> streams(argc > 2 ? atoi(argv[2]) : 1);
    if (!count) {
        launch(0, 1);
        return puts("started"), fflush(stdout);
    }
    for (cudaStream_t &stream : streams) {
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        launch(stream, 2000);
    }
    long each = count / ROUNDS / (long)streams.size();
    std::vector<double> ns;
    for (int round = 0; round < ROUNDS; round++) {
        auto from = std::chrono::steady_clock::now();
        std::vector<std::thread> others;
        for (size_t i = 1; i < streams.size(); i++)
            others.emplace_back(launch, streams[i], each);
        launch(streams[0], each);
        for (std::thread &other : others)
            other.join();
        std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - from;
        ns.push_back(took.count() / (double)(each * streams.size()));
    }
    std::sort(ns.begin(), ns.end());
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("ns_per_launch %.0f\npeak_kib %ld\n", ns[ROUNDS / 2], usage.ru_maxrss);
    return cudaGetLastError() != cudaSuccess;
}
