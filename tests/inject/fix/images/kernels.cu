// The source of the images here, made with nvcc 13.0 and -arch=sm_90 -fatbin:
//   zstd.fatbin      -Xfatbin -compress-all
//   lz4.fatbin       -Xfatbin -compress-all --compress-mode=speed -DMANAGED
//   indirect.fatbin  -G -DINDIRECT
#include <cassert>
#include <cstdio>

__device__ __noinline__ void say(int value)
{
    printf("%d\n", value);
}

extern "C" __global__ void quiet(int *cell)
{
    assert(*cell);
}

extern "C" __global__ void loud(int *cell)
{
    say(*cell);
}

#ifdef MANAGED
__managed__ int steps;
#endif

#ifdef INDIRECT
__device__ void (*chosen)(int) = say;

extern "C" __global__ void indirect(int *cell)
{
    chosen(*cell);
}
#endif
