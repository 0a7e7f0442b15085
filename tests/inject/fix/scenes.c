/* scenes NAME: small programs that each lean on one hidden wait, or on one duty of --fix.
 * What a scene prints must not depend on --fix. */
#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fold.h"

#define LONG_NS (150 * MS)
#define SCENE(name)          \
    void scene_##name(void); \
    void scene_##name(void)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static CUcontext context;
static CUfunction fold;
static CUdeviceptr cell;
static const char *argument;

static void say(uint64_t value)
{
    printf("%" PRIu64 "\n", value);
}

static CUdeviceptr allocated(size_t bytes)
{
    CUdeviceptr address;
    CHECK(cuMemAlloc(&address, bytes));
    return address;
}

static void start(CUdevice device)
{
    context = standin_start(device);
    fold = fold_from(QUIET_PTX);
    cell = allocated(8);
    CHECK(cuMemsetD8(cell, 0, 8));
    CHECK(cuCtxSynchronize());
}

static uint64_t read_cell(CUstream stream)
{
    uint64_t value;
    CHECK(cuMemcpyDtoHAsync(&value, cell, sizeof value, stream));
    CHECK(cuStreamSynchronize(stream));
    return value;
}

static CUstream new_stream(void)
{
    CUstream stream;
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

static void fold_slowly(CUdeviceptr to)
{
    launch_fold(fold, NULL, (struct task){.ns = LONG_NS, .to = to, .value = 7});
}

__attribute__((noinline)) static void free_scratch(void)
{
    CHECK(cuMemFree(allocated(256))); /* site: scratch */
}

static void upload(CUdeviceptr to, uint64_t value)
{
    CHECK(cuMemcpyHtoD(to, &value, sizeof value));
}

/* Work is pending that only a free's wait would have finished. */
static void free_behind_kernel(void)
{
    fold_slowly(cell);
    free_scratch();
}

SCENE(descriptors)
{
    for (uint64_t step = 1; step <= 4; step++) {
        CUdeviceptr descriptor = allocated(64);
        upload(descriptor, step);
        launch_fold(fold, NULL, (struct task){.ns = LONG_NS, .to = cell, .from = descriptor});
        CHECK(cuMemFree(descriptor)); /* site: descriptor */
    }

    say(read_cell(NULL));
}

SCENE(host_work_between)
{
    for (int step = 0; step < 3; step++) {
        free_behind_kernel();
        host_work(LONG_NS);
    }
    say(read_cell(NULL));
}

SCENE(one_source)
{
    static uint64_t source[(2 << 20) / sizeof(uint64_t)];
    CUdeviceptr target = allocated(sizeof source);

    for (size_t bytes = 512; bytes <= sizeof source; bytes *= 2) {
        for (size_t i = 0; i < COUNT_OF(source); i++)
            source[i] = bytes + i;
        launch_fold(fold, NULL, (struct task){.ns = LONG_NS / 5});
        CHECK(cuMemcpyHtoD(target, source, bytes));
        launch_fold(fold, NULL, (struct task){.to = cell, .from = target + bytes - 8});
    }

    say(read_cell(NULL));
}

SCENE(order_after_free)
{
    CUstream earlier = new_stream();
    free_behind_kernel();
    launch_fold(fold, earlier, (struct task){.to = cell, .value = 1});
    say(read_cell(earlier));
}

SCENE(order_in_new_stream)
{
    free_behind_kernel();
    CUstream later = new_stream();
    launch_fold(fold, later, (struct task){.to = cell, .value = 1});
    say(read_cell(later));
}

SCENE(order_before_download)
{
    uint64_t value;
    launch_fold(fold, new_stream(), (struct task){.ns = LONG_NS, .to = cell, .value = 1});
    free_scratch();
    CHECK(cuMemcpyDtoH(&value, cell, sizeof value));
    say(value);
}

SCENE(order_after_upload)
{
    CUstream apart = new_stream();
    fold_slowly(cell);
    upload(allocated(8), 1);
    launch_fold(fold, apart, (struct task){.to = cell, .value = 1});
    say(read_cell(apart));
}

static void watch(uint64_t *seen)
{
    *seen = 0;
    fold_slowly((CUdeviceptr)seen);
    free_scratch(); /* site: watch */
    say(*seen);
    fold_slowly((CUdeviceptr)seen);
    upload(cell, 1);
    say(*seen);
    CHECK(cuCtxSynchronize());
}

SCENE(pinned)
{
    void *seen;
    CHECK(cuMemAllocHost(&seen, 8));
    watch(seen);
}

SCENE(registered)
{
    static _Alignas(4096) uint64_t page[512];
    CHECK(cuMemHostRegister(page, sizeof page, CU_MEMHOSTREGISTER_DEVICEMAP));
    watch(page);
}

SCENE(managed)
{
    CUdeviceptr seen;
    CHECK(cuMemAllocManaged(&seen, 8, CU_MEM_ATTACH_GLOBAL));
    watch((uint64_t *)seen);
}

SCENE(managed_variable)
{
    CUmodule module;
    CUdeviceptr seen;
    CHECK(cuModuleLoadData(&module, QUIET_PTX));
    CHECK(cuModuleGetGlobal(&seen, NULL, module, "managed_flag"));
    watch((uint64_t *)seen);
}

/* On the stand-in, ordinary memory plays whatever else can see the device's work. */
SCENE(ordinary)
{
    static uint64_t seen;
    watch(&seen);
}

SCENE(exported)
{
    CUipcMemHandle handle;
    CHECK(cuIpcGetMemHandle(&handle, cell));
    scene_ordinary();
}

SCENE(with_library)
{
    unsigned type;

    if (dlopen(argument, RTLD_NOW))
        CHECK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, cell));
    scene_ordinary();
}

