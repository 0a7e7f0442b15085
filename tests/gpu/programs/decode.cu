// A loop that the host limits: each step runs 200 tiny kernels, and reads a result back.
#include "scene.h"

constexpr int STEPS = 1000, KERNELS = 200;

// Each of these runs once, most likely while the recorder only counts.
template <int N> static __global__ void rare(int *count)
{
    for (long long from = clock64(); clock64() - from < 20 * MS;)
        continue;
    *count += N;
}

static void layers(cudaStream_t stream)
{
    for (int k = 0; k < KERNELS; k++)
        spin<<<1, 1, 0, stream>>>(1, total);
}

static void decode(cudaStream_t stream, cudaGraphExec_t graph)
{
    int *token;
    cudaMallocHost(&token, sizeof *token);

    for (int step = 0; step < STEPS; step++) {
        if (graph)
            cudaGraphLaunch(graph, stream);
        else
            layers(stream);
        if (step == STEPS / 2)
            rare<1><<<1, 1, 0, stream>>>(total);
        if (step == STEPS * 3 / 4)
            rare<2><<<1, 1, 0, stream>>>(total);

        cudaMemcpyAsync(token, total, sizeof *token, cudaMemcpyDeviceToHost, stream);
        cudaStreamSynchronize(stream);
    }
}

SCENE(launches)
{
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    decode(stream, nullptr);
}

SCENE(replays)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;

    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    layers(stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&exec, graph);
    decode(stream, exec);
}
