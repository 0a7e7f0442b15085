/* usage: long_trace FILE LAUNCHES THREADS ROUND
 *
 * Writes the recording that a long run would leave, so that the analysis can be measured without a
 * GPU. Each thread launches into a stream of its own, at the pace of launches.cu. Unless ROUND is
 * 0, every ROUND-th kernel is long, and its thread then waits for it: by a free, a copy or a
 * synchronisation, in turn. The same arguments always give the same file. */
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "api/api.h"
#include "base/macros.h"
#include "base/numbers.h"
#include "wire/trace_format.h"

enum { MAX_THREADS = 64, BLOCK_BYTES = 1 << 18, NAME_BYTES = 28, ZSTD_LEVEL = 1 };

/* The ids of threads. A thread's id is also the handle of its stream. */
enum { GPU_WRITER = 1, FIRST_THREAD = 100 };

/* The file's ids. */
enum id { CONTEXT = 1, KERNEL, SHAPE, CREATE, LAUNCH, FREE, COPY, WAIT };

/* The pace of the run. */
enum {
    CALL_NS = 3500,
    BETWEEN_CALLS_NS = 1500,
    LAUNCH_LATENCY_NS = 4000,
    BETWEEN_OPS_NS = 1000,
    SHORT_KERNEL_NS = 900,
    LONG_KERNEL_NS = 100000,
    COPY_NS = 1500,
};

/* The arguments of the calls. */
enum { DESTINATION = 1 << 20, SOURCE = 2 << 20, COPY_BYTES = 4, STREAM_NON_BLOCKING_FLAG = 1 };

struct block {
    uint32_t thread, bytes;
    char records[BLOCK_BYTES];
};

struct thread {
    struct block block;
    int64_t host_ns; /* when it can make its next call */
    int64_t gpu_ns;  /* when its stream is idle */
};

static FILE *file;
static struct block gpu = {.thread = GPU_WRITER};
static uint32_t last_correlation;

static void flush(struct block *block)
{
    static char stored[ZSTD_COMPRESSBOUND(BLOCK_BYTES)];
    size_t bytes = ZSTD_compress(stored, sizeof stored, block->records, block->bytes, ZSTD_LEVEL);
    struct block_head head = {
        .stored_bytes = (uint32_t)bytes,
        .bytes = block->bytes,
        .thread = block->thread,
    };

    fwrite(&head, sizeof head, 1, file);
    fwrite(stored, bytes, 1, file);
    block->bytes = 0;
}

static void put(struct block *block, enum record_kind kind, const void *body, size_t bytes)
{
    struct record_head head = {.kind = kind, .bytes = (uint32_t)bytes};
    if (kind == RECORD_PROCESS)
        head.flags = PROCESS_SEES_CLOCKS;

    if (block->bytes + sizeof head + bytes > BLOCK_BYTES)
        flush(block);

    memcpy(block->records + block->bytes, &head, sizeof head);
    memcpy(block->records + block->bytes + sizeof head, body, bytes);
    block->bytes += sizeof head + head.bytes;
}

static void put_name(enum id id, const char *text)
{
    struct {
        struct id_record head;
        char text[NAME_BYTES];
    } name = {.head.id = id};

    snprintf(name.text, sizeof name.text, "%s", text);
    put(&gpu, RECORD_NAME, &name, sizeof name);
}

static void put_definitions(void)
{
    struct process_record process = {.pid = 1, .rank = -1};
    struct shape_record shape = {
        .id = SHAPE, .name = KERNEL, .grid = {1, 1, 1}, .block = {1, 1, 1}};
    struct context_record h100 = {
        .id = CONTEXT,
        .major = 9,
        .sms = 132,
        .threads_per_sm = 2048,
        .blocks_per_sm = 32,
        .registers_per_sm = 65536,
        .shared_bytes_per_sm = 233472,
        .threads_per_block = 1024,
        .shared_bytes_per_block = 232448,
    };

    put(&gpu, RECORD_PROCESS, &process, sizeof process);
    put(&gpu, RECORD_CONTEXT, &h100, sizeof h100);
    put(&gpu, RECORD_SHAPE, &shape, sizeof shape);

    put_name(KERNEL, "empty");
    put_name(CREATE, "cuStreamCreate");
    put_name(LAUNCH, "cuLaunchKernel");
    put_name(FREE, "cuMemFree_v2");
    put_name(COPY, "cuMemcpyDtoHAsync_v2");
    put_name(WAIT, "cuStreamSynchronize");
}

/* Adds 0 to 255 ns, from a linear congruential generator, so that the file compresses like a real
 * one. */
