/* Reads which of a process's streams are blocking, and what its GPUs are. Any of these tables may
 * be absent; a stream or device then stays unknown. */
#include "load/nsys/devices.h"

enum { THREADS_PER_WARP = 32 };

/* By TARGET_INFO_CUDA_STREAM.flag, which is a CUpti_ActivityStreamFlag. */
static const enum stream_kind stream_kinds[] = {
    [0] = STREAM_UNKNOWN,
    [1] = STREAM_BLOCKING,
    [2] = STREAM_NON_BLOCKING,
    [3] = STREAM_LEGACY,
};

/* These tables have a plain processId or, in some versions, none. */
static sqlite3_stmt *select_by_process_id(struct nsys_reader *reader, struct select select)
{
    if (database_has_column(reader->db, select.table, "processId")) {
        select.clauses = "WHERE processId = ?1";
        select.key = reader->builder.trace->pid;
    }

    return database_select(reader->db, select);
}

static void read_stream_flags(struct nsys_reader *reader, struct map *kind_by_stream)
{
    enum { STREAM, FLAG };
    static const column_names columns[] = {[STREAM] = {"streamId"}, [FLAG] = {"flag"}};
    struct select streams = {.table = "TARGET_INFO_CUDA_STREAM", COLUMNS(columns)};

    sqlite3_stmt *row = select_by_process_id(reader, streams);
    while (database_next(reader->db, row)) {
        uint64_t flag = column_u64(row, FLAG);
        if (flag < COUNT_OF(stream_kinds) && stream_kinds[flag] != STREAM_UNKNOWN)
            map_set(kind_by_stream, column_u32(row, STREAM), stream_kinds[flag]);
    }
}

/* Each context has one legacy default stream, which nsys calls its null stream. */
static void read_legacy_streams(struct nsys_reader *reader, struct map *kind_by_stream,
                                const char *table)
{
    enum { STREAM, CONTEXT, DEVICE };
    static const column_names columns[] = {
        [STREAM] = {"nullStreamId", "streamId"},
        [CONTEXT] = {"contextId"},
        [DEVICE] = {"deviceId"},
    };

    sqlite3_stmt *row =
        select_by_process_id(reader, (struct select){.table = table, COLUMNS(columns)});
    while (database_next(reader->db, row)) {
        map_set(kind_by_stream, column_u32(row, STREAM), STREAM_LEGACY);

        /* If no GPU record said which device the process used, its first context does. */
        if (!reader->builder.trace->contexts.count) {
            struct cupti_ids ids = {
                .device = column_u32(row, DEVICE),
                .context = column_u32(row, CONTEXT),
            };
            builder_context(&reader->builder, ids);
        }
    }
}

static void read_stream_kinds(struct nsys_reader *reader)
{
    struct trace *t = reader->builder.trace;
    struct map kind_by_stream = {0};

    map_set(&kind_by_stream, FIRST_LEGACY_STREAM, STREAM_LEGACY);
    read_stream_flags(reader, &kind_by_stream);
    read_legacy_streams(reader, &kind_by_stream, "TARGET_INFO_CUDA_NULL_STREAM");
    read_legacy_streams(reader, &kind_by_stream, "TARGET_INFO_CUDA_CONTEXT_INFO");

    for (uint32_t i = 0; i < t->streams.count; i++) {
        uint32_t kind = map_get(&kind_by_stream, t->streams.at[i].id);
        t->streams.at[i].kind = kind == NONE ? STREAM_UNKNOWN : kind;
    }

    map_free(&kind_by_stream);
}

/* CUDA_VISIBLE_DEVICES gives each process its own numbers for the machine's GPUs. This maps the
 * machine's to the process's. It is empty for an export that does not say. */
static struct map read_device_numbers(struct nsys_reader *reader)
{
    enum { GPU, DEVICE, PID };
    static const column_names columns[] = {
        [GPU] = {"gpuId"},
        [DEVICE] = {"cudaId"},
        [PID] = {"pid"},
    };
    struct select numbers = {.table = "TARGET_INFO_CUDA_DEVICE", COLUMNS(columns)};
    struct map device_by_gpu = {0};

    sqlite3_stmt *row = database_select(reader->db, numbers);
    while (database_next(reader->db, row))
        if (column_i64(row, PID) == reader->builder.trace->pid && !column_is_null(row, GPU))
            map_set(&device_by_gpu, column_u64(row, GPU), column_u32(row, DEVICE));