SCENE(with_peer)
{
    CHECK(cuCtxEnablePeerAccess(context, 0));
    scene_ordinary();
}

SCENE(unread_code)
{
    fold = fold_from("neither PTX nor a cubin");
    scene_ordinary();
}

static void set_flag(void *flag)
{
    *(uint64_t *)flag = 1;
}

SCENE(host_function)
{
    static uint64_t flag;

    fold_slowly(0);
    CHECK(cuLaunchHostFunc(NULL, set_flag, &flag));
    free_scratch();
    say(flag);
    free_behind_kernel();
}

SCENE(printing)
{
    launch_fold(fold_from(PRINTING_PTX), NULL, (struct task){.ns = LONG_NS, .prints = "gpu\n"});
    free_scratch();
    puts("host");
    free_behind_kernel();
}

SCENE(printing_last)
{
    launch_fold(fold_from(PRINTING_PTX), NULL, (struct task){.ns = MS, .prints = "gpu\n"});
    free_scratch();
    host_work(LONG_NS);
}

/* A block that work may still touch must not be handed out. Without --fix this never ends. */
SCENE(held_back)
{
    CUdeviceptr first = allocated(512);

    CHECK(standin_launch(fold, NULL, (struct task){.ns = FOREVER}));
    CHECK(cuMemFree(first));
    say(allocated(512) == first);
    fflush(stdout);
    raise(SIGKILL);
}

SCENE(pinned_given_back)
{
    void *buffer;

    CHECK(cuMemAllocHost(&buffer, 8));
    *(uint64_t *)buffer = 5;
    launch_fold(fold, NULL, (struct task){.ns = LONG_NS, .to = cell, .from = (CUdeviceptr)buffer});
    CHECK(cuMemFreeHost(buffer));
    CHECK(cuMemAllocHost(&buffer, 8));
    *(uint64_t *)buffer = 6;
    say(read_cell(NULL));
}

SCENE(event_query)
{
    CUevent before, after;
    float ms;

    CHECK(cuEventCreate(&before, 0));
    CHECK(cuEventCreate(&after, 0));

    for (int round = 0; round < 2; round++) {
        CHECK(cuEventRecord(before, NULL));
        fold_slowly(cell);
        CHECK(cuEventRecord(after, NULL));
        free_scratch();
        say(round ? cuEventElapsedTime(&ms, before, after) : cuEventQuery(after));
    }
}

SCENE(stream_query)
{
    free_behind_kernel();
    say(cuStreamQuery(NULL));
}

