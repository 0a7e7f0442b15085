// One scene for each way in which a host comes to wait, and for waits that must be left alone.
#include "scene.h"
#include <nvtx3/nvToolsExt.h>
#include <thread>
#include <vector>

static cudaStream_t new_stream(unsigned flags = cudaStreamDefault)
{
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, flags);
    return stream;
}

SCENE(scratch_free) // traits: gain
{
    for (int i = 0; i < 8; i++) {
        void *scratch = nullptr;
        if (!mended)
            cudaMalloc(&scratch, 4096);
        nvtxRangePushA("step");
        spin<<<1, 1>>>(12 * MS, total);
        if (!mended)
            cudaFree(scratch); // finds: free warning
        nvtxRangePop();
        compute(9 * MS);
    }
}

SCENE(free_behind_busy_gpu) // traits: gain
{
    for (int i = 0; i < 6; i++) {
        void *scratch = nullptr;
        if (!mended)
            cudaMalloc(&scratch, 4096);
        spin<<<1, 1>>>(25 * MS, total);
        if (!mended)
            cudaFree(scratch); // finds: free note
    }
}

// The compiler turns the last call into a jump, so this function is on no stack.
__attribute__((noinline)) void step_and_release(void *scratch)
{
    spin<<<1, 1>>>(12 * MS, total);
    if (scratch)
        cudaFree(scratch); // finds in tail_call: free warning
}

SCENE(tail_call) // traits: gain
{
    for (int i = 0; i < 8; i++) {
        void *scratch = nullptr;
        if (!mended)
            cudaMalloc(&scratch, 4096);
        step_and_release(scratch);
        compute(9 * MS);
    }
}

SCENE(unpin) // traits: gain
{
    std::vector<char> buffer(1 << 16);
    cudaHostRegister(buffer.data(), buffer.size(), 0);
    cudaMemcpy(total, buffer.data(), sizeof *total, cudaMemcpyHostToDevice);
    spin<<<1, 1>>>(80 * MS, total);
    if (!mended)
        cudaHostUnregister(buffer.data()); // finds: free warning
    compute(60 * MS);
}

SCENE(hidden_behind_another) // traits: gain
{
    for (int i = 0; i < 8; i++) {
        void *scratch = nullptr;
        if (!mended)
            cudaMalloc(&scratch, 4096);
        spin<<<1, 1>>>(12 * MS, total);
        if (!mended) {
            cudaDeviceSynchronize(); // finds: needless-sync warning
            cudaFree(scratch);       // finds: free warning
        }
        compute(9 * MS);
    }
}

SCENE(flag_readback) // traits: gain
{
    for (int i = 0, done = 0; i < 20; i++) {
        compute(4 * MS);
        spin<<<1, 1>>>(6 * MS, total);
        if (!mended)
            cudaMemcpy(&done, total, sizeof done, cudaMemcpyDeviceToHost); // finds: readback warning
    }
}

SCENE(readback_then_wait) // traits: gain
{
    int *done;
    cudaMallocHost(&done, sizeof *done);
    cudaStream_t stream = new_stream(cudaStreamNonBlocking);
    for (int i = 0; i < 20; i++) {
        compute(4 * MS);
        spin<<<1, 1, 0, stream>>>(6 * MS, total);
        cudaMemcpyAsync(done, total, 4, cudaMemcpyDeviceToHost, stream); // finds: readback warning
        if (!mended)
            cudaStreamSynchronize(stream);
    }
}

__constant__ float coefficients[16];

SCENE(symbol_upload) // traits: gain
{
    float values[16] = {};
    for (int i = 0; i < 8; i++) {
        spin<<<1, 1>>>(12 * MS, total);
        if (mended)
            cudaMemcpyToSymbolAsync(coefficients, values, sizeof values);
        else
            cudaMemcpyToSymbol(coefficients, values, sizeof values); // finds: blocking-copy warning
        compute(9 * MS);
    }
}

SCENE(pinned_memset) // traits: gain
{
    char *pinned;
    cudaMallocHost(&pinned, 64);
    for (int i = 0; i < 8; i++) {
        spin<<<1, 1>>>(12 * MS, total);
        if (mended)
            cudaMemsetAsync(pinned, 0, 64);
        else
            cudaMemset(pinned, 0, 64); // finds: blocking-copy
        compute(9 * MS);
    }
}