    return device_by_gpu;
}

enum {
    GPU_ID,
    GPU_CUDA_ID,
    GPU_NAME,
    GPU_MAJOR,
    GPU_MINOR,
    GPU_SMS,
    GPU_WARPS_PER_SM,
    GPU_BLOCKS_PER_SM,
    GPU_REGISTERS_PER_SM,
    GPU_SHARED_PER_SM,
    GPU_THREADS_PER_BLOCK,
    GPU_SHARED_PER_BLOCK,
};

/* The second name of a column is that of early 2021. */
static const column_names gpu_columns[] = {
    [GPU_ID] = {"id", "deviceId"},
    [GPU_CUDA_ID] = {"cuDevice", "deviceId", "id"},
    [GPU_NAME] = {"name"},
    [GPU_MAJOR] = {"computeMajor", "computeCapabilityMajor"},
    [GPU_MINOR] = {"computeMinor", "computeCapabilityMinor"},
    [GPU_SMS] = {"smCount", "numMultiprocessors"},
    [GPU_WARPS_PER_SM] = {"maxWarpsPerSm", "maxWarpsPerMultiprocessor"},
    [GPU_BLOCKS_PER_SM] = {"maxBlocksPerSm", "maxBlocksPerMultiprocessor"},
    [GPU_REGISTERS_PER_SM] = {"maxRegistersPerSm"},
    [GPU_SHARED_PER_SM] = {"maxShmemPerSm"},
    [GPU_THREADS_PER_BLOCK] = {"maxThreadsPerBlock"},
    [GPU_SHARED_PER_BLOCK] = {"maxShmemPerBlockOptin"},
};

/* The trace's device that a row of GPUs describes, or NULL if the process did not use it. */
static struct device *device_of(struct trace *t, sqlite3_stmt *row, const struct map *device_by_gpu)
{
    bool is_renumbered = device_by_gpu->used > 0;
    if (column_is_null(row, is_renumbered ? GPU_ID : GPU_CUDA_ID))
        return NULL;

    uint32_t id = column_u32(row, GPU_CUDA_ID);
    if (is_renumbered)
        id = map_get(device_by_gpu, column_u64(row, GPU_ID));

    uint32_t index = map_get(&t->device_index, id);
    if (index == NONE)
        return NULL;
    return &t->devices.at[index];
}

static void describe_device(struct trace *t, struct device *device, sqlite3_stmt *row)
{
    device->name = trace_name(t, column_text(row, GPU_NAME));
    device->major = column_u32(row, GPU_MAJOR);
    device->minor = column_u32(row, GPU_MINOR);
    device->sms = column_u32(row, GPU_SMS);

    device->threads_per_sm = column_u32(row, GPU_WARPS_PER_SM) * THREADS_PER_WARP;
    device->blocks_per_sm = column_u32(row, GPU_BLOCKS_PER_SM);
    device->registers_per_sm = column_u32(row, GPU_REGISTERS_PER_SM);
    device->shared_bytes_per_sm = column_u32(row, GPU_SHARED_PER_SM);

    device->threads_per_block = column_u32(row, GPU_THREADS_PER_BLOCK);
    device->shared_bytes_per_block = column_u32(row, GPU_SHARED_PER_BLOCK);
}

static void read_gpus(struct nsys_reader *reader)
{
    struct trace *t = reader->builder.trace;
    struct map device_by_gpu = read_device_numbers(reader);

    struct select gpus = {.table = "TARGET_INFO_CUDA_GPU", COLUMNS(gpu_columns)};
    if (!database_has_table(reader->db, gpus.table))
        gpus.table = "TARGET_INFO_GPU";

    sqlite3_stmt *row = database_select(reader->db, gpus);
    while (database_next(reader->db, row)) {
        struct device *device = device_of(t, row, &device_by_gpu);
        if (device)
            describe_device(t, device, row);
    }

    map_free(&device_by_gpu);
}

void nsys_read_devices(struct nsys_reader *reader)
{
    read_stream_kinds(reader);

    /* With no table to say otherwise, the calls ran on device 0. */
    if (!reader->builder.trace->contexts.count)
        trace_context(reader->builder.trace, 0, 0);

    read_gpus(reader);
}
