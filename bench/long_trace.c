/* `long_trace FILE LAUNCHES THREADS ROUND` writes the recording that a long run would leave, so
 * that the analysis can be measured without a GPU. Each thread launches into a stream of its own
 * at the pace of launches.cu. Unless ROUND is 0, every ROUND-th kernel is long, and its thread
 * frees memory, copies a flag back or waits, in turn. */
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "api/api.h"
#include "base/alloc.h"

#include "wire/trace_format.h"

enum { MAX_THREADS = 64, BLOCK_BYTES = 1 << 18, GPU_WRITER = 1, FIRST_THREAD = 100 };
enum id { CONTEXT = 1, KERNEL, SHAPE, CREATE, LAUNCH, FREE, COPY, WAIT };

struct block {
    uint32_t thread, bytes;
    char records[BLOCK_BYTES];
};

struct thread {
    struct block block;
    int64_t host_ns, gpu_ns;
};

static FILE *file;
static struct block gpu = {.thread = GPU_WRITER};
static uint32_t correlation;

static void flush(struct block *b)
{
    static char stored[ZSTD_COMPRESSBOUND(BLOCK_BYTES)];
    size_t bytes = ZSTD_compress(stored, sizeof stored, b->records, b->bytes, 1);
    fwrite(&(struct block_head){(uint32_t)bytes, b->bytes, b->thread}, sizeof(struct block_head), 1,
           file);
    fwrite(stored, bytes, 1, file);
    b->bytes = 0;
}

static void put(struct block *b, enum record_kind kind, const void *body, size_t bytes)
{
    struct record_head head = {kind, kind == RECORD_PROCESS ? PROCESS_SEES_CLOCKS : 0,
                               (uint32_t)bytes};
    if (b->bytes + sizeof head + bytes > BLOCK_BYTES)
        flush(b);
    memcpy(b->records + b->bytes, &head, sizeof head);
    memcpy(b->records + b->bytes + sizeof head, body, bytes);
    b->bytes += sizeof head + head.bytes;
}

static void put_name(enum id id, const char *text)
{
    struct {
        struct id_record head;
        char text[28];
    } name = {{id}, ""};
    snprintf(name.text, sizeof name.text, "%s", text);
    put(&gpu, RECORD_NAME, &name, sizeof name);
}

static void put_definitions(void)
{
    struct context_record h100 = {CONTEXT, 0, 9, 0, 132, 2048, 32, 65536, 233472, 1024, 232448};
    struct shape_record shape = {.id = SHAPE, KERNEL, {1, 1, 1}, {1, 1, 1}};
    put(&gpu, RECORD_PROCESS, &(struct process_record){0, 1, -1}, sizeof(struct process_record));
    put(&gpu, RECORD_CONTEXT, &h100, sizeof h100);
    put(&gpu, RECORD_SHAPE, &shape, sizeof shape);
    put_name(KERNEL, "empty");
    put_name(CREATE, "cuStreamCreate");
    put_name(LAUNCH, "cuLaunchKernel");
    put_name(FREE, "cuMemFree_v2");
    put_name(COPY, "cuMemcpyDtoHAsync_v2");
    put_name(WAIT, "cuStreamSynchronize");
}

static int64_t about(int64_t ns)
{
    static uint64_t seed;
    seed = seed * 6364136223846793005U + 1;
    return ns + (int64_t)(seed >> 56);
}

static void call(struct thread *t, enum id name, int64_t until_ns)
{
    struct call_record c = {t->host_ns,
                            about(max64(t->host_ns, until_ns) + 3500),
                            .stream = name == FREE ? 0 : t->block.thread,
                            ++correlation,
                            name,
                            .context = CONTEXT,
                            .shape = SHAPE,
                            .object = 1 << 20,
                            .source = 2 << 20,
                            .bytes = 4,
                            .flags = 1};
    put(&t->block, RECORD_CALL, &c,
        name == LAUNCH ? offsetof(struct call_record, object) : sizeof c);
    t->host_ns = about(c.end_ns + 1500);
}

static void work(struct thread *t, enum record_kind kind, int64_t ns)
{
    int64_t start_ns = about(max64(t->gpu_ns + 1000, t->host_ns + 4000));
    t->gpu_ns = about(start_ns + ns);
    struct op_record op = {start_ns, t->gpu_ns, correlation + 1, CONTEXT,        t->block.thread,
                           SHAPE,    4,         COPY_D2H,        MEMORY_PAGEABLE};
    put(&gpu, kind, &op, kind == RECORD_KERNEL ? offsetof(struct op_record, bytes) : sizeof op);
}

static void launch(struct thread *t, long index, long round)
{
    static const enum id waits[] = {FREE, COPY, WAIT};
    bool ends_round = round && index % round == round - 1;
    work(t, RECORD_KERNEL, ends_round ? 100000 : 900);
    call(t, LAUNCH, 0);
    if (!ends_round)
        return;
    enum id wait = waits[index / round % 3];
    if (wait == COPY)
        work(t, RECORD_COPY, 1500);
    call(t, wait, t->gpu_ns);
}

int main(int argc, char **argv)
{
    static struct thread threads[MAX_THREADS];
    long count = argc == 5 ? strtol(argv[3], NULL, 10) : 0;
    if (count < 1 || count > MAX_THREADS || !(file = fopen(argv[1], "wb")))
        return fputs("usage: long_trace FILE LAUNCHES THREADS ROUND\n", stderr), 2;
    long each = strtol(argv[2], NULL, 10) / count, round = strtol(argv[4], NULL, 10);
    fwrite(&(struct file_head){TRACE_MAGIC, TRACE_VERSION, 0}, sizeof(struct file_head), 1, file);
    put_definitions();
    for (long t = 0; t < count; t++) {
        threads[t].block.thread = (uint32_t)(FIRST_THREAD + t);
        call(&threads[t], CREATE, 0);
    }
    for (long i = 0; i < each * count; i++)
        launch(&threads[i % count], i / count, round);
    struct time_record end = {0};
    for (struct thread *t = threads; t < threads + count; t++) {
        call(t, WAIT, t->gpu_ns);
        flush(&t->block);
        end.at_ns = max64(end.at_ns, t->host_ns);
    }
    put(&gpu, RECORD_EXIT, &end, sizeof end);
    put(&gpu, RECORD_SEALED, "", 0);
    flush(&gpu);
    return ferror(file) | fclose(file) ? 1 : 0;
}
