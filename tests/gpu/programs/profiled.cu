// Only the second wait is between cudaProfilerStart and cudaProfilerStop.
#include <cuda_profiler_api.h>

static __global__ void spin(long long cycles)
{
    for (long long from = clock64(); clock64() - from < cycles;)
        continue;
}

int main()
{
    void *early, *late;
    cudaMalloc(&early, 1);
    cudaMalloc(&late, 1);
    spin<<<1, 1>>>(10000000);
    cudaFree(early);
    cudaProfilerStart();
    spin<<<1, 1>>>(10000000);
    cudaFree(late); // finds: free
    cudaProfilerStop();
    spin<<<1, 1>>>(10000000);
    return cudaDeviceSynchronize();
}
