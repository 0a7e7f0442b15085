/* checksums FIRST COUNT [queued|threads]: runs that many seeded random programs and prints a
 * checksum for each.
 *
 * A program folds values through cells of device, pinned, managed and ordinary memory, on many
 * streams. It never waits explicitly before its end. It touches a cell from another stream or from
 * the host only when the hidden wait of a free or an upload has made that safe, so its checksum is
 * fixed for as long as those waits, or their effects, are kept.
 *
 * With `queued` it also launches in bursts, waits explicitly, reads clocks and makes calls that
 * fail, all on one thread, so that explicit waits may be deferred. `threads` adds other threads. */
#include <inttypes.h>
#include <pthread.h>

#include "fold.h"

enum { STEPS = 60, CELLS = 10, MAX_STREAMS = STEPS + 1, AT_REST = -1, LEGACY = 0 };
enum { TABLE_WORDS = 8, KERNELS = 3 };
enum kind { ABSENT, DEVICE, PINNED, MANAGED, ORDINARY };

struct cell {
    enum kind kind;
    uint64_t *at, ordinary;
    int user; /* the one stream that may have work on it, or AT_REST */
};

struct program {
    uint64_t random, checksum;
    unsigned kinds; /* that it uses, as bits */
    struct cell cells[CELLS];
    CUstream streams[MAX_STREAMS]; /* CU_STREAM_PER_THREAD: of a thread that has ended */
    bool blocking[MAX_STREAMS];
    int stream_count;
    CUevent event;
    int event_user;
    bool is_alone;     /* no other runs beside it */
    CUdeviceptr table; /* of words that only the legacy stream uses */
};

static CUcontext context;
static CUfunction fold, kernels[KERNELS], limited;
static bool is_queued, has_threads = true;

/* A number below `choices`, from a linear congruential generator. */
static uint32_t pick(struct program *p, uint32_t choices)
{
    p->random = p->random * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(p->random >> 33) % choices;
}

/* Folds a value that the host has seen into the checksum. */
static void note(struct program *p, uint64_t value)
{
    p->checksum = (p->checksum ^ value) * 0x100000001b3u;
}

static int pick_stream(struct program *p)
{
    int stream = (int)pick(p, p->stream_count);
    return p->streams[stream] == CU_STREAM_PER_THREAD ? LEGACY : stream;
}

/* Of one of the kinds, and at rest or used by `user`. NULL if there is none. */
static struct cell *pick_cell(struct program *p, unsigned kinds, int user)
{
    uint32_t first = pick(p, CELLS);

    for (uint32_t i = 0; i < CELLS; i++) {
        struct cell *cell = &p->cells[(first + i) % CELLS];
        if (kinds >> cell->kind & 1 && (cell->user == AT_REST || cell->user == user))
            return cell;
    }

    return NULL;
}

/* A hidden wait has covered all streams, or only the blocking ones. */
static void waited(struct program *p, bool for_all)
{
    for (struct cell *cell = p->cells; cell < p->cells + CELLS; cell++)
        if (cell->user != AT_REST && (for_all || p->blocking[cell->user]))
            cell->user = AT_REST;
    if (p->event_user != AT_REST && (for_all || p->blocking[p->event_user]))
        p->event_user = AT_REST;
}

static void launch_in(struct program *p, int stream, CUdeviceptr from)
{
    const unsigned kinds = 1 << DEVICE | 1 << PINNED | 1 << MANAGED;
    struct cell *target = pick_cell(p, kinds, stream);
    struct cell *source = pick_cell(p, kinds, stream);
    if (!target || !source)
        return;

    target->user = stream;
    source->user = stream;
    launch_fold(fold, p->streams[stream],
                (struct task){.ns = pick(p, 3) ? 0 : pick(p, 600000),
                              .to = (CUdeviceptr)target->at,
                              .from = from ? from : (CUdeviceptr)source->at,
                              .value = pick(p, 1000)});
}

static void launch(struct program *p)
{
    launch_in(p, pick_stream(p), 0);
}

static void launch_with_scratch(struct program *p)
{
    CUdeviceptr scratch;
    uint64_t value = pick(p, 1000);
    int stream = pick_stream(p);

    CHECK(cuMemAlloc(&scratch, 256 << pick(p, 3)));
    CHECK(cuMemcpyHtoDAsync(scratch, &value, sizeof value, p->streams[stream]));
    launch_in(p, stream, scratch);
    CHECK(cuMemFree(scratch));
    waited(p, true);
}

