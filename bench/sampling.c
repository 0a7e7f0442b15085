/* The native program of bench/sampling.py. It answers each line of input with the seconds that a
 * fixed sum took, 20 frames deep. */
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

enum { DEPTH = 20, TERMS = 20000000 };

static double now_s(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static __attribute__((noinline)) double sum(int depth)
{
    volatile double total = 0;

    if (depth > 0)
        total = sum(depth - 1);
    for (int i = 0; depth == 0 && i < TERMS; i++)
        total += i;
    return total;
}

int main(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        return 1;

    int (*init)(unsigned) = (int (*)(unsigned))dlsym(driver, "cuInit");
    if (init(0) != 0)
        return 1;

    while (getchar() == '\n') {
        double start_s = now_s();
        sum(DEPTH);
        printf("%f\n", now_s() - start_s);
        fflush(stdout);
    }
    return 0;
}