SCENE(host_to_host) // traits: gain
{
    char *pinned;
    cudaMallocHost(&pinned, 1 << 16);
    for (int i = 0; i < 4; i++) {
        spin<<<1, 1>>>(12 * MS, total);
        if (!mended)
            cudaMemcpy(pinned, pinned + 8192, 8192, cudaMemcpyDefault); // finds: blocking-copy
        compute(9 * MS);
    }
}

SCENE(pageable_upload)
{
    const size_t bytes = 32 << 20;
    char *host, *device;
    cudaMalloc(&device, bytes); // The uploads differ in size, so none is a repeat.
    if (mended)
        cudaMallocHost(&host, bytes);
    else
        host = (char *)memset(malloc(bytes), 1, bytes);
    cudaStream_t s = new_stream();
    for (int i = 0; i < 8; i++) {
        spin<<<1, 1, 0, s>>>(12 * MS, total);
        cudaMemcpyAsync(device, host, bytes - i, cudaMemcpyDefault, s); // finds: pageable-copy warning
        compute(9 * MS);
    }
}

SCENE(checked_launches) // traits: gain
{
    cudaStream_t stream = new_stream();
    for (int i = 0; i < 16; i++) {
        spin<<<1, 1, 0, stream>>>(6 * MS, total);
        if (!mended)
            cudaStreamSynchronize(stream); // finds: needless-sync warning
        compute(5 * MS);
    }
}

SCENE(wait_orders_streams) // traits: healthy
{
    cudaStream_t streams[] = {new_stream(), new_stream()};
    for (int i = 0; i < 8; i++) {
        spin<<<1, 1, 0, streams[i % 2]>>>(10 * MS, total);
        cudaStreamSynchronize(streams[i % 2]); // finds: sync note
        compute(8 * MS);
    }
}

SCENE(wait_guards_managed) // traits: healthy
{
    int *shared;
    cudaMallocManaged(&shared, sizeof *shared);
    for (int i = 0; i < 8; i++) {
        spin<<<1, 1>>>(10 * MS, shared);
        cudaDeviceSynchronize(); // finds: sync note
        compute(8 * MS + *shared);
    }
}

SCENE(wait_guards_mapped) // traits: healthy
{
    int *pinned;
    cudaMallocHost(&pinned, sizeof *pinned);
    *pinned = 0;
    for (int i = 0; i < 8; i++) {
        spin<<<1, 1>>>(10 * MS, pinned);
        cudaDeviceSynchronize(); // finds: sync note
        compute(8 * MS + *pinned);
    }
}

__global__ void say(int step)
{
    printf("step %d\n", step);
}

SCENE(wait_flushes_printf) // traits: healthy
{
    for (int i = 0; i < 8; i++) {
        say<<<1, 1>>>(i);
        spin<<<1, 1>>>(10 * MS, total);
        cudaDeviceSynchronize(); // finds: sync note
        compute(8 * MS);
    }
}

SCENE(wait_for_event_timer) // traits: healthy
{
    cudaEvent_t from, to;
    cudaEventCreate(&from);
    cudaEventCreate(&to);
    for (int i = 0; i < 8; i++) {
        float ms;
        cudaEventRecord(from);
        spin<<<1, 1>>>(10 * MS, total);
        cudaEventRecord(to);
        cudaEventSynchronize(to); // finds: sync note
        cudaEventElapsedTime(&ms, from, to);
        compute(8 * MS);
    }
}

SCENE(polling) // traits: healthy
{
    for (int i = 0; i < 3; i++) {
        spin<<<1, 1>>>(60 * MS, total);
        while (cudaStreamQuery(0) == cudaErrorNotReady) // finds: sync note
            continue;
    }
}

SCENE(blocking_launches) // traits: gain env=CUDA_LAUNCH_BLOCKING=1
{
    for (int i = 0; i < 8; i++) {
        spin<<<1, 1>>>(12 * MS, total); // finds: launch-blocking warning
        compute(9 * MS);
    }
}

SCENE(full_queue)
{
    spin<<<1, 1>>>(80 * MS, total);
    for (int i = 0; i < (mended ? 500 : 1200); i++)
        spin<<<1, 1>>>(2000, nullptr); // finds: queue-full
}

__global__ void recurse(int *out, int at)
{
    volatile char frame[12000];
    frame[at] = 0;
    *out += frame[at];
}