static void upload(struct program *p)
{
    struct cell *cell = pick_cell(p, 1 << DEVICE, LEGACY);
    uint64_t value = pick(p, 1000);
    if (!cell)
        return;

    CHECK(cuMemcpyHtoD((CUdeviceptr)cell->at, &value, sizeof value));
    *(volatile uint64_t *)&value = 0;
    waited(p, false);
    cell->user = LEGACY; /* the copy may only have been staged */
}

static void download_to_pinned(struct program *p)
{
    int stream = pick_stream(p);
    struct cell *to = pick_cell(p, 1 << PINNED, stream);
    struct cell *from = pick_cell(p, 1 << DEVICE, stream);
    if (!to || !from)
        return;

    to->user = stream;
    from->user = stream;
    CHECK(cuMemcpyDtoHAsync(to->at, (CUdeviceptr)from->at, sizeof *to->at, p->streams[stream]));
}

static void download_to_stack(struct program *p)
{
    int stream = pick_stream(p);
    struct cell *cell = pick_cell(p, 1 << DEVICE, stream);
    uint64_t value = 0;

    if (cell && !pick(p, 3))
        CHECK(cuMemcpyDtoHAsync(&value, (CUdeviceptr)cell->at, sizeof value, p->streams[stream]));
    if (cell)
        cell->user = stream;
    launch_with_scratch(p);
    note(p, value);
}

static void touch_from_host(struct program *p)
{
    struct cell *cell = pick_cell(p, 1 << PINNED | 1 << MANAGED | 1 << ORDINARY, AT_REST);
    if (cell)
        note(p, (*cell->at)++);
}

static void triple(void *cell)
{
    *(uint64_t *)cell = *(uint64_t *)cell * 3 + 1;
}

static void call_host_function(struct program *p)
{
    int stream = pick_stream(p);
    struct cell *cell = pick_cell(p, 1 << ORDINARY, stream);
    if (!cell)
        return;

    cell->user = stream;
    CHECK(cuLaunchHostFunc(p->streams[stream], triple, cell->at));
}

static void use_event(struct program *p)
{
    if (p->event_user == AT_REST)
        note(p, cuEventQuery(p->event));
    p->event_user = pick_stream(p);
    CHECK(cuEventRecord(p->event, p->streams[p->event_user]));
}

static void add_stream(struct program *p)
{
    int stream = p->stream_count++;
    p->blocking[stream] = !pick(p, 3);
    CHECK(cuStreamCreate(&p->streams[stream], p->blocking[stream] ? 0 : CU_STREAM_NON_BLOCKING));
    launch_in(p, stream, 0);
}

static void *visit(void *program)
{
    struct program *p = program;
    int stream = p->stream_count++;

    CHECK(cuCtxSetCurrent(context));
    p->streams[stream] = CU_STREAM_PER_THREAD;
    p->blocking[stream] = true;
    launch_in(p, stream, 0);
    if (pick(p, 2))
        launch_with_scratch(p);
    return NULL;
}

static void continue_in_thread(struct program *p)
{
    pthread_t thread;
    if (!has_threads)
        return;

    CHECK((CUresult)pthread_create(&thread, NULL, visit, p));
    pthread_join(thread, NULL);
}

static void allocate(struct program *p, struct cell *cell, enum kind kind)
{
    *cell = (struct cell){.kind = kind, .at = &cell->ordinary, .user = AT_REST};
    if (kind == DEVICE) {
        cell->user = pick_stream(p);
        CHECK(cuMemAlloc((CUdeviceptr *)&cell->at, sizeof *cell->at));
        CHECK(cuMemsetD8Async((CUdeviceptr)cell->at, 1, sizeof *cell->at, p->streams[cell->user]));
        return;
    }

    if (kind == PINNED)
        CHECK(cuMemAllocHost((void **)&cell->at, sizeof *cell->at));
    if (kind == MANAGED)
        CHECK(cuMemAllocManaged((CUdeviceptr *)&cell->at, sizeof *cell->at, CU_MEM_ATTACH_GLOBAL));
    *cell->at = pick(p, 1000);
}

