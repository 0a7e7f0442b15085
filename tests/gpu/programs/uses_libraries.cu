// Waits inside libraries. For the marks, see tests/marks.py.
#include <cstdio>
#include <cub/util_allocator.cuh>
#include <cublas_v2.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include "whywait.h"

constexpr int N = 1 << 16, SIDE = 64;

static __global__ void spin(long long cycles)
{
    for (long long from = clock64(); clock64() - from < cycles;)
        continue;
}

static void busy()
{
    spin<<<1, 1>>>(10000000);
}

static void use_thrust(thrust::device_vector<float> &v)
{
    busy();
    thrust::sequence(v.begin(), v.end()); // finds: needless-sync, par_nosync
    busy();
    printf("%g\n", thrust::reduce(v.begin(), v.end())); // finds: readback, cub::DeviceReduce
    busy();
    thrust::sort(v.begin(), v.end()); // finds: free, caching allocator
    busy();
    whywait::no_wait region;
    thrust::sequence(thrust::cuda::par_nosync, v.begin(), v.end());
}

static void use_cub()
{
    cub::CachingDeviceAllocator allocator;
    void *scratch;
    allocator.DeviceAllocate(&scratch, N);
    allocator.DeviceFree(scratch);
    busy();
    allocator.FreeAllCached(); // finds: free, temporary storage
}

static void use_cublas(cublasHandle_t handle, float *x)
{
    float norm;
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST);
    busy();
    cublasSdot(handle, N, x, 1, x, 1, &norm); // finds: readback, CUBLAS_POINTER_MODE_DEVICE
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
    whywait::no_wait region;
    cublasSdot(handle, N - 1, x, 1, x, 1, x + N - 1);
}

static void use_cufft(float *x)
{
    cufftHandle plan;
    cufftPlan1d(&plan, N / 2, CUFFT_C2C, 1);
    cufftExecC2C(plan, (cufftComplex *)x, (cufftComplex *)x, CUFFT_FORWARD);
    busy();
    cufftDestroy(plan); // finds: free, each plan once
}

static void use_cusolver(float *x)
{
    cusolverDnHandle_t handle;
    cusolverDnCreate(&handle);
    float *values = x + SIDE * SIDE, *work = x + 2 * SIDE * SIDE;
    cusolverDnSpotrf(handle, CUBLAS_FILL_MODE_LOWER, SIDE, x, SIDE, work, N / 2, (int *)values);
    busy();
    cusolverDnDestroy(handle); // finds: free, keep the handle
}

int main()
{
    thrust::device_vector<float> v(N);
    float *x = thrust::raw_pointer_cast(v.data());
    cublasHandle_t handle;
    cublasCreate(&handle);
    for (int round = 0; round < 3; round++) {
        use_thrust(v);
        use_cub();
        use_cublas(handle, x);
        use_cufft(x);
        use_cusolver(x);
    }
    cudaDeviceSynchronize();
    whywait::no_wait region;
    return v[0] == 42; // finds: no-wait-violated, readback
}
