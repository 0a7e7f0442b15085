// Smooths a series of images. While the GPU works on one, the host is meant to prepare the next,
// but a scratch buffer's cudaFree makes the two take turns. `./solver fixed` keeps the buffer.
#include <cmath>
#include <cstdio>
#include <cstring>
#include <cuda_runtime.h>

constexpr int SIDE = 4096, SWEEPS = 200, IMAGES = 12, SOURCES = 1 << 20;

__global__ void seed(float *image, const float *sources)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    image[i * (SIDE * SIDE / SOURCES)] += sources[i];
}

__global__ void relax(float *to, const float *from)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, n = SIDE * SIDE;
    to[i] = (from[(i + 1) % n] + from[(i + n - 1) % n] + from[(i + SIDE) % n] +
             from[(i + n - SIDE) % n]) / 4;
}

static void prepare(float *sources, int image)
{
    for (int i = 0; i < SOURCES; i++)
        sources[i] = (float)(std::sin(i * 0.37 + image) * std::exp(-i * 1e-6));
}

int main(int argc, char **argv)
{
    bool fixed = argc > 1 && !strcmp(argv[1], "fixed");
    const size_t bytes = sizeof(float) * SIDE * SIDE;
    float *image, *kept, *sources, *staged, corner;
    cudaMalloc(&image, bytes);
    cudaMalloc(&kept, bytes);
    cudaMalloc(&sources, SOURCES * sizeof(float));
    cudaMallocHost(&staged, IMAGES * SOURCES * sizeof(float));
    cudaMemset(image, 0, bytes);

    for (int n = 0; n < IMAGES; n++) {
        float *next = staged + n * SOURCES, *scratch = kept;
        prepare(next, n);
        if (!fixed)
            cudaMalloc(&scratch, bytes);
        cudaMemcpyAsync(sources, next, SOURCES * sizeof(float), cudaMemcpyHostToDevice);
        seed<<<SOURCES / 256, 256>>>(image, sources);
        for (int i = 0; i < SWEEPS; i++)
            relax<<<SIDE * SIDE / 256, 256>>>(i % 2 ? image : scratch, i % 2 ? scratch : image);
        if (!fixed)
            cudaFree(scratch);
    }
    cudaMemcpy(&corner, image, sizeof corner, cudaMemcpyDeviceToHost);
    printf("corner %g\n", corner);
    return cudaGetLastError() != cudaSuccess;
}
