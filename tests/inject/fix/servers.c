/* servers SCENE MS: a kernel waits up to that long for the program to release it, and the program
 * prints whether it did. Each scene makes a call meanwhile that --fix must not hold up. They run on
 * the stand-in driver and on a real one; those that end the program with work queued, only on the
 * stand-in. */
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fold.h"

/* Enough for the queue to be on. */
enum { WARM_UP_LAUNCHES = 160 };

/* It waits until *from is set or task.ns have passed, and copies *from to *to. */
#define SERVER_PTX                                                                       \
    ".version 7.0\n.target sm_75\n.address_size 64\n"                                    \
    ".visible .entry fold(.param .align 8 .b8 task[56]) {\n"                             \
    "  .reg .u64 ns, start, now, to, from, x; .reg .pred p, q;\n"                        \
    "  ld.param.u64 to, [task+32];\n"                                                    \
    "  ld.param.u64 from, [task+40]; ld.param.u64 ns, [task+48];\n"                      \
    "  mov.u64 start, %globaltimer;\n"                                                   \
    "spin: mov.u64 now, %globaltimer; sub.u64 now, now, start;\n"                        \
    "  ld.volatile.u64 x, [from]; setp.eq.u64 q, x, 0; setp.lt.and.u64 p, now, ns, q;\n" \
    "  @p bra spin;\n"                                                                   \
    "  st.u64 [to], x; ret;\n}\n"

static CUcontext context;
static CUfunction fold, server;
static CUstream serving, control;
static CUgraphExec launched_graph;
static CUdeviceptr flag, answer, counter;
static int64_t patience_ns;

static void serve_on_host(const struct task *task)
{
    const uint64_t *is_released = (const uint64_t *)task->from;

    for (int64_t ns = 0; ns < task->value && !__atomic_load_n(is_released, __ATOMIC_SEQ_CST);
         ns += MS)
        host_work(MS);
    *(uint64_t *)task->to = __atomic_load_n(is_released, __ATOMIC_SEQ_CST);
}

static void release_on_host(const struct task *task)
{
    __atomic_store_n((uint64_t *)task->to, 1, __ATOMIC_SEQ_CST);
}

static void serve(int64_t ns)
{
    struct task task = {.body = serve_on_host, .to = answer, .from = flag, .value = ns};
    void *parameters[] = {&task};

    CHECK(cuLaunchKernel(server, 1, 1, 1, 1, 1, 1, 0, serving, parameters, NULL));
}

static void release(void)
{
    struct task task = {.body = release_on_host, .to = flag, .value = 1};
    CHECK(standin_launch(fold, control, task));
}

static void count(int launches)
{
    for (int i = 0; i < launches; i++)
        launch_fold(fold, serving, (struct task){.to = counter, .value = i});
}

static void warm_up(void)
{
    for (int i = 0; i < WARM_UP_LAUNCHES; i++) {
        serve(0);
        count(1);
        CHECK(cuStreamSynchronize(serving));
    }
}

static void *release_later(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    host_work(100 * MS);
    release();
    return unused;
}

static void hopeless_allocation(void)
{
    CUdeviceptr memory;
    CHECK(cuMemAlloc(&memory, 1 << 20));
    CHECK(cuMemFree(memory));

    serve(patience_ns);
    printf("%d\n", cuMemAlloc(&memory, (size_t)1 << 42));
    release();
}

/* The deferred wait is finished by the release, and must not cover the server. */
static void after_a_wait(void)
{
    warm_up();
    serve(patience_ns);
    release();
}

/* So many that they go out as graphs, each of which is launched again while the last is pending. */
static void with_a_backlog(void)
{
    warm_up();
    count(5000);
    CHECK(cuCtxSynchronize());

    serve(patience_ns);
    count(900);
    release();
}

/* The release is the very first call of its thread. */
static void released_by_a_thread(void)
{
    pthread_t thread;
    warm_up();

    CHECK((CUresult)pthread_create(&thread, NULL, release_later, NULL));
    serve(patience_ns);
    CHECK(cuStreamSynchronize(serving));
    pthread_join(thread, NULL);
}

static sem_t has_released;

static void release_on_time(union sigval unused)
{
    (void)unused;
    CHECK(cuCtxSetCurrent(context));
    release();
    sem_post(&has_released);
}

