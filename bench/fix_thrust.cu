// fix_thrust [nosync]: a loop of Thrust algorithms on a temporary vector, beside host work.
// With the default policy each algorithm waits explicitly, so only the cost of allocating can go.
// With par_nosync the vector's destructor is what waits.
#include <chrono>
#include <cstdio>
#include <thread>

#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>
#include <thrust/transform.h>

using vector = thrust::device_vector<unsigned>;

struct scrambled {
    unsigned step;
    __device__ unsigned operator()(unsigned i) const
    {
        return (i + step) * 2654435761u;
    }
};

struct added {
    __device__ unsigned operator()(unsigned a, unsigned b) const
    {
        return a + b;
    }
};

template <class Policy> static void add_sorted(Policy policy, vector &sums, unsigned step)
{
    vector keys(sums.size());
    thrust::tabulate(policy, keys.begin(), keys.end(), scrambled{step});
    thrust::sort(policy, keys.begin(), keys.end());
    thrust::inclusive_scan(policy, keys.begin(), keys.end(), keys.begin());
    thrust::transform(policy, sums.begin(), sums.end(), keys.begin(), sums.begin(), added{});
}

int main(int argc, char **)
{
    vector sums(100000000);
    auto start = std::chrono::steady_clock::now();
    for (unsigned step = 0; step <= 50; step++) {
        if (argc > 1)
            add_sorted(thrust::cuda::par_nosync, sums, step);
        else
            add_sorted(thrust::cuda::par, sums, step);
        std::this_thread::sleep_for(std::chrono::milliseconds(3)); // stands for host work
        if (step == 0) // it loaded the kernels
            start = std::chrono::steady_clock::now();
    }
    unsigned result = sums[sums.size() / 3];
    std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    printf("result %u\nms %.1f\n", result, took.count());
}
