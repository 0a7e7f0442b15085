/* `guest WHAT [COUNT]` does one thing to the stand-in driver. The tests find lines by their marks.
 */
#include <cupti.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "standin.h"

static char *self;
static long count = 10;
static CUcontext context;
static CUfunction work;

static void launch_many(CUstream stream)
{
    for (long i = 0; i < count; i++)
        CHECK(standin_launch(work, stream, (struct task){0}));
    CHECK(cuStreamSynchronize(stream));
}

static void plain(void)
{
    launch_many(NULL);
}

static void frees(void)
{
    for (int i = 0; i < 5; i++) {
        CUdeviceptr scratch;
        CHECK(cuMemAlloc(&scratch, 64));
        nvtxRangePushA("step \033[2J");
        CHECK(standin_launch(work, NULL, (struct task){.ns = 40 * MS})); /* mark: launch */
        CHECK(cuMemFree(scratch));                                       /* mark: free */
        nvtxRangePop();
        host_work(30 * MS);
    }
    CHECK(cuCtxSynchronize());
}

static __attribute__((noinline)) CUresult release(CUdeviceptr scratch)
{
    return cuMemFree(scratch); /* mark: tail call */
}

static void tail_call(void)
{
    CUdeviceptr scratch;
    CHECK(cuMemAlloc(&scratch, 64));
    CHECK(standin_launch(work, NULL, (struct task){.ns = 200 * MS}));
    CHECK(release(scratch));
}

static void *launch_in_thread(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    launch_many(CU_STREAM_PER_THREAD);
    return unused;
}

static void threads(void)
{
    pthread_t all[24];
    for (int round = 0; round < 2; round++) { /* the second takes over the first's rings */
        for (size_t i = 0; i < sizeof all / sizeof *all; i++)
            pthread_create(&all[i], NULL, launch_in_thread, NULL);
        for (size_t i = 0; i < sizeof all / sizeof *all; i++)
            pthread_join(all[i], NULL);
    }
}

static void devices(void)
{
    plain();
    standin_start(1);
    work = standin_kernel("other");
    frees();
}

static void become_plain(void)
{
    execv(self, (char *[]){self, (char[]){"plain"}, (char[]){"7"}, NULL});
    _exit(9);
}

static void children(void)
{
    plain();
    if (fork() == 0)
        _exit(0);
    if (fork() == 0)
        become_plain();
    while (wait(NULL) > 0)
        continue;
    plain();
}

static void exec(void)
{
    plain();
    execv("/no/such/program", (char *[]){self, NULL});
    plain();
    become_plain();
}

static void exec_by_list(void)
{
    plain();
    execl(self, self, "plain", "7", NULL);
}

static void exit_at_once(void)
{
    plain();
    _exit(3);
}

static void killed(void)
{
    plain();
    host_work(1000 * MS);
    raise(SIGKILL);
}

static void hang(void)
{
    CUdeviceptr scratch;
    CHECK(cuMemAlloc(&scratch, 64));
    CHECK(standin_launch(work, NULL, (struct task){.ns = FOREVER}));
    puts("waiting");
    fflush(stdout);
    CHECK(cuMemFree(scratch)); /* mark: hang */
}

static void poll_forever(void)
{
    CHECK(standin_launch(work, NULL, (struct task){.ns = FOREVER}));
    while (cuStreamQuery(NULL) == CUDA_ERROR_NOT_READY) /* mark: poll */
        continue;
}

static void pending(void)
{
    if (standin_launch(work, NULL, (struct task){.ns = FOREVER})) /* mark: pending */
        abort();
}

static void late_fault(void)
{
    struct task task = {.ns = 20 * MS, .fault = CUDA_ERROR_ILLEGAL_ADDRESS};
    CHECK(standin_launch(work, NULL, task)); /* mark: late fault */
}

static void fault_then_abort(void)
{
    struct task task = {.ns = 50 * MS, .fault = CUDA_ERROR_ASSERT};
    standin_launch(work, NULL, (struct task){0});
    standin_launch(work, NULL, task); /* mark: fault */
    standin_launch(work, NULL, (struct task){0});
    if (cuCtxSynchronize() != CUDA_SUCCESS)
        abort();
}

static void captures(void)
{
    CUstream stream;
    CUgraph graph;
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    if (cuStreamEndCapture(NULL, &graph) == CUDA_SUCCESS)
        exit(4);
    CHECK(standin_launch(work, stream, (struct task){0}));
    CHECK(cuStreamEndCapture(stream, &graph));
    fault_then_abort();
}

static void timer(void)
{
    struct timeval from, to;
    for (long i = 0; i < count; i++)
        gettimeofday(&from, NULL);
    CHECK(cuCtxSynchronize());
    gettimeofday(&from, NULL);
    CHECK(standin_launch(work, NULL, (struct task){.ns = 300 * MS}));
    gettimeofday(&to, NULL); /* mark: timer */
    fprintf(stderr, "%ld\n", (long)(to.tv_usec - from.tv_usec));
    CHECK(cuCtxSynchronize());
}

