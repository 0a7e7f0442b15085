// fix_loops LOOP: 10,000 rounds of tiny kernels that end in a read-back. They show from how many
// launches on --fix gains, and what it costs where it cannot.
#include <chrono>
#include <cstdio>
#include <functional>
#include <map>
#include <string>

__global__ void advance(int *value, int round)
{
    *value = (*value * 5 + round) % 1009;
}

int main(int argc, char **argv)
{
    int *value, round = 0, result = 0;
    cudaMalloc(&value, sizeof *value);
    cudaMemset(value, 0, sizeof *value);

    auto launch = [&](int times) {
        for (int i = 0; i < times; i++)
            advance<<<1, 1>>>(value, round);
    };
    const std::map<std::string, std::function<void()>> loops = {
        {"one", [&] { launch(1); }},
        {"four", [&] { launch(4); }},
        {"six", [&] { launch(6); }},
        {"twelve", [&] { launch(12); }},
        {"wait", [&] { launch(1), cudaDeviceSynchronize(); }},
        {"upload", [&] { cudaMemcpy(value, &round, sizeof round, cudaMemcpyHostToDevice), launch(1); }},
        {"free", [&] {
             void *scratch;
             cudaMalloc(&scratch, 256);
             launch(1);
             cudaFree(scratch);
         }},
    };
    const auto &loop = loops.at(argc > 1 ? argv[1] : "one");

    launch(1);
    cudaDeviceSynchronize();

    auto start = std::chrono::steady_clock::now();
    for (; round < 10000; round++) {
        loop();
        cudaMemcpy(&result, value, sizeof result, cudaMemcpyDeviceToHost);
    }

    std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    printf("result %d\nms %.1f\n", result, took.count());
}
