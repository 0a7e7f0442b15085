// For each field, one kernel reads it from an array of structs and one from an array of its own.
// Each thread makes exactly one load, so a profiler's sectors per request are one warp's.
#include <cstdio>

enum { BLOCKS = 64, THREADS = 256, MOST_BYTES = 64 };

struct Particle {
    double x, y;
    int n;
};

struct Point {
    float x, y, z;
};

struct Texel {
    unsigned char kind;
    short height;
    unsigned short shade;
};

struct Body {
    float4 position;
    float2 spin;
    double mass;
    float rest[8];
};

#define FIELDS(X)  \
    X(Particle, x) \
    X(Particle, n) \
    X(Point, y) X(Texel, kind) X(Texel, height) X(Body, position) X(Body, spin) X(Body, mass)

#define DEFINE(Type, field)                                                             \
    extern "C" __global__ void structs_##Type##_##field(const Type *in,                 \
                                                        decltype(Type::field) *out)     \
    {                                                                                   \
        int i = blockIdx.x * blockDim.x + threadIdx.x;                                  \
        out[i] = in[i].field;                                                           \
    }                                                                                   \
    extern "C" __global__ void arrays_##Type##_##field(const decltype(Type::field) *in, \
                                                       decltype(Type::field) *out)      \
    {                                                                                   \
        int i = blockIdx.x * blockDim.x + threadIdx.x;                                  \
        out[i] = in[i];                                                                 \
    }
FIELDS(DEFINE)

#define LAUNCH(Type, field)                                                                  \
    structs_##Type##_##field<<<BLOCKS, THREADS>>>((Type *)in, (decltype(Type::field) *)out); \
    arrays_##Type##_##field<<<BLOCKS, THREADS>>>((decltype(Type::field) *)in,                \
                                                 (decltype(Type::field) *)out);

int main()
{
    void *in, *out;
    cudaMalloc(&in, BLOCKS * THREADS * MOST_BYTES);
    cudaMalloc(&out, BLOCKS * THREADS * MOST_BYTES);
    cudaMemset(in, 0, BLOCKS * THREADS * MOST_BYTES);
    FIELDS(LAUNCH)
    cudaError_t result = cudaDeviceSynchronize();
    if (result != cudaSuccess)
        fprintf(stderr, "%s\n", cudaGetErrorString(result));
    return result != cudaSuccess;
}