static void mpi_timer(void)
{
    double (*wtime)(void);
    void *address = dlsym(dlopen(getenv("GUEST_MPI"), RTLD_NOW | RTLD_NODELETE), "MPI_Wtime");
    memcpy(&wtime, &address, sizeof address);
    double from = wtime();
    CHECK(standin_launch(work, NULL, (struct task){.ns = 300 * MS}));
    fprintf(stderr, "%f\n", wtime() - from); /* mark: mpi timer */
    CHECK(cuCtxSynchronize());
}

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    signals += number == SIGUSR1;
}

static void counts_signals(void)
{
    signal(SIGUSR1, count_signal);
    puts("ready");
    fflush(stdout);
    while (!signals)
        host_work(MS);
    host_work(400 * MS);
    printf("%d\n", (int)signals);
}

/* The stack has room for the kernel's frame and little else, and a guard page below it. */
static void small_stack(void)
{
    const size_t page = 4096;
    size_t kernel_frame = getauxval(AT_MINSIGSTKSZ);
    if (kernel_frame == 0)
        kernel_frame = page;

    size_t bytes = kernel_frame + page;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    bytes += 1 << 16;
#endif

    char *memory =
        mmap(NULL, page + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now); /* binds it, which takes much stack */

    mprotect(memory, page, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = memory + page, .ss_size = bytes}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_ONSTACK},
              NULL);

    plain();
    raise(SIGUSR1);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static void works_and_asks(void)
{
    CHECK(standin_launch(work, NULL, (struct task){.ns = 200 * MS}));
    while (cuStreamQuery(NULL) == CUDA_ERROR_NOT_READY)
        host_work(20 * MS);
}

static void leave_at_once(int number)
{
    (void)number;
    _exit(5);
}

static void hang_with_handler(void)
{
    signal(SIGTERM, leave_at_once);
    hang();
}

static void leave_slowly(int number)
{
    poll(NULL, 0, 200);
    leave_at_once(number);
}

static void hang_with_slow_handler(void)
{
    signal(SIGTERM, leave_slowly);
    hang();
}

/* As a daemon does, after which its own file gets the number that the trace had. */
static void closes_all(void)
{
    plain();
    int own = open("own.txt", O_WRONLY | O_CREAT | O_TRUNC, 0666);
    for (int descriptor = own + 1; descriptor < 600; descriptor++)
        dup2(own, descriptor);
    plain();
}

static void CUPTIAPI ignore(void *closure, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *data)
{
    (void)closure, (void)domain, (void)id, (void)data;
}

static void profiles_itself(void)
{
    CUpti_SubscriberHandle subscriber;
    __typeof__(cuptiSubscribe) *subscribe;
    void *address = dlsym(RTLD_DEFAULT, "cuptiSubscribe");
    memcpy(&subscribe, &address, sizeof address);
    plain();
    if (!subscribe || subscribe(&subscriber, ignore, NULL) != CUPTI_SUCCESS)
        exit(4);
    plain();
}

static void keeps_errno(void)
{
    struct timespec now;
    CUdeviceptr scratch;
    for (int i = 0; i < 3; i++) {
        errno = EDOM;
        clock_gettime(CLOCK_REALTIME, &now);
        nvtxRangePushA("range");
        CHECK(cuStreamQuery(NULL));
        CHECK(cuMemAlloc(&scratch, 64));
        CHECK(standin_launch(work, NULL, (struct task){.ns = 20 * MS}));
        CHECK(cuMemFree(scratch));
        CHECK(cuCtxSynchronize());
        if (errno != EDOM)
            exit(4);
    }
}

static const struct {
    const char *name;
    void (*run)(void);
} scenarios[] = {
    {"plain", plain},
    {"frees", frees},
    {"tail_call", tail_call},
    {"threads", threads},
    {"devices", devices},
    {"children", children},
    {"exec", exec},
    {"execl", exec_by_list},
    {"_exit", exit_at_once},
    {"killed", killed},
    {"hang", hang},
    {"poll", poll_forever},
    {"pending", pending},
    {"late_fault", late_fault},
    {"fault", fault_then_abort},
    {"captures", captures},
    {"timer", timer},
    {"counts_signals", counts_signals},
    {"small_stack", small_stack},
    {"works_and_asks", works_and_asks},
    {"hang_with_handler", hang_with_handler},
    {"hang_with_slow_handler", hang_with_slow_handler},
    {"mpi_timer", mpi_timer},
    {"closes_all", closes_all},
    {"errno", keeps_errno},
    {"profiles", profiles_itself},
};

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    self = argv[0];
    if (argc > 2)
        count = strtol(argv[2], NULL, 10);

    context = standin_start(0);
    work = standin_kernel("work");

    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            puts("done");
            return 0;
        }
    }
    return 2;
}
