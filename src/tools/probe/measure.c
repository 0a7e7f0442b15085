/* The experiments that give one figure each: launches, queues, concurrency and bandwidth. */
#include "tools/probe/measure.h"

#include <time.h>

#include "base/alloc.h"
#include "tools/probe/trials.h"

#define LONG_HOLD_NS (100 * MS)

static int by_value(const void *a, const void *b)
{
    return compare64(*(const int64_t *)a, *(const int64_t *)b);
}

int64_t median(int64_t *values, size_t count)
{
    sort(values, count, sizeof *values, by_value);
    return values[count / 2];
}

static bool launch_returns_early(struct gpu *gpu)
{
    hold_launch(gpu, 0, gpu->streams[PENDING_SAME], LONG_HOLD_NS);
    bool early = !hold_ended(gpu);
    hold_release(gpu);
    return early;
}

void measure_launches(struct gpu *gpu)
{
    enum { LAUNCHES = 1000, BATCH = 100, TRIES = 2 };
    gpu_doing(gpu, "timing launches");
    bool asynchronous = false;
    for (int i = 0; i < TRIES && !asynchronous; i++)
        asynchronous = launch_returns_early(gpu);
    gpu->run->figures[FIGURE_ASYNCHRONOUS] = asynchronous;

    int64_t took_ns[LAUNCHES];
    for (int i = 0; i < LAUNCHES; i++) {
        int64_t start_ns = monotonic_ns();
        gpu_must(gpu, gpu_launch(gpu, gpu->empty, gpu->streams[PENDING_SAME]), "launch a kernel");
        took_ns[i] = monotonic_ns() - start_ns;
        if ((i + 1) % BATCH == 0) /* before the queue fills */
            hold_release(gpu);
    }
    gpu->run->figures[FIGURE_LAUNCH] = median(took_ns, LAUNCHES);
}

static int enqueue(struct gpu *gpu, enum figure queue)
{
    void *stream = gpu->streams[PENDING_SAME];
    if (queue == FIGURE_QUEUE_COPIES)
        return gpu->cu.cuMemcpyHtoDAsync(gpu->on_device, gpu->pinned, 8, stream);
    return gpu_launch(gpu, queue == FIGURE_QUEUE_WIDE ? gpu->wide : gpu->empty, stream);
}

/* Counts what fits behind a running kernel. If that ends with no call having waited long for it,
 * the queue never filled, and the figure stays unmeasured. */
static void fill_queue(struct gpu *gpu, enum figure queue)
{
    gpu_must(gpu, enqueue(gpu, queue), "enqueue work");
    hold_release(gpu);
    hold_start(gpu, gpu->streams[PENDING_SAME], LONG_HOLD_NS);
    int64_t taken = -1, last_ns = 0;
    for (; !hold_ended(gpu); taken++) {
        last_ns = monotonic_ns();
        gpu_must(gpu, enqueue(gpu, queue), "enqueue work");
    }
    if (taken > 0 && monotonic_ns() - last_ns > LONG_HOLD_NS / 4)
        gpu->run->figures[queue] = taken;
    hold_release(gpu);
}

void measure_queue(struct gpu *gpu)
{
    gpu_doing(gpu, "filling the launch queue");
    fill_queue(gpu, FIGURE_QUEUE);
}

void measure_other_queues(struct gpu *gpu)
{
    gpu_doing(gpu, "filling the queue with large launches and with copies");
    fill_queue(gpu, FIGURE_QUEUE_WIDE);
    fill_queue(gpu, FIGURE_QUEUE_COPIES);
}

static int64_t running_holds(const struct gpu *gpu)
{
    int64_t running = 0;
    for (int i = 0; i < MAX_HOLDS; i++)
        running += gpu->signals->states[i] == HOLD_RUNNING;
    return running;
}

/* Starts a kernel in each stream and counts those that run at once. With `followed`, a second one
 * waits behind each, and so holds up whichever streams share its hardware queue. */
static int64_t side_by_side(struct gpu *gpu, void **streams, unsigned count, bool followed)
{
    int64_t most = 0;
    for (unsigned i = 0; i < count; i++) {
        hold_launch(gpu, i, streams[i], 3 * LONG_HOLD_NS);
        if (followed)
            gpu_must(gpu, gpu_launch(gpu, gpu->empty, streams[i]), "launch a kernel");
        most = max64(most, running_holds(gpu));
    }
    for (unsigned i = 0; i < count; i++)
        gpu->cu.cuStreamQuery(streams[i]); /* submits batched launches */
    nanosleep(&(struct timespec){.tv_nsec = 30 * MS}, NULL);
    most = max64(most, running_holds(gpu));
    hold_release(gpu);
    return most ? most : UNMEASURED;
}

void measure_concurrency(struct gpu *gpu)
{
    enum { FOLLOWED_STREAMS = 64 }; /* twice the most hardware queues that a driver offers */
    gpu_doing(gpu, "running kernels side by side");
    void *streams[MAX_HOLDS];
    for (int i = 0; i < MAX_HOLDS; i++) {
        gpu_must(gpu, gpu->cu.cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING),
                 "create a stream");
        gpu_must(gpu, gpu_launch(gpu, gpu->empty, streams[i]), "launch a kernel");
    }
    hold_release(gpu);
    gpu->run->figures[FIGURE_KERNELS] = side_by_side(gpu, streams, MAX_HOLDS, false);
    gpu->run->figures[FIGURE_STREAMS] = side_by_side(gpu, streams, FOLLOWED_STREAMS, true);
}

static int64_t bytes_per_ms(struct gpu *gpu, enum direction direction)
{
    enum { COPIES = 9 };
    struct trial copy = {.use = {direction, MEMORY_PINNED, .bytes = 16 * MIB},
                         .flags = TRIAL_LEGACY};
    int64_t took_ns[COPIES];
    for (int i = 0; i < COPIES; i++) {
        int64_t start_ns = monotonic_ns();
        gpu_must(gpu, copy_step(gpu, &copy), "copy");
        took_ns[i] = max64(monotonic_ns() - start_ns, 1);
    }
    return (int64_t)copy.use.bytes * MS / median(took_ns, COPIES);
}

void measure_bandwidth(struct gpu *gpu)
{
    gpu_doing(gpu, "timing copies");
    gpu->run->figures[FIGURE_UPLOAD] = bytes_per_ms(gpu, COPY_H2D);
    gpu->run->figures[FIGURE_DOWNLOAD] = bytes_per_ms(gpu, COPY_D2H);
}
