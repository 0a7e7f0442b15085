// fix_tiny [upload]: the worst case, 1,000 steps whose waits are too short to be worth removing.
// Each launches an empty kernel, and either allocates and frees or uploads.
#include <chrono>
#include <cstdio>

__global__ void nothing()
{
}

int main(int argc, char **)
{
    void *kept, *scratch;
    cudaMalloc(&kept, 256);
    auto start = std::chrono::steady_clock::now();
    for (int step = -2000; step < 1000; step++) {
        if (step == 0)
            start = std::chrono::steady_clock::now();
        if (argc > 1)
            cudaMemcpy(kept, &step, sizeof step, cudaMemcpyHostToDevice);
        else
            cudaMalloc(&scratch, 256);
        nothing<<<1, 1>>>();
        if (argc == 1)
            cudaFree(scratch);
    }
    cudaError_t error = cudaDeviceSynchronize();
    std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    printf("result %d\nms %.1f\n", error, took.count());
}