/* libc starts the timer's thread by itself. */
static void released_by_a_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = release_on_time};
    timer_t timer;
    warm_up();

    sem_init(&has_released, 0, 0);
    CHECK((CUresult)timer_create(CLOCK_MONOTONIC, &event, &timer));
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 100 * MS}, NULL);
    serve(patience_ns);
    CHECK(cuStreamSynchronize(serving));
    sem_wait(&has_released);
}

static void released_in_a_region(void)
{
    warm_up();

#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        release_later(NULL);
    } else {
        serve(patience_ns);
        CHECK(cuStreamSynchronize(serving));
    }
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static int64_t now_in_a_region_ns(void)
{
    int64_t ns = 0;

#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        ns = now_ns();
    return ns;
}

/* Nothing releases the server, so a timer around it must show its whole patience. */
static void timed_in_a_region(void)
{
    now_in_a_region_ns();
    warm_up();

    int64_t start_ns = now_ns();
    serve(patience_ns);
    CHECK(cuStreamSynchronize(serving));
    printf("%s\n", now_in_a_region_ns() - start_ns >= patience_ns * 9 / 10 ? "right" : "early");
}

static CUevent held_up;

static void launch_a_graph(void)
{
    struct task task = {0};
    void *parameters[] = {&task};
    CUDA_KERNEL_NODE_PARAMS kernel = {fold, 1, 1, 1, 1, 1, 1, .kernelParams = parameters};
    CUgraph graph;
    CUgraphNode node;

    CHECK(cuStreamBeginCapture(control, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    CHECK(cuStreamEndCapture(control, &graph));

    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddKernelNode(&node, graph, NULL, 0, &kernel));
    CHECK(cuGraphInstantiateWithFlags(&launched_graph, graph, 0));
    CHECK(cuGraphLaunch(launched_graph, control));
    CHECK(cuGraphDestroy(graph));
}

static void *prepare_and_release(void *unused)
{
    CUdeviceptr memory;
    CUevent event;
    uint64_t word;

    CHECK(cuCtxSetCurrent(context));
    host_work(100 * MS);

    CHECK(cuMemAlloc(&memory, sizeof word));
    CHECK(cuStreamCreate(&control, CU_STREAM_NON_BLOCKING));
    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CHECK(cuEventRecord(event, control));
    CHECK(cuEventSynchronize(event));
    CHECK(cuStreamQuery(control));
    CHECK(cuFuncSetAttribute(fold, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1024));
    launch_a_graph();

    /* Neither can be ready before the release. */
    if (cuStreamQuery(serving) == CUDA_SUCCESS || cuEventQuery(held_up) == CUDA_SUCCESS)
        return unused;

    release();
    return unused;
}

/* The memsets keep the launches out of graphs, so that the stream does fill up. */
static void with_a_full_stream(void)
{
    pthread_t thread;
    warm_up();

    CHECK(cuEventCreate(&held_up, CU_EVENT_DISABLE_TIMING));
    serve(patience_ns);
    CHECK(cuEventRecord(held_up, serving));
    CHECK((CUresult)pthread_create(&thread, NULL, prepare_and_release, NULL));
    for (int i = 0; i < 1000; i++) {
        count(1);
        CHECK(cuMemsetD8Async(counter, 1, 1, serving));
    }
    pthread_join(thread, NULL);
}

static void *poll_and_release(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    host_work(100 * MS);

    if (cuEventQuery(held_up) == CUDA_ERROR_NOT_READY)
        release();
    return unused;
}

/* The event's record is still in the queue, where the driver cannot see it. */
static void with_a_held_up_event(void)
{
    pthread_t thread;
    warm_up();

    CHECK(cuEventCreate(&held_up, CU_EVENT_DISABLE_TIMING));
    CHECK(cuMemsetD8Async(counter, 1, 1, serving));
    serve(patience_ns);
    for (int i = 0; i < 600; i++) {
        count(1);
        CHECK(cuMemsetD8Async(counter, 1, 1, serving));
    }

    CHECK(cuEventRecord(held_up, serving));
    CHECK((CUresult)pthread_create(&thread, NULL, poll_and_release, NULL));
    pthread_join(thread, NULL);
}

static void *serve_later(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    host_work(MS);
    serve(patience_ns);
    return unused;
}

/* Asking how much memory is free gives the cache back. Another thread starts the server meanwhile,
 * which takes a few tries on a busy machine. */
static void while_giving_back(void)
{
    uint64_t is_released = 1;

    for (int try = 0; try < 20 && is_released; try++) {
        pthread_t thread;
        CUdeviceptr memory;
        size_t free_bytes, total_bytes;

        CHECK(cuMemsetD8(flag, 0, sizeof is_released));
        CHECK(cuMemAlloc(&memory, 1 << 20));
        CHECK(cuMemFree(memory));
        CHECK(cuCtxSynchronize());

        CHECK((CUresult)pthread_create(&thread, NULL, serve_later, NULL));
        CHECK(cuMemGetInfo(&free_bytes, &total_bytes));
        pthread_join(thread, NULL);
        release();

        CHECK(cuCtxSynchronize());
        CHECK(cuMemcpyDtoH(&is_released, answer, sizeof is_released));
    }
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* A thread that has ended keeps no wait. */
static void after_a_thread(void)
{
    pthread_t thread;
    CHECK((CUresult)pthread_create(&thread, NULL, do_nothing, NULL));
    pthread_join(thread, NULL);
    warm_up();
}

static void *sleep_for_ever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void beside_a_thread(void)
{
    pthread_t thread;
    CHECK((CUresult)pthread_create(&thread, NULL, sleep_for_ever, NULL));
    warm_up();
}

/* The first graphs are built while the server runs. */
static void with_new_graphs(void)
{
    warm_up();
    serve(patience_ns);
    count(900);
    release();
}

static void say_finished(const struct task *task)
{
    (void)task;
    dprintf(STDOUT_FILENO, "finished\n");
}

/* Leaves a launch in the queue, and the wait for it deferred. */
static void leave_work(void)
{
    warm_up();
    CHECK(standin_launch(fold, serving, (struct task){.ns = 20 * MS, .body = say_finished}));
    CHECK(cuStreamSynchronize(serving));
}

static void ends_by_return(void)
{
    leave_work();
    exit(0);
}

static void ends_by__exit(void)
{
    leave_work();
    _exit(0);
}

/* The child has no submit thread, and must not wait for one. */
static void ends_by_fork(void)
{
    struct timespec now;

    leave_work();
    if (fork() == 0) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        cuStreamSynchronize(serving);
        _exit(0);
    }
    wait(NULL);
    exit(0);
}

static void ends_by_reset(void)
{
    leave_work();
    CHECK(cuDevicePrimaryCtxReset(0));
    exit(0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {
        {"hopeless_allocation", hopeless_allocation},
        {"after_a_wait", after_a_wait},
        {"with_a_backlog", with_a_backlog},
        {"released_by_a_thread", released_by_a_thread},
        {"released_by_a_timer", released_by_a_timer},
        {"released_in_a_region", released_in_a_region},
        {"timed_in_a_region", timed_in_a_region},
        {"with_a_full_stream", with_a_full_stream},
        {"with_a_held_up_event", with_a_held_up_event},
        {"with_new_graphs", with_new_graphs},
        {"while_giving_back", while_giving_back},
        {"after_a_thread", after_a_thread},
        {"beside_a_thread", beside_a_thread},
        {"ends_by_return", ends_by_return},
        {"ends_by__exit", ends_by__exit},
        {"ends_by_fork", ends_by_fork},
        {"ends_by_reset", ends_by_reset},
    };
    if (argc != 3)
        return 2;

    patience_ns = strtoll(argv[2], NULL, 10) * MS;
    context = standin_start(0);
    fold = fold_from(QUIET_PTX);
    server = fold_from(SERVER_PTX);
    CHECK(cuStreamCreate(&serving, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamCreate(&control, CU_STREAM_NON_BLOCKING));

    uint64_t words[3] = {0};
    CHECK(cuMemAlloc(&flag, sizeof words));
    CHECK(cuMemcpyHtoD(flag, words, sizeof words));
    answer = flag + sizeof *words;
    counter = answer + sizeof *words;

    /* Loading a kernel would wait for the server. */
    serve(0);
    count(1);
    CHECK(cuCtxSynchronize());

    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].run();

    CHECK(cuCtxSynchronize());
    CHECK(cuMemcpyDtoH(words, flag, sizeof words));
    printf("released %d\n", (int)words[1]);
    return 0;
}
