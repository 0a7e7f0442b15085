/* checksums FIRST COUNT [queued|threads]: runs that many seeded random programs and prints a
 * checksum for each.
 *
 * A program folds values through cells of device, pinned, managed and ordinary memory, on many
 * streams. It never waits explicitly before its end. It touches a cell from another stream or from
 * the host only when the hidden wait of a free or an upload has made that safe, so its checksum is
 * fixed for as long as those waits, or their effects, are kept.
 *
 * With `queued` it also launches in bursts, waits explicitly, reads clocks and makes calls that
 * fail, all on one thread, so that explicit waits may be deferred. `threads` adds other threads.
 * SLOW_KERNEL_US shortens the kernels, for a driver that is much quicker than the stand-in. */
#include <inttypes.h>
#include <pthread.h>

#include "queued_steps.h"

CUfunction fold;
int64_t slow_ns = MS;

static CUcontext context;
static bool is_queued, has_threads = true;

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
        CHECK(cuMemAlloc(&p->table, LARGE_TABLE_WORDS * sizeof(uint64_t)));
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

    const char *slow_us = getenv("SLOW_KERNEL_US");
    if (slow_us)
        slow_ns = strtoll(slow_us, NULL, 10) * 1000;

    is_queued = argc > 3;
    has_threads = !is_queued || strcmp(argv[3], "threads") == 0;

    uint64_t first = strtoull(argv[1], NULL, 10);
    uint64_t count = strtoull(argv[2], NULL, 10);

    context = standin_start(0);
    fold = fold_from(QUIET_PTX);
    load_queued_kernels();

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
