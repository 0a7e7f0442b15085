// `crowd WHAT [COUNT]`: the things that make recording hard. Each prints how many kernels ran.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <cuda_runtime.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

static int *ran;

__global__ void count(int *ran)
{
    atomicAdd(ran, 1);
}

static void launch(long times, cudaStream_t stream)
{
    for (long i = 0; i < times; i++)
        count<<<1, 1, 0, stream>>>(ran);
}

static void start()
{
    cudaMalloc(&ran, sizeof *ran);
    cudaMemset(ran, 0, sizeof *ran);
    cudaDeviceSynchronize();
}

static void finish()
{
    int result = 0;
    cudaDeviceSynchronize();
    cudaMemcpy(&result, ran, sizeof result, cudaMemcpyDeviceToHost);
    printf("ran %d\n", result);
    fflush(stdout);
}

static void in_threads(long each)
{
    std::vector<std::thread> threads;
    for (int i = 0; i < 32; i++)
        threads.emplace_back(launch, each, cudaStreamPerThread);
    for (std::thread &thread : threads)
        thread.join();
}

static void in_streams(long each)
{
    std::vector<cudaStream_t> streams(1000);
    for (cudaStream_t &stream : streams) {
        cudaStreamCreate(&stream);
        launch(each, stream);
    }
    for (cudaStream_t stream : streams)
        cudaStreamDestroy(stream);
}

static void in_another_context(long times)
{
    CUcontext context;
#if CUDA_VERSION >= 13000
    cuCtxCreate(&context, nullptr, 0, 0);
#else
    cuCtxCreate(&context, 0, 0);
#endif
    int *outer = ran;
    start();
    launch(times, 0);
    finish();
    cuCtxDestroy(context);
    ran = outer;
}

static void in_children(char *self, long times)
{
    if (fork() == 0)
        exit(0);
    if (fork() == 0)
        _exit(execl(self, self, "plain", "7", nullptr));
    while (wait(nullptr) > 0)
        continue;
    launch(times, 0);
}

int main(int argc, char **argv)
{
    const char *what = argv[1];
    long times = argc > 2 ? atol(argv[2]) : 100;
    start();
    if (!strcmp(what, "threads"))
        in_threads(times);
    else if (!strcmp(what, "streams"))
        in_streams(times);
    else if (!strcmp(what, "contexts"))
        in_another_context(times);
    else if (!strcmp(what, "children"))
        in_children(argv[0], times);
    else
        launch(times, 0);
    while (!strcmp(what, "forever")) {
        launch(10, 0);
        usleep(1000);
        printf("%ld\n", times += 10);
        fflush(stdout);
    }
    finish();
    if (!strcmp(what, "_exit"))
        _exit(3);
    if (!strcmp(what, "abort"))
        abort();
    if (!strcmp(what, "exec"))
        execv(argv[0], std::vector<char *>{argv[0], (char *)"plain", (char *)"7", nullptr}.data());
}