static void release(struct program *p, struct cell *cell)
{
    if (cell->kind == ORDINARY || cell->kind == ABSENT)
        return;
    CHECK(cell->kind == PINNED ? cuMemFreeHost(cell->at) : cuMemFree((CUdeviceptr)cell->at));
    cell->kind = ABSENT;
    waited(p, true);
}

/* The first half of the cells stays on the device. */
static void allocate_or_release(struct program *p)
{
    struct cell *cell = &p->cells[CELLS / 2 + pick(p, CELLS / 2)];
    enum kind kind = (enum kind)(DEVICE + pick(p, 4));

    if (cell->kind != ABSENT)
        release(p, cell);
    else
        allocate(p, cell, p->kinds >> kind & 1 ? kind : DEVICE);
}

/* A cell that the stream may use from now on, or NULL. */
static struct cell *take_cell(struct program *p, unsigned kinds, int stream)
{
    struct cell *cell = pick_cell(p, kinds, stream);
    if (cell)
        cell->user = stream;
    return cell;
}

/* A task that folds into a cell on the device, if the stream can have one. */
static struct task task_in(struct program *p, int stream)
{
    const struct cell *cell = take_cell(p, 1 << DEVICE, stream);
    return (struct task){
        .body = fold_on_host, .to = cell ? (CUdeviceptr)cell->at : 0, .value = pick(p, 1000)};
}

static CUresult launch_shaped(CUfunction kernel, CUstream stream, struct task task, unsigned blocks,
                              unsigned threads, unsigned shared_bytes)
{
    void *parameters[] = {&task};
    return cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, shared_bytes, stream, parameters,
                          NULL);
}

/* Kernels in a fixed order, with other arguments and grids each time: what graphs are made of. */
static void launch_burst(struct program *p)
{
    int stream = pick_stream(p);
    unsigned period = 1 + pick(p, KERNELS);
    unsigned count = pick(p, 4) ? pick(p, 50) : pick(p, 300);

    for (unsigned i = 0; i < count; i++)
        CHECK(launch_shaped(kernels[i % period], p->streams[stream], task_in(p, stream),
                            1 + pick(p, 3), 1, 0));
}

static void launch_another_way(struct program *p)
{
    int stream = pick_stream(p);
    struct task task = task_in(p, stream);
    size_t bytes = sizeof task;
    void *parameters[] = {&task};
    void *packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &task, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                      CU_LAUNCH_PARAM_END};
    CUlaunchAttribute priority = {.id = CU_LAUNCH_ATTRIBUTE_PRIORITY};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, p->streams[stream], &priority, pick(p, 2)};

    if (pick(p, 2))
        CHECK(cuLaunchKernelEx(&config, fold, parameters, NULL));
    else
        CHECK(cuLaunchKernel(fold, 1, 1, 1, 1, 1, 1, 0, config.hStream, NULL, packed));
}

static void launch_badly(struct program *p)
{
    static const unsigned shapes[][3] = {{0, 1, 0}, {1, 2048, 0}, {1, 1, 1 << 20}};
    const unsigned *shape = shapes[pick(p, 3)];
    int stream = pick_stream(p);

    note(p,
         launch_shaped(fold, p->streams[stream], task_in(p, stream), shape[0], shape[1], shape[2]));
    note(p, cuMemsetD8Async(p->table, 0, (size_t)1 << 40, p->streams[stream]));
}

/* The same launch is accepted or refused, by the limit that was set last. */
static void launch_at_limit(struct program *p)
{
    int stream = pick_stream(p);
    if (!p->is_alone)
        return;

    CHECK(cuFuncSetAttribute(limited, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                             pick(p, 2) ? 1024 : 4096));
    note(p, launch_shaped(limited, p->streams[stream], task_in(p, stream), 1, 1, 2048));
}

