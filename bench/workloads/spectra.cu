// For each block of a signal: cuFFT's spectra of its channels, then cuSOLVER's eigenvalues of their
// covariance. With the argument `fixed` it follows the advice of its report, but for the two
// readbacks: one of them is cuSOLVER's.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cublas_v2.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <nvtx3/nvToolsExt.h>
#include <vector>

constexpr int CHANNELS = 64, SAMPLES = 1 << 16, BLOCKS = 40;
constexpr size_t BLOCK_BYTES = sizeof(cuComplex) * CHANNELS * SAMPLES;

static bool fixed;
static cublasHandle_t blas;
static cusolverDnHandle_t solver;
static cufftHandle plan;
static cuComplex *signal_on_gpu, *covariance, *scratch;
static float *eigenvalues;
static int *status, scratch_items;

static void check(int result, int line)
{
    if (result)
        fprintf(stderr, "line %d: error %d\n", line, result), exit(1);
}
#define CHECK(call) check(call, __LINE__)

static void make_plan_and_scratch()
{
    CHECK(cufftPlan1d(&plan, SAMPLES, CUFFT_C2C, CHANNELS));
    CHECK(cudaMalloc(&scratch, sizeof *scratch * scratch_items));
}

static float analyse(const std::vector<cuComplex> &block)
{
    const float one = 1, zero = 0;
    float largest;
    if (fixed) {
        CHECK(cudaMemcpyAsync(signal_on_gpu, block.data(), BLOCK_BYTES, cudaMemcpyHostToDevice));
    } else {
        make_plan_and_scratch();
        CHECK(cudaMemcpy(signal_on_gpu, block.data(), BLOCK_BYTES, cudaMemcpyHostToDevice));
    }
    CHECK(cufftExecC2C(plan, signal_on_gpu, signal_on_gpu, CUFFT_FORWARD));
    CHECK(cublasCherk(blas, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_C, CHANNELS, SAMPLES, &one,
                      signal_on_gpu, SAMPLES, &zero, covariance, CHANNELS));
    CHECK(cusolverDnCheevd(solver, CUSOLVER_EIG_MODE_NOVECTOR, CUBLAS_FILL_MODE_LOWER, CHANNELS,
                           covariance, CHANNELS, eigenvalues, scratch, scratch_items, status));
    CHECK(cudaMemcpy(&largest, eigenvalues + CHANNELS - 1, sizeof largest, cudaMemcpyDeviceToHost));
    if (!fixed) {
        CHECK(cudaFree(scratch));
        CHECK(cufftDestroy(plan));
    }
    return largest;
}

int main(int argc, char **argv)
{
    fixed = argc > 1 && !strcmp(argv[1], "fixed");
    std::vector<cuComplex> block(CHANNELS * SAMPLES);
    for (cuComplex &sample : block)
        sample.x = (float)drand48() - 0.5f;
    CHECK(cublasCreate(&blas));
    CHECK(cusolverDnCreate(&solver));
    CHECK(cudaMalloc(&signal_on_gpu, BLOCK_BYTES));
    CHECK(cudaMalloc(&covariance, sizeof *covariance * CHANNELS * CHANNELS));
    CHECK(cudaMalloc(&eigenvalues, sizeof *eigenvalues * CHANNELS));
    CHECK(cudaMalloc(&status, sizeof *status));
    CHECK(cusolverDnCheevd_bufferSize(solver, CUSOLVER_EIG_MODE_NOVECTOR, CUBLAS_FILL_MODE_LOWER,
                                      CHANNELS, covariance, CHANNELS, eigenvalues, &scratch_items));
    if (fixed) {
        make_plan_and_scratch();
        CHECK(cudaHostRegister(block.data(), BLOCK_BYTES, cudaHostRegisterDefault));
    }
    double sum = analyse(block);

    nvtxRangePushA("steady");
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < BLOCKS; i++)
        sum += analyse(block);
    std::chrono::nanoseconds took = std::chrono::steady_clock::now() - start;
    nvtxRangePop();
    printf("power %g\nsteady_ns %lld\n", sum, (long long)took.count());
}
