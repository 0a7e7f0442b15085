// What the library adds to 1,000 launches, which in milliseconds is microseconds per launch. Runs
// differ by more than that, so one process alternates between cuLaunchKernel as a program finds it
// and the driver's own. Without --fix the two are the same, and the figure is the method's noise.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

#include <cuda.h>
#include <dlfcn.h>

using launcher = decltype(&cuLaunchKernel);

__global__ void nothing()
{
}

static double thousand_ms(launcher launch, CUfunction function)
{
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < 1000; i++)
        launch(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
    std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    cudaDeviceSynchronize();
    return took.count();
}

int main()
{
    CUfunction function;
    void *scratch;
    cudaMalloc(&scratch, 256);
    cudaGetFuncBySymbol(&function, (const void *)nothing);
    cudaFree(scratch);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    auto libc_dlsym = (decltype(&dlsym))dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5");
    launcher found = (launcher)dlsym(driver, "cuLaunchKernel");
    launcher bare = (launcher)libc_dlsym(driver, "cuLaunchKernel");
    std::vector<double> added;
    for (int round = 0; round < 75; round++) {
        double before = thousand_ms(bare, function);
        double between = thousand_ms(found, function);
        added.push_back(between - (before + thousand_ms(bare, function)) / 2);
    }
    std::sort(added.begin(), added.end());
    fprintf(stderr, "%s\n", found == bare ? "not wrapped" : "wrapped");
    printf("result %d\nms %.3f\n", cudaGetLastError(), added[added.size() / 2]);
}