/* What is captured must not run. */
static void capture(struct program *p)
{
    int stream = pick_stream(p);
    CUgraph graph;
    if (!p->is_alone || p->blocking[stream] || pick(p, 4))
        return;

    CHECK(cuStreamBeginCapture(p->streams[stream], CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    launch_fold(fold, p->streams[stream], task_in(p, stream));
    CHECK(cuStreamEndCapture(p->streams[stream], &graph));
}

static void stream_is_done(struct program *p, int stream)
{
    for (struct cell *cell = p->cells; cell < p->cells + CELLS; cell++)
        if (cell->user == stream)
            cell->user = AT_REST;
}

static void wait_explicitly(struct program *p, int stream)
{
    if (pick(p, 2)) {
        CHECK(cuCtxSynchronize());
        waited(p, true);
    } else {
        CHECK(cuStreamSynchronize(p->streams[stream]));
        stream_is_done(p, stream);
    }
}

static void launch_and_wait(struct program *p)
{
    int stream = pick_stream(p);

    for (unsigned i = pick(p, 6); i > 0; i--) {
        if (!pick(p, 4))
            stream = pick_stream(p);
        launch_in(p, stream, 0);
        if (pick(p, 4))
            wait_explicitly(p, stream);
    }
}

/* Only a wait for the whole context lets the second stream have the first one's cell. */
static void join_streams(struct program *p)
{
    int first = pick_stream(p);
    int second = pick_stream(p);
    struct task task = task_in(p, first);

    task.ns = MS;
    launch_fold(fold, p->streams[first], task);
    launch_in(p, second, 0);
    CHECK(cuCtxSynchronize());

    task.ns = 0;
    task.value++;
    launch_fold(fold, p->streams[second], task);
    waited(p, true);
    for (struct cell *cell = p->cells; cell < p->cells + CELLS; cell++)
        if (task.to && (CUdeviceptr)cell->at == task.to)
            cell->user = second;
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static void time_a_kernel(struct program *p)
{
    int stream = pick_stream(p);
    struct task task = task_in(p, stream);
    task.ns = MS;

    int64_t start_ns = now_ns();
    launch_fold(fold, p->streams[stream], task);
    wait_explicitly(p, stream);
    note(p, now_ns() - start_ns > task.ns * 9 / 10);
}

static void upload_table(struct program *p)
{
    for (unsigned i = pick(p, TABLE_WORDS); i < TABLE_WORDS; i += 1 + !pick(p, 4)) {
        uint64_t value = pick(p, 1000);
        CUdeviceptr to = p->table + i * sizeof value;

        if (pick(p, 2))
            CHECK(cuMemcpyHtoD(to, &value, sizeof value));
        else
            CHECK(cuMemcpyAsync(to, (CUdeviceptr)&value, sizeof value, NULL));
    }

    for (unsigned i = 0; i < 2; i++)
        launch_in(p, LEGACY, p->table + pick(p, TABLE_WORDS) * sizeof(uint64_t));
}

/* Pinned memory is read when the copy's turn comes, and not when it is asked for. */
static void copy_or_set(struct program *p)
{
    int stream = pick_stream(p);
    struct cell *to = take_cell(p, 1 << DEVICE, stream);
    struct cell *from = take_cell(p, pick(p, 2) ? 1 << DEVICE : 1 << PINNED, stream);
    if (!to || !from)
        return;

    launch_fold(fold, p->streams[stream], (struct task){.to = (CUdeviceptr)from->at, .value = 1});
    if (to == from)
        CHECK(cuMemsetD32Async((CUdeviceptr)to->at, pick(p, 1000), 1, p->streams[stream]));
    else
        CHECK(cuMemcpyAsync((CUdeviceptr)to->at, (CUdeviceptr)from->at, sizeof *to->at,
                            p->streams[stream]));
}

/* A stream's cells pass to another stream or to the host, by an event. */
static void hand_over(struct program *p)
{
    int from = pick_stream(p);
    int to = pick_stream(p);
    CUevent event;

    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    launch_in(p, from, 0);
    CHECK(cuEventRecord(event, p->streams[from]));

    if (pick(p, 2)) {
        CHECK(cuStreamWaitEvent(p->streams[to], event, 0));
        for (struct cell *cell = p->cells; cell < p->cells + CELLS; cell++)
            if (cell->user == from)
                cell->user = to;
    } else {
        while (cuEventQuery(event) == CUDA_ERROR_NOT_READY)
            host_work(MS / 10);
        stream_is_done(p, from);
        touch_from_host(p);
    }

    launch_in(p, to, 0);
    CHECK(cuEventDestroy(event));
}

static void take_queued_step(struct program *p)
{
    static void (*const steps[])(struct program *) = {
        launch_burst,    launch_another_way, launch_badly,   launch_at_limit, capture,
        launch_and_wait, launch_and_wait,    time_a_kernel,  upload_table,    copy_or_set,
        hand_over,       join_streams,       touch_from_host};

    steps[pick(p, sizeof steps / sizeof *steps)](p);
}

static void finish(struct program *p)
{
    CHECK(cuCtxSynchronize());

    for (struct cell *cell = p->cells; cell < p->cells + CELLS; cell++) {
        uint64_t value = 0;
        if (cell->kind == DEVICE)
            CHECK(cuMemcpyDtoH(&value, (CUdeviceptr)cell->at, sizeof value));
        else if (cell->kind != ABSENT)
            value = *cell->at;
        note(p, value);
        release(p, cell);
    }

    for (int i = 1; i < p->stream_count; i++)
        if (p->streams[i] != CU_STREAM_PER_THREAD)
            CHECK(cuStreamDestroy(p->streams[i]));
    CHECK(cuEventDestroy(p->event));
    if (p->table)
        CHECK(cuMemFree(p->table));
}

static void *run(void *program)
{
    /* A step that is listed twice is twice as likely. */
    static void (*const steps[])(struct program *) = {launch,
                                                      launch,
                                                      launch,
                                                      launch,
                                                      launch_with_scratch,
                                                      launch_with_scratch,
                                                      upload,
                                                      upload,
                                                      download_to_pinned,
                                                      download_to_stack,
                                                      touch_from_host,
                                                      touch_from_host,
                                                      call_host_function,
                                                      use_event,
                                                      add_stream,
                                                      continue_in_thread,
                                                      allocate_or_release,
                                                      allocate_or_release};

    struct program *p = program;

    CHECK(cuCtxSetCurrent(context));
    CHECK(cuEventCreate(&p->event, CU_EVENT_DISABLE_TIMING));

    for (int kind = PINNED; kind <= ORDINARY; kind++)
        if (pick(p, 4) == 0)
            p->kinds |= 1 << kind;

    for (int i = 0; i < CELLS; i++)
        p->cells[i].user = AT_REST;

    for (int i = 0; i < CELLS / 2; i++)
        allocate(p, &p->cells[i], DEVICE);

    for (int kind = PINNED; kind <= ORDINARY; kind++)
        if (p->kinds >> kind & 1)
            allocate(p, &p->cells[CELLS / 2 + kind - PINNED], (enum kind)kind);

    if (is_queued) {
        CHECK(cuMemAlloc(&p->table, TABLE_WORDS * sizeof(uint64_t)));
        CHECK(cuMemsetD8(p->table, 0, TABLE_WORDS * sizeof(uint64_t)));
    }

    for (int step = 0; step < STEPS; step++) {
        if (is_queued && pick(p, 2))
            take_queued_step(p);
        else
            steps[pick(p, sizeof steps / sizeof *steps)](p);
    }
    finish(p);
    return NULL;
}

static struct program seeded(uint64_t seed)
{
    return (struct program){.random = (seed + 1) * 0x9e3779b97f4a7c15u,
                            .blocking = {[LEGACY] = true},
                            .stream_count = 1,
                            .event_user = AT_REST};
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;

    is_queued = argc > 3;
    has_threads = !is_queued || strcmp(argv[3], "threads") == 0;

    uint64_t first = strtoull(argv[1], NULL, 10);
    uint64_t count = strtoull(argv[2], NULL, 10);

    context = standin_start(0);
    fold = fold_from(QUIET_PTX);
    limited = fold_from(QUIET_PTX);
    for (int i = 0; i < KERNELS; i++)
        kernels[i] = fold_from(QUIET_PTX);

    for (uint64_t seed = first; seed < first + count; seed++) {
        struct program one = seeded(seed), other = seeded(~seed);
        pthread_t beside;

        /* Every fourth program has another running beside it, in the same context. */
        bool in_pair = has_threads && seed % 4 == 0;
        one.is_alone = !in_pair;
        if (in_pair)
            CHECK((CUresult)pthread_create(&beside, NULL, run, &other));
        run(&one);
        if (in_pair)
            pthread_join(beside, NULL);
        printf("%" PRIu64 " %016" PRIx64 "\n", seed, one.checksum + other.checksum);
    }

    return 0;
}