SCENE(free_memory)
{
    size_t before, after, total;

    CHECK(cuMemGetInfo(&before, &total));
    fold_slowly(cell);
    CHECK(cuMemFree(allocated(32 << 20)));
    CHECK(cuMemGetInfo(&after, &total));
    say(before - after);
}

SCENE(bad_frees)
{
    unsigned type;
    CUdeviceptr twice = allocated(4096);

    fold_slowly(cell);
    say(cuMemFree(twice + 8));
    say(cuMemFreeHost((void *)twice));
    say(cuMemFree(twice));
    say(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, twice));
    say(cuMemFree(twice));
    say(cuMemFree(0));
    fold_slowly(cell);
    say(cuMemcpyHtoD(0, &type, sizeof type));
}

SCENE(out_of_memory)
{
    size_t left, total;
    CUdeviceptr all;

    CHECK(cuMemGetInfo(&left, &total));
    fold_slowly(cell);
    CHECK(cuMemFree(allocated(total / 32)));
    say(cuMemAlloc(&all, left - total / 64));
    say(cuMemAlloc(&all, total));
}

/* More fences, blocks and bytes than there is room for. */
SCENE(many_frees)
{
    size_t total;

    CHECK(cuDeviceTotalMem(&total, 0));

    for (uint64_t step = 0; step < 800; step++) {
        size_t bytes = 8;
        if (step < 700) /* all different, so that no block is reused */
            bytes += step;
        else if (step >= 790)
            bytes = total / 40 + step;

        /* Frees that come in quick succession, or on an idle GPU, may be left to the driver. */
        usleep(300);

        CUdeviceptr scratch = allocated(bytes);
        upload(scratch, step);
        launch_fold(fold, NULL,
                    (struct task){.ns = step ? 200000 : LONG_NS, .to = cell, .from = scratch});
        CHECK(cuMemFree(scratch));
    }

    say(read_cell(NULL));
}

SCENE(fresh_memory)
{
    for (int round = 0; round < 3; round++) {
        uint64_t *host;
        cell = allocated(4 << 20);
        CHECK(cuMemAllocHost((void **)&host, 4 << 20));
        say(read_cell(NULL) + *host);
        *host = 1;
        upload(cell, 2);
        CHECK(cuMemFree(cell));
        CHECK(cuMemFreeHost(host));
        CHECK(cuCtxSynchronize());
    }
}

SCENE(capture)
{
    CUstream stream = new_stream();
    CUgraph graph;
    CUdeviceptr scratch = allocated(8);

    free_behind_kernel();
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    launch_fold(fold, stream, (struct task){.to = cell});
    say(cuMemFree(scratch));
    say(cuStreamEndCapture(stream, &graph));
    free_behind_kernel();
    say(read_cell(NULL));
}

SCENE(reset)
{
    void *buffer;

    free_behind_kernel();
    CHECK(cuMemAllocHost(&buffer, 8));
    CHECK(cuDevicePrimaryCtxReset(0));
    start(0);
    free_behind_kernel();
    CHECK(cuDevicePrimaryCtxReset(0));

    for (int round = 0; round < 2; round++) {
#if CUDA_VERSION >= 13000
        CHECK(cuCtxCreate(&context, NULL, 0, 0));
#else
        CHECK(cuCtxCreate(&context, 0, 0));
#endif
        fold = fold_from(QUIET_PTX);
        cell = allocated(256);
        upload(cell, 1);
        free_behind_kernel();
        say(read_cell(NULL));
        CHECK(cuCtxDestroy(context));
    }
}

SCENE(two_devices)
{
    CUdeviceptr first_cell = cell;
    CUcontext first = context;
    CUfunction first_fold = fold;

    start(1);
    CHECK(cuCtxSetCurrent(first));
    launch_fold(first_fold, NULL, (struct task){.ns = LONG_NS, .to = first_cell, .value = 3});
    free_scratch();
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuMemcpyDtoD(cell, first_cell, 8));
    free_behind_kernel();
    say(read_cell(NULL));
}

static void tell(const struct task *task)
{
    (void)task;
    dprintf(STDOUT_FILENO, "finished\n");
}

