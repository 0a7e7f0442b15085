/* A seeded random program whose generator knows which of its waits are needless.
 *
 *     random_waits SEED[,NUMBER...]...     up to ten in a row, without the numbered waits
 *
 * It prints "needless N" for each such wait, and a checksum of all that it has computed. It runs on
 * the stand-in driver and on a GPU: its one kernel is there both as C and as PTX. */
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>

#include "standin.h"

enum { PROGRAMS = 10, WAITS = 16, STREAMS = 4, CELLS = 8 * WAITS, POOL_BYTES = 4096 };
#define KERNEL_NS (MS / 2)

enum operation { ADD, ADD_THROUGH, STORE_ADDRESS };

static uint64_t random_state, checksum;
static bool is_left_out[WAITS], reaches_pageable, is_on_gpu;
static CUcontext context;
static CUfunction kernel;
static CUstream streams[STREAMS]; /* the first is the legacy stream */
static CUdeviceptr cells[CELLS];
static struct host_cell {
    void *start;
    bool is_managed;
} host_cells[2 * WAITS];
static int program, used_cells, used_host_cells;

static const char ptx[] = ".version 8.0\n.target sm_70\n.address_size 64\n"
                          ".visible .entry step(.param .align 8 .b8 task[%zu]) {\n"
                          ".reg .u64 ns, to, from, op, start, now, a, b; .reg .pred p;\n"
                          "ld.param.u64 ns, [task+%zu]; ld.param.u64 to, [task+%zu];\n"
                          "ld.param.u64 from, [task+%zu]; ld.param.u64 op, [task+%zu];\n"
                          "mov.u64 start, %%globaltimer;\n"
                          "spin: mov.u64 now, %%globaltimer; sub.u64 now, now, start;\n"
                          "setp.lt.u64 p, now, ns; @p bra spin;\n"
                          "setp.eq.u64 p, op, 2; @p st.u64 [to], from; @p ret;\n"
                          "setp.eq.u64 p, op, 1; @p ld.u64 to, [to];\n"
                          "mov.u64 b, 0; setp.ne.u64 p, from, 0; @p ld.u64 b, [from];\n"
                          "ld.u64 a, [to]; add.u64 a, a, b; add.u64 a, a, 1; st.u64 [to], a;\n"
                          "ret; }\n";

static void step(const struct task *task)
{
    uint64_t *to = (uint64_t *)task->to;

    if (task->value == STORE_ADDRESS) {
        *to = task->from;
        return;
    }
    if (task->value == ADD_THROUGH)
        to = (uint64_t *)*to;
    *to += 1 + (task->from ? *(const uint64_t *)task->from : 0);
}

static unsigned below(unsigned limit)
{
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)(random_state >> 33) % limit;
}

static void observe(const volatile uint64_t *value)
{
    checksum = checksum * 1000003 + *value;
}

static void launch(CUstream stream, int64_t ns, enum operation operation, CUdeviceptr to,
                   CUdeviceptr from)
{
    struct task task;
    memset(&task, 0, sizeof task);
    task.ns = ns;
    task.to = to;
    task.from = from;
    task.value = operation;

    CHECK(standin_launch(kernel, stream, task));
}

/* Each wait of each program needs a line of its own. wait_places.h has one for each. */
#define WAIT(program, n)                                                                       \
    static __attribute__((noinline)) void wait_##program##_##n(CUstream stream, CUevent event, \
                                                               unsigned form)                  \
    {                                                                                          \
        CUresult result = form == 0   ? cuCtxSynchronize()                                     \
                          : form == 1 ? cuStreamSynchronize(stream)                            \
                                      : cuEventSynchronize(event);                             \
        standin_check(result, "a wait", WAITS *(program) + (n));                               \
    }
#include "wait_places.h"
#undef WAIT

static void (*const waits[PROGRAMS][WAITS])(CUstream, CUevent, unsigned) = {
#define WAIT(program, n) [program][n] = wait_##program##_##n,
#include "wait_places.h"
};

/* One piece of the program: some work, a wait, and what comes after it. */
struct scene {
    int number;
    unsigned form;
    CUstream stream, other; /* nothing orders the two */
    CUdeviceptr x, y;
    CUevent event;
    uint64_t *host; /* pinned, mapped, managed, from a pool, or pageable where the GPU reaches it */
    uint64_t *pinned;
};

static void wait_in(const struct scene *s)
{
    if (s->form == 2)
        CHECK(cuEventRecord(s->event, s->stream));
    if (!is_left_out[s->number])
        waits[program][s->number](s->stream, s->event, s->form);
}

/* Each of these returns whether its wait is needless. */

static bool goes_on_in_stream(const struct scene *s)
{
    launch(s->stream, KERNEL_NS, ADD, s->x, 0);
    wait_in(s);
    launch(s->stream, 0, ADD, s->y, s->x);
    return true;
}

static bool goes_on_elsewhere(const struct scene *s)
{
    launch(s->stream, KERNEL_NS, ADD, s->x, 0);
    wait_in(s);
    launch(s->other, 0, ADD, s->y, 0);
    return true;
}