SCENE(growing_stack)
{
    if (mended) {
        recurse<<<1, 1>>>(total, 0);
        cudaDeviceSynchronize();
    }
    spin<<<1, 1>>>(90 * MS, total);
    recurse<<<1, 1>>>(total, 0); // finds: reconfigure warning
    compute(60 * MS);
}

SCENE(new_limit)
{
    if (mended)
        cudaDeviceSetLimit(cudaLimitStackSize, 4096);
    spin<<<1, 1>>>(90 * MS, total);
    if (!mended)
        cudaDeviceSetLimit(cudaLimitStackSize, 4096); // finds: reconfigure warning
    compute(60 * MS);
}

static const char late_ptx[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                               ".visible .entry late() { ret; }\n";

SCENE(late_module)
{
    cudaLibrary_t library;
    cudaKernel_t late;
    cudaLibraryLoadData(&library, late_ptx, nullptr, nullptr, 0, nullptr, nullptr, 0);
    cudaLibraryGetKernel(&late, library, "late");
    if (mended)
        cudaLaunchKernel((void *)late, 1, 1, nullptr, 0, 0);
    spin<<<1, 1>>>(200 * MS, total);
    cudaLaunchKernel((void *)late, 1, 1, nullptr, 0, 0); // finds: module-load warning
    compute(100 * MS);
}

SCENE(repeated_pinning)
{
    char *pinned = nullptr;
    for (int i = 0; i < 8; i++) {
        if (!mended || !pinned)
            cudaMallocHost(&pinned, 32 << 20); // finds: slow-alloc warning
        cudaMemcpy(pinned, total, sizeof *total, cudaMemcpyDeviceToHost);
        if (!mended)
            cudaFreeHost(pinned); // finds: slow-alloc
    }
}

SCENE(legacy_between_streams) // traits: gain
{
    cudaStream_t streams[] = {new_stream(), new_stream(), new_stream()};
    for (cudaStream_t stream : streams) {
        spin<<<1, 1, 0, stream>>>(40 * MS, total);
        spin<<<1, 1, 0, mended ? stream : 0>>>(1000, nullptr); // finds: default-stream warning
    }
}

// Each of these kernels fills the GPU, so the legacy stream costs them nothing.
SCENE(legacy_between_full_kernels) // traits: gain
{
    cudaDeviceProp gpu;
    cudaGetDeviceProperties(&gpu, 0);
    int blocks = gpu.multiProcessorCount * (gpu.maxThreadsPerMultiProcessor / 512);
    cudaStream_t streams[] = {new_stream(), new_stream(), new_stream()};
    for (cudaStream_t stream : streams) {
        spin<<<blocks, 512, 0, stream>>>(40 * MS, total);
        spin<<<1, 1, 0, mended ? stream : 0>>>(1000, nullptr); // finds: default-stream note
    }
}

SCENE(graph_with_free) // traits: gain
{
    cudaStream_t stream = new_stream(), side = new_stream();
    cudaEvent_t fork, join;
    cudaEventCreate(&fork);
    cudaEventCreate(&join);
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    spin<<<1, 1, 0, stream>>>(4 * MS, total);
    cudaEventRecord(fork, stream);
    cudaStreamWaitEvent(side, fork);
    spin<<<1, 1, 0, side>>>(8 * MS, total);
    spin<<<1, 1, 0, stream>>>(6 * MS, total);
    cudaEventRecord(join, side);
    cudaStreamWaitEvent(stream, join);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&exec, graph);
    for (int i = 0; i < 8; i++) {
        void *scratch = nullptr;
        if (!mended)
            cudaMalloc(&scratch, 4096);
        cudaGraphLaunch(exec, stream);
        if (!mended)
            cudaFree(scratch); // finds: free warning
        compute(9 * MS);
    }
}

SCENE(free_waits_for_other_thread)
{
    std::thread worker([] {
        spin<<<1, 1, 0, cudaStreamPerThread>>>(120 * MS, total);
        cudaStreamSynchronize(cudaStreamPerThread); // finds: sync note
        compute(MS);
    });
    void *scratch;
    cudaMalloc(&scratch, 4096);
    compute(20 * MS);
    if (!mended)
        cudaFree(scratch); // finds: free warning
    compute(90 * MS);
    worker.join();
}