SCENE(ending)
{
    CHECK(standin_launch(fold, NULL, (struct task){.ns = LONG_NS, .body = tell}));
    free_scratch();
    if (strcmp(argument, "_exit") == 0)
        _exit(0);
    if (strcmp(argument, "quick_exit") == 0)
        quick_exit(0);
    if (strcmp(argument, "execl") == 0)
        execl("/bin/true", "true", NULL);
    if (strcmp(argument, "execvp") == 0)
        execvp("true", (char *[]){(char *)"true", NULL});
}

SCENE(forking)
{
    int status;

    free_behind_kernel();
    if (fork() == 0)
        _exit(cuMemFree(cell));
    wait(&status);
    say(WEXITSTATUS(status));
}

static void leave(int number)
{
    (void)number;
    _exit(0);
}

/* Without --fix, this free never returns. */
SCENE(stopped)
{
    signal(SIGTERM, leave);
    CHECK(standin_launch(fold, NULL, (struct task){.ns = FOREVER}));
    free_scratch();
    upload(cell, 1);
    raise(SIGTERM);
}

SCENE(faulting)
{
    launch_fold(fold, NULL, (struct task){.ns = LONG_NS, .fault = CUDA_ERROR_ILLEGAL_ADDRESS});
    free_scratch();
}

/* The ways in which runtimes find the driver's functions, and in which wrappers find libc's. */
SCENE(looked_up)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);

    __typeof__(cuGetProcAddress) *get = dlsym(library, "cuGetProcAddress_v2");
    __typeof__(cuMemFree) *frees[] = {dlsym(library, "cuMemFree_v2"),
                                      dlsym(RTLD_DEFAULT, "cuMemFree_v2"), NULL};
    CHECK(get("cuGetProcAddress", (void **)&get, 12000, 0, NULL));
    CHECK(get("cuMemFree", (void **)&frees[2], 3020, 0, NULL));

    for (size_t i = 0; i < COUNT_OF(frees); i++) {
        fold_slowly(cell);
        CHECK(frees[i](allocated(8)));
    }

    say(!dlsym(library, "cuNoSuchCall") && dlerror());
    say(dlsym(RTLD_NEXT, "execv") == dlsym(RTLD_DEFAULT, "execv"));
    say(read_cell(NULL));
}

static void read_every_clock(void)
{
    struct timespec now;
    struct tm date;

    clock_gettime(CLOCK_MONOTONIC, &now);
    gettimeofday(&(struct timeval){0}, NULL);
    getrusage(RUSAGE_SELF, &(struct rusage){0});
    times(&(struct tms){0});
    time(NULL);
    clock();
    timespec_get(&now, TIME_UTC);
    localtime(&now.tv_sec);
    localtime_r(&now.tv_sec, &date);
    gmtime(&now.tv_sec);
    gmtime_r(&now.tv_sec, &date);
}

static pthread_barrier_t loading;

/* Called by calling_library.c, as a constructor calls a logger whose lock another thread holds. */
void while_loading(void);
void while_loading(void)
{
    pthread_barrier_wait(&loading);
    pthread_barrier_wait(&loading);
}

static void *load_library(void *unused)
{
    (void)unused;
    return dlopen(argument, RTLD_NOW);
}

/* A hook that looked libc's function up at its first use would wait for the loader for ever. */
SCENE(clocks_while_loading)
{
    pthread_t loader;
    void *library;

    pthread_barrier_init(&loading, NULL, 2);
    pthread_create(&loader, NULL, load_library, NULL);
    pthread_barrier_wait(&loading);
    read_every_clock();
    pthread_barrier_wait(&loading);

    pthread_join(loader, &library);
    say(library != NULL);
}

SCENE(blocking_launches)
{
    fold_slowly(cell);
    say(cuStreamQuery(NULL));
    say(read_cell(NULL));
}

int main(int argc, char **argv)
{
    char name[64];

    snprintf(name, sizeof name, "scene_%s", argc > 1 ? argv[1] : "");
    void (*play)(void) = dlsym(RTLD_DEFAULT, name);
    if (!play)
        return 2;

    argument = argc > 2 ? argv[2] : "";
    start(0);
    play();
    return 0;
}