static bool orders_by_event(const struct scene *s)
{
    launch(s->stream, KERNEL_NS, ADD, s->x, 0);
    CHECK(cuEventRecord(s->event, s->stream));
    CHECK(cuStreamWaitEvent(s->other, s->event, 0));
    wait_in(s);
    launch(s->other, 0, ADD, s->y, s->x);
    return true;
}

static bool points_to_device(const struct scene *s)
{
    CHECK(cuMemcpyHtoDAsync(s->x, &s->y, sizeof s->y, s->stream));
    launch(s->stream, KERNEL_NS, ADD_THROUGH, s->x, 0);
    wait_in(s);
    CHECK(cuMemsetD8Async(s->x, 0, sizeof s->y, s->stream));
    return true;
}

static bool orders_by_wait(const struct scene *s)
{
    launch(s->stream, KERNEL_NS, ADD, s->x, 0);
    wait_in(s);
    launch(s->other, 0, ADD, s->y, s->x);
    return false;
}

static bool writes_to_host(const struct scene *s)
{
    launch(s->stream, KERNEL_NS, ADD, (CUdeviceptr)s->host, 0);
    wait_in(s);
    observe(s->host);
    return false;
}

static bool finds_stored_address(const struct scene *s)
{
    if (below(2))
        CHECK(cuMemcpyHtoDAsync(s->x, &s->host, sizeof s->host, s->stream));
    else
        launch(s->stream, 0, STORE_ADDRESS, s->x, (CUdeviceptr)s->host);
    CHECK(cuStreamSynchronize(s->stream));

    launch(s->stream, KERNEL_NS, ADD_THROUGH, s->x, 0);
    wait_in(s);
    observe(s->host);
    CHECK(cuMemsetD8Async(s->x, 0, sizeof s->host, s->stream));
    return false;
}

/* The second kernel is handed nothing that the first one is. */
static bool finds_address_on_host(const struct scene *s)
{
    enum { VALUE = 5 };

    launch(s->stream, KERNEL_NS, STORE_ADDRESS, s->x, VALUE);
    wait_in(s);
    *(volatile uint64_t *)s->host = s->x;
    launch(s->other, 0, ADD_THROUGH, (CUdeviceptr)s->host, 0);
    CHECK(cuStreamSynchronize(s->other));
    return false;
}

static bool downloads(const struct scene *s)
{
    launch(s->stream, KERNEL_NS, ADD, s->x, 0);
    CHECK(cuMemcpyDtoHAsync(s->pinned, s->x, sizeof *s->pinned, s->stream));
    wait_in(s);
    observe(s->pinned);
    return false;
}

static bool reuses_source(const struct scene *s)
{
    launch(s->stream, KERNEL_NS, ADD, s->y, 0);
    CHECK(cuMemcpyHtoDAsync(s->x, s->pinned, sizeof *s->pinned, s->stream));
    wait_in(s);
    *(volatile uint64_t *)s->pinned = 7;
    return false;
}

static void count(void *counter)
{
    *(volatile uint64_t *)counter += 1;
}

static bool calls_host(const struct scene *s)
{
    launch(s->stream, KERNEL_NS, ADD, s->x, 0);
    CHECK(cuLaunchHostFunc(s->stream, count, s->pinned));
    wait_in(s);
    observe(s->pinned);
    return false;
}

static pthread_barrier_t meeting;

static void *produce(void *scene)
{
    const struct scene *s = scene;

    CHECK(cuCtxSetCurrent(context));
    launch(s->stream, KERNEL_NS, ADD, s->x, 0);
    wait_in(s);
    pthread_barrier_wait(&meeting);
    CHECK(cuStreamSynchronize(s->stream));
    CHECK(cuCtxSetCurrent(NULL));
    return NULL;
}

static bool tells_other_thread(const struct scene *s)
{
    pthread_t producer;

    pthread_create(&producer, NULL, produce, (void *)s);
    pthread_barrier_wait(&meeting);
    launch(s->other, 0, ADD, s->y, s->x);
    pthread_join(producer, NULL);
    return false;
}

/* The stand-in driver runs no graphs. */
static bool launches_graph(const struct scene *s)
{
    CUresult (*instantiate)(CUgraphExec *, CUgraph, unsigned long long) =
        dlsym(RTLD_DEFAULT, "cuGraphInstantiateWithFlags");
    CUresult (*launch_graph)(CUgraphExec, CUstream) = dlsym(RTLD_DEFAULT, "cuGraphLaunch");
    unsigned ending = below(3);
    CUgraph graph;
    CUgraphExec runnable;

    if (!is_on_gpu)
        return goes_on_in_stream(s);

    CHECK(cuStreamBeginCapture(s->other, CU_STREAM_CAPTURE_MODE_RELAXED));
    launch(s->other, KERNEL_NS, ADD, ending == 1 ? (CUdeviceptr)s->pinned : s->x, 0);
    if (ending == 2)
        CHECK(cuLaunchHostFunc(s->other, count, s->pinned));
    CHECK(cuStreamEndCapture(s->other, &graph));
    CHECK(instantiate(&runnable, graph, 0));

    CHECK(launch_graph(runnable, s->stream));
    wait_in(s);
    observe(s->pinned);
    return ending == 0;
}

