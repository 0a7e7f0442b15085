// `mpi_timer LIBRARY` times a launch with that MPI's clock. For the marks, see tests/marks.py.
#include <cstdio>
#include <dlfcn.h>

__global__ void spin(long long cycles)
{
    for (long long from = clock64(); clock64() - from < cycles;)
        continue;
}

int main(int, char **argv)
{
    auto wtime = (double (*)())dlsym(dlopen(argv[1], RTLD_NOW), "MPI_Wtime");
    spin<<<1, 1>>>(0);
    cudaDeviceSynchronize();
    double from = wtime();
    spin<<<1, 1>>>(100000000);
    printf("%f\n", wtime() - from); // finds: timer-misses-work
    return cudaDeviceSynchronize();
}
