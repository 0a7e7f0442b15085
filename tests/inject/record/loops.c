/* loops SCENE SECONDS: a loop that the host paces. It goes on until CUPTI has stopped timing
 * kernels, and then does what SCENE says, or else until the time is up. It prints how many kernels
 * it launched, and whether that stop came. */
#include <dlfcn.h>
#include <string.h>

#include "standin.h"

enum { LAUNCHES_PER_STEP = 16, MIN_STEPS = 20 };

#define HOST_NS_PER_LAUNCH (MS / 50)

static CUfunction layer, rare;
static bool (*times_kernels)(void);
static long launches;

static int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static void dispatch(void)
{
    for (int64_t until_ns = now_ns() + HOST_NS_PER_LAUNCH; now_ns() < until_ns;)
        continue;
}

/* The last kernel does `last`. */
static __attribute__((noinline)) CUresult step(struct task last)
{
    for (int i = 0; i < LAUNCHES_PER_STEP; i++) {
        void *parameters[] = {i == LAUNCHES_PER_STEP - 1 ? &last : &(struct task){0}};

        dispatch();
        CHECK(cuLaunchKernel(layer, 1, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL)); /* mark: layer */
        launches++;
    }
    return cuCtxSynchronize(); /* mark: wait */
}

static struct task task_of(const char *scene)
{
    if (strcmp(scene, "slow") == 0)
        return (struct task){.ns = 300 * MS};
    if (strcmp(scene, "fault") == 0)
        return (struct task){.fault = CUDA_ERROR_ILLEGAL_ADDRESS};
    return (struct task){0};
}

static void do_something_new(const char *scene)
{
    void *parameters[] = {&(struct task){.ns = 100 * MS}};

    if (strcmp(scene, "new") == 0) {
        CHECK(cuLaunchKernel(rare, 1, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL)); /* mark: rare */
        launches++;
    }
    if (strcmp(scene, "no-wait") == 0) {
        void (*push_range)(const char *);

        *(void **)&push_range = dlsym(RTLD_DEFAULT, "whywait_push_range");
        push_range("whywait:no-wait");
    }
    if (strcmp(scene, "copy") == 0) {
        static char bytes[1 << 16];
        CUdeviceptr memory;

        CHECK(cuMemAlloc(&memory, sizeof bytes));
        CHECK(cuMemcpyHtoD(memory, bytes, sizeof bytes));
    }
    if (strcmp(scene, "refused") == 0)
        cuLaunchKernel(layer, 1, 1, 1, 2048, 1, 1, 0, NULL, parameters, NULL); /* mark: refused */
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;

    standin_start(0);
    layer = standin_kernel("layer");
    rare = standin_kernel("rare");

    void *cupti = dlopen("libcupti.so.13", RTLD_NOW | RTLD_NOLOAD);
    *(void **)&times_kernels = dlsym(cupti, "standin_times_kernels");

    int64_t deadline_ns = now_ns() + (int64_t)(strtod(argv[2], NULL) * 1000 * MS);
    int steps_left = MIN_STEPS;
    bool has_stopped = false;

    while (steps_left > 0) {
        struct task last = {0};

        if (!has_stopped && !times_kernels()) {
            has_stopped = true;
            last = task_of(argv[1]);
            do_something_new(argv[1]);
        }
        if (step(last) != CUDA_SUCCESS)
            break;
        if (has_stopped || now_ns() > deadline_ns)
            steps_left--;
    }
    printf("%ld %s\n", launches, has_stopped ? "counted" : "timed");
    return strcmp(argv[1], "no-wait") == 0 && !times_kernels();
}
