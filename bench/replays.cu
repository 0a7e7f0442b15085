// `replays NODES` prints the time of one step in nanoseconds, the median of a thousand. A step
// replays a graph of so many tiny kernels, and reads four bytes back, as a decoder does.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>

constexpr int STEPS = 1000;

__global__ void count(int *total)
{
    *total += 1;
}

int main(int argc, char **argv)
{
    int nodes = argc > 1 ? atoi(argv[1]) : 280;
    int *total, *seen;
    cudaStream_t stream;
    cudaMalloc(&total, sizeof *total);
    cudaMallocHost(&seen, sizeof *seen);
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);

    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int i = 0; i < nodes; i++)
        count<<<1, 1, 0, stream>>>(total);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&exec, graph);

    std::vector<double> ns;
    for (int step = 0; step < STEPS; step++) {
        auto from = std::chrono::steady_clock::now();
        cudaGraphLaunch(exec, stream);
        cudaMemcpyAsync(seen, total, sizeof *seen, cudaMemcpyDeviceToHost, stream);
        cudaStreamSynchronize(stream);
        std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - from;
        ns.push_back(took.count());
    }

    std::sort(ns.begin(), ns.end());
    printf("ns_per_step %.0f\n", ns[STEPS / 2]);
    return cudaGetLastError() != cudaSuccess;
}