static bool (*const plots[])(const struct scene *) = {
    goes_on_in_stream, goes_on_in_stream,     goes_on_elsewhere,
    orders_by_event,   points_to_device,      orders_by_wait,
    writes_to_host,    tells_other_thread,    finds_stored_address,
    downloads,         reuses_source,         calls_host,
    launches_graph,    finds_address_on_host,
};

static CUdeviceptr new_cell(void)
{
    CHECK(cuMemAlloc(&cells[used_cells], sizeof(uint64_t)));
    CHECK(cuMemsetD8(cells[used_cells], 0, sizeof(uint64_t)));
    return cells[used_cells++];
}

static uint64_t *new_host_cell(unsigned kind)
{
    static uint64_t pageable[PROGRAMS * WAITS];
    static int used_pageable;
    void *cell;

    if (kind == 0)
        CHECK(cuMemAllocHost(&cell, sizeof(uint64_t)));
    else if (kind == 1)
        CHECK(cuMemHostAlloc(&cell, sizeof(uint64_t), CU_MEMHOSTALLOC_DEVICEMAP));
    else if (kind == 2)
        CHECK(cuMemAllocManaged((CUdeviceptr *)&cell, sizeof(uint64_t), CU_MEM_ATTACH_GLOBAL));
    else if (kind == 3)
        CHECK(cuMemAllocHost(&cell, POOL_BYTES));
    else
        cell = &pageable[used_pageable++];

    if (kind <= 3)
        host_cells[used_host_cells++] = (struct host_cell){cell, kind == 2};
    if (kind == 3)
        cell = (char *)cell + POOL_BYTES / 2;
    return memset(cell, 0, sizeof(uint64_t));
}

static struct scene new_scene(int number)
{
    struct scene s = {.number = number, .x = new_cell()};
    unsigned stream = below(STREAMS);

    s.y = new_cell();
    s.form = below(3);
    s.stream = streams[stream];
    s.other = streams[stream % (STREAMS - 1) + 1];
    s.host = new_host_cell(below(reaches_pageable ? 5 : 4));
    s.pinned = new_host_cell(0);
    CHECK(cuEventCreate(&s.event, CU_EVENT_DISABLE_TIMING));
    return s;
}

static void start(void)
{
    void (*set_body)(void (*)(const struct task *)) = dlsym(RTLD_DEFAULT, "standin_set_body");
    char text[2 * sizeof ptx];
    CUmodule module;
    int answer;

    context = standin_start(0);
    is_on_gpu = !set_body;
    if (set_body)
        set_body(step);

    snprintf(text, sizeof text, ptx, sizeof(struct task), offsetof(struct task, ns),
             offsetof(struct task, to), offsetof(struct task, from), offsetof(struct task, value));
    CHECK(cuModuleLoadData(&module, text));
    CHECK(cuModuleGetFunction(&kernel, module, "step"));
    CHECK(cuDeviceGetAttribute(&answer, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 0));
    reaches_pageable = answer;

    for (int i = 1; i < STREAMS; i++)
        CHECK(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
    pthread_barrier_init(&meeting, NULL, 2);
}

static void run_program(char *word)
{
    struct scene scenes[WAITS];

    checksum = 0;
    used_cells = used_host_cells = 0;
    memset(is_left_out, 0, sizeof is_left_out);

    random_state = strtoull(word, &word, 10);
    while (*word == ',')
        is_left_out[strtoul(word + 1, &word, 10) % WAITS] = true;

    for (int i = 0; i < WAITS; i++)
        scenes[i] = new_scene(i);
    CHECK(cuCtxSynchronize());

    for (int i = 0; i < WAITS; i++)
        if (plots[below(sizeof plots / sizeof *plots)](&scenes[i]))
            printf("needless %d\n", i);
    CHECK(cuCtxSynchronize());

    for (int i = 0; i < used_cells; i++) {
        uint64_t value;
        CHECK(cuMemcpyDtoH(&value, cells[i], sizeof value));
        observe(&value);
    }

    /* The next program is to find none of this one's memory. */
    for (int i = 0; i < used_cells; i++)
        CHECK(cuMemFree(cells[i]));
    while (used_host_cells--) {
        if (host_cells[used_host_cells].is_managed)
            CHECK(cuMemFree((CUdeviceptr)host_cells[used_host_cells].start));
        else
            CHECK(cuMemFreeHost(host_cells[used_host_cells].start));
    }
    printf("checksum %llu\n", (unsigned long long)checksum);
}

int main(int argc, char **argv)
{
    start();
    for (program = 0; program < PROGRAMS && program + 1 < argc; program++)
        run_program(argv[program + 1]);
    return 0;
}
