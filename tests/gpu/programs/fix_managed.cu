// Only the free's hidden wait protects the read of a __managed__ variable.
#include <cstdio>

__managed__ int steps;

__global__ void step()
{
    for (long long start = clock64(); clock64() - start < 50000000;)
        continue;
    steps++;
}

int main()
{
    for (int i = 0; i < 3; i++) {
        void *scratch;
        cudaMalloc(&scratch, 256);
        step<<<1, 1>>>();
        cudaFree(scratch);
        printf("%d\n", steps);
    }
}