static int64_t with_jitter(int64_t ns)
{
    static uint64_t state;

    state = state * 6364136223846793005U + 1;
    return ns + (int64_t)(state >> 56);
}

/* A call that does not return before `until_ns`. */
static void put_call(struct thread *t, enum id name, int64_t until_ns)
{
    last_correlation++;

    struct call_record call = {
        .start_ns = t->host_ns,
        .end_ns = with_jitter(max64(t->host_ns, until_ns) + CALL_NS),
        .correlation = last_correlation,
        .name = name,
        .context = CONTEXT,
        .shape = SHAPE,
        .object = DESTINATION,
        .source = SOURCE,
        .bytes = COPY_BYTES,
        .flags = STREAM_NON_BLOCKING_FLAG,
    };
    if (name != FREE)
        call.stream = t->block.thread;

    /* Like the recorder, leave out the fields that a launch does not use. */
    size_t bytes = sizeof call;
    if (name == LAUNCH)
        bytes = offsetof(struct call_record, object);

    put(&t->block, RECORD_CALL, &call, bytes);
    t->host_ns = with_jitter(call.end_ns + BETWEEN_CALLS_NS);
}

/* The GPU's work for the thread's next call. */
static void put_op(struct thread *t, enum record_kind kind, int64_t duration_ns)
{
    int64_t ready_ns = max64(t->gpu_ns + BETWEEN_OPS_NS, t->host_ns + LAUNCH_LATENCY_NS);
    int64_t start_ns = with_jitter(ready_ns);
    t->gpu_ns = with_jitter(start_ns + duration_ns);

    struct op_record op = {
        .start_ns = start_ns,
        .end_ns = t->gpu_ns,
        .correlation = last_correlation + 1,
        .context = CONTEXT,
        .stream = t->block.thread,
        .shape = SHAPE,
        .bytes = COPY_BYTES,
        .direction = COPY_D2H,
        .memory = MEMORY_PAGEABLE,
    };

    size_t bytes = sizeof op;
    if (kind == RECORD_KERNEL)
        bytes = offsetof(struct op_record, bytes);
    put(&gpu, kind, &op, bytes);
}

static void put_launch(struct thread *t, int64_t kernel_ns)
{
    put_op(t, RECORD_KERNEL, kernel_ns);
    put_call(t, LAUNCH, 0);
}

/* The thread's launch number `index`, and the wait after it if it ends a round. */
static void put_step(struct thread *t, long index, long round)
{
    static const enum id waits[] = {FREE, COPY, WAIT};

    bool ends_round = round && index % round == round - 1;
    if (!ends_round) {
        put_launch(t, SHORT_KERNEL_NS);
        return;
    }
    put_launch(t, LONG_KERNEL_NS);

    enum id wait = waits[index / round % (long)COUNT_OF(waits)];
    if (wait == COPY)
        put_op(t, RECORD_COPY, COPY_NS);
    put_call(t, wait, t->gpu_ns);
}

static void put_run(long launches, long thread_count, long round)
{
    static struct thread threads[MAX_THREADS];

    for (long t = 0; t < thread_count; t++) {
        threads[t].block.thread = (uint32_t)(FIRST_THREAD + t);
        put_call(&threads[t], CREATE, 0);
    }

    for (long i = 0; i < launches / thread_count; i++)
        for (long t = 0; t < thread_count; t++)
            put_step(&threads[t], i, round);

    struct time_record end = {0};
    for (long t = 0; t < thread_count; t++) {
        put_call(&threads[t], WAIT, threads[t].gpu_ns);
        flush(&threads[t].block);
        end.at_ns = max64(end.at_ns, threads[t].host_ns);
    }

    put(&gpu, RECORD_EXIT, &end, sizeof end);
    put(&gpu, RECORD_SEALED, "", 0);
    flush(&gpu);
}

static int usage(void)
{
    fputs("usage: long_trace FILE LAUNCHES THREADS ROUND\n", stderr);
    return 2;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return usage();

    long launches = strtol(argv[2], NULL, 10);
    long thread_count = strtol(argv[3], NULL, 10);
    long round = strtol(argv[4], NULL, 10);
    if (thread_count < 1 || thread_count > MAX_THREADS)
        return usage();

    file = fopen(argv[1], "wb");
    if (!file) {
        perror(argv[1]);
        return 2;
    }

    struct file_head head = {.magic = TRACE_MAGIC, .version = TRACE_VERSION};
    fwrite(&head, sizeof head, 1, file);
    put_definitions();
    put_run(launches, thread_count, round);

    bool had_error = ferror(file);
    if (fclose(file) != 0 || had_error) {
        perror(argv[1]);
        return 1;
    }
    return 0;
}