// While cudaFree waits, the other thread cannot even launch.
SCENE(free_locks_out_other_thread) // traits: gain
{
    void *scratch;
    cudaMalloc(&scratch, 4096);
    cudaStream_t stream = new_stream(cudaStreamNonBlocking);
    std::thread worker([stream] {
        compute(10 * MS);
        spin<<<1, 1, 0, stream>>>(90 * MS, total);
        compute(MS);
    });
    spin<<<1, 1>>>(100 * MS, total);
    if (!mended)
        cudaFree(scratch); // finds: free warning
    worker.join();
}

SCENE(host_function_then_wait) // traits: healthy
{
    cudaStream_t stream = new_stream();
    for (int i = 0; i < 4; i++) {
        spin<<<1, 1, 0, stream>>>(5 * MS, total);
        cudaLaunchHostFunc(stream, [](void *) { compute(10 * MS); }, nullptr);
        spin<<<1, 1, 0, stream>>>(5 * MS, total);
        cudaLaunchHostFunc(stream, [](void *) { compute(10 * MS); }, nullptr);
        cudaStreamSynchronize(stream); // finds: sync note
        compute(10 * MS);
    }
}

SCENE(pool_free) // traits: healthy
{
    for (int i = 0; i < 6; i++) {
        void *scratch;
        cudaMallocAsync(&scratch, 4096, 0);
        spin<<<1, 1>>>(12 * MS, total);
        if (i % 2)
            cudaFree(scratch);
        else
            cudaFreeAsync(scratch, 0);
        compute(9 * MS);
    }
}

SCENE(reset) // traits: healthy
{
    spin<<<1, 1>>>(20 * MS, total);
    cudaDeviceReset();
    cudaMalloc(&total, sizeof *total);
    cudaMemset(total, 0, sizeof *total);
    spin<<<1, 1>>>(20 * MS, total);
}

// The copy is on the legacy stream too, so it also keeps the streams apart.
SCENE(copy_between_streams) // traits: gain
{
    cudaStream_t streams[] = {new_stream(), new_stream(), new_stream()};
    int *slot, value = 0;
    cudaMalloc(&slot, sizeof *slot);
    for (cudaStream_t stream : streams) {
        if (mended)
            cudaMemcpyAsync(slot, &value, 4, cudaMemcpyDefault, stream);
        else
            cudaMemcpy(slot, &value, 4, cudaMemcpyDefault); // finds: blocking-copy warning
        spin<<<1, 1, 0, stream>>>(40 * MS, total);
    }
}

// With the free gone, only the wait guards the download.
SCENE(wait_after_free)
{
    int *seen;
    cudaMallocHost(&seen, sizeof *seen);
    for (int i = 0; i < 6; i++) {
        void *scratch = nullptr;
        if (!mended)
            cudaMalloc(&scratch, 4096);
        spin<<<1, 1>>>(12 * MS, total);
        cudaMemcpyAsync(seen, total, sizeof *seen, cudaMemcpyDeviceToHost);
        compute(MS);
        cudaFree(scratch); // finds: free note
        cudaStreamSynchronize(0);
        compute(9 * MS + *seen);
    }
}

SCENE(free_in_worker) // traits: gain
{
    std::thread([] {
        for (int i = 0; i < 8; i++) {
            void *scratch = nullptr;
            if (!mended)
                cudaMalloc(&scratch, 4096);
            spin<<<1, 1>>>(12 * MS, total);
            if (!mended)
                cudaFree(scratch); // finds: free warning
            compute(9 * MS);
        }
    }).join();
}

SCENE(checks_in_two_threads)
{
    auto steps = [] {
        for (int i = 0; i < 16; i++) {
            spin<<<1, 1, 0, cudaStreamPerThread>>>(6 * MS, total);
            if (!mended)
                cudaStreamSynchronize(cudaStreamPerThread); // finds: needless-sync warning
            compute(5 * MS);
        }
    };
    std::thread first(steps), second(steps);
    first.join();
    second.join();
}

SCENE(polling_two_streams) // traits: healthy
{
    cudaStream_t a = new_stream(), b = new_stream();
    spin<<<1, 1, 0, a>>>(30 * MS, total);
    spin<<<1, 1, 0, b>>>(150 * MS, total);
    while (cudaStreamQuery(a) + cudaStreamQuery(b) != cudaSuccess) // finds: sync note
        continue;
}
