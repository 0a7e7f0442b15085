// Work that CUPTI does not show kernel by kernel: graphs, and what runs beside a resident kernel.
#include "scene.h"

static __global__ void serve(long long ns)
{
    for (long long slept = 0; slept < ns; slept += MS)
        __nanosleep(MS);
}

static cudaStream_t side_stream()
{
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return stream;
}

SCENE(graph_downloads)
{
    cudaStream_t stream = side_stream();
    for (int i = 0; i < 500; i++)
        spin<<<1, 1, 0, stream>>>(1, nullptr);

    int seen;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int i = 0; i < 4; i++)
        spin<<<1, 1, 0, stream>>>(2 * MS, total);
    cudaMemcpyAsync(&seen, total, sizeof seen, cudaMemcpyDeviceToHost, stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&exec, graph);

    for (int i = 0; i < 20; i++) {
        cudaGraphLaunch(exec, stream); // mark: graph
        compute(6 * MS);
        cudaStreamSynchronize(stream);
    }
}

// Loading a kernel's code waits for the GPU, so `serve` runs briefly first.
static void start_server()
{
    serve<<<1, 1>>>(0);
    spin<<<1, 1>>>(1, total);
    serve<<<1, 1>>>(20000 * MS); // mark: serve
    compute(MS);
}

SCENE(wait_behind_server)
{
    start_server();
    cudaDeviceSynchronize(); // mark: wait_behind_server
}

SCENE(free_behind_server)
{
    start_server();
    cudaFree(total); // mark: free_behind_server
}

static void work_beside_server(int launches_per_wait, long long pause_ns)
{
    cudaStream_t stream = side_stream();
    start_server();

    for (;;) {
        for (int i = 0; i < launches_per_wait; i++)
            spin<<<1, 1, 0, stream>>>(1, total);
        cudaStreamSynchronize(stream);
        compute(pause_ns);
    }
}

SCENE(trickle_beside_server)
{
    work_beside_server(1, 10 * MS);
}

SCENE(flood_beside_server)
{
    work_beside_server(100, 0);
}
