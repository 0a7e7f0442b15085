// Launches of every form that the runtime has, often enough to be queued. It prints a checksum.
#include <cooperative_groups.h>

#include <cstdio>

struct Large {
    unsigned words[2000];
};

__device__ unsigned sum;
__constant__ unsigned addend;

static __device__ void fold(unsigned value)
{
    if (blockIdx.x == 0 && threadIdx.x == 0)
        sum = sum * 31 + value + gridDim.x + addend;
}

__global__ void bare()
{
    fold(1);
}
__global__ void mixed(char a, double b, short c)
{
    fold(a + (unsigned)b + c);
}
__global__ void large(Large block)
{
    fold(block.words[1999]);
}
__global__ void __cluster_dims__(2) paired(unsigned value)
{
    fold(value);
}

__global__ void clustered(unsigned value)
{
    fold(value + cooperative_groups::this_cluster().num_blocks());
}

static cudaError_t launch_clustered(unsigned blocks, unsigned value)
{
    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t config = {blocks, 1, 0, 0, &cluster, 1};
    return cudaLaunchKernelEx(&config, clustered, value);
}

int main()
{
    unsigned refusals = 0, result;
    Large block;

    for (unsigned round = 0; round < 200; round++) {
        for (unsigned i = 0; i < 300; i++) {
            bare<<<1 + i % 5, 32>>>();
            mixed<<<1 + round, 1>>>(i, round, i + round);
            paired<<<2 + i % 2 * 2, 1>>>(i);
        }

        for (unsigned i = 0; i < 20; i++) {
            cudaMemcpyToSymbol(addend, &i, sizeof i);
            launch_clustered(2, i);
        }

        // Neither grid is a whole number of clusters.
        paired<<<3, 1>>>(round);
        refusals += cudaGetLastError() != cudaSuccess;
        refusals += launch_clustered(3, round) != cudaSuccess;
        cudaGetLastError();

        block.words[1999] = round;
        large<<<1, 1>>>(block);
        bare<<<1, 1, 0, cudaStreamPerThread>>>();
    }

    cudaMemcpyFromSymbol(&result, sum, sizeof result);
    printf("%u refused, checksum %u\n", refusals, result);
}
