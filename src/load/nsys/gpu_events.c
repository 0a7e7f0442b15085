/* Reads a process's kernels, copies and memsets, and the records that give calls their streams,
 * events and addresses. Each record refers to its call by a correlation id. */
#include "load/nsys/gpu_events.h"

#include <inttypes.h>
#include <stdio.h>

/* All of these tables are selected with the same columns first. */
enum { START, END, CORRELATION, DEVICE, CONTEXT, STREAM, COMMON_COLUMN_COUNT };
#define COMMON_COLUMNS                                                       \
    [START] = {"start"}, [END] = {"end"}, [CORRELATION] = {"correlationId"}, \
    [DEVICE] = {"deviceId"}, [CONTEXT] = {"contextId"}, [STREAM] = {"streamId"}

/* By srcKind, dstKind or memKind. Nsight's numbers are one less than CUPTI's. */
static const enum memory memory_kinds[] = {
    MEMORY_PAGEABLE, /* 0 */
    MEMORY_PINNED,   /* 1 */
    MEMORY_DEVICE,   /* 2 */
    MEMORY_DEVICE,   /* 3: an array */
    MEMORY_MANAGED,  /* 4 */
    MEMORY_DEVICE,   /* 5: a __device__ variable */
    MEMORY_MANAGED,  /* 6: a __managed__ variable */
};

/* By copyKind. The kinds after these are migrations of managed memory, which are in no stream. */
static const enum direction copy_directions[] = {
    COPY_UNKNOWN, /* 0 */
    COPY_H2D,     /* 1 */
    COPY_D2H,     /* 2 */
    COPY_H2D,     /* 3: host to array */
    COPY_D2H,     /* 4: array to host */
    COPY_D2D,     /* 5: array to array */
    COPY_D2D,     /* 6: array to device */
    COPY_D2D,     /* 7: device to array */
    COPY_D2D,     /* 8 */
    COPY_H2H,     /* 9 */
    COPY_D2D,     /* 10: peer to peer */
};

static struct cupti_ids ids_of(sqlite3_stmt *row)
{
    struct cupti_ids ids = {
        .device = column_u32(row, DEVICE),
        .context = column_u32(row, CONTEXT),
        .stream = NONE,
    };

    if (!column_is_null(row, STREAM))
        ids.stream = column_u32(row, STREAM);
    return ids;
}

/* Completes `op` from the common columns, and adds it. */
static void add_op(struct nsys_reader *reader, sqlite3_stmt *row, struct op op)
{
    op.start_ns = column_i64(row, START);
    op.end_ns = column_i64(row, END);
    op.call = column_u32(row, CORRELATION);

    builder_add_op(&reader->builder, op, ids_of(row));
}

static void add_kernel(struct nsys_reader *reader, sqlite3_stmt *row, const struct kernel *kernel)
{
    struct op op = {.kind = OP_KERNEL, .kernel = trace_kernel(reader->builder.trace, kernel)};
    add_op(reader, row, op);
}

static void read_kernels(struct nsys_reader *reader)
{
    enum {
        NAME = COMMON_COLUMN_COUNT,
        GRID,
        BLOCK = GRID + 3,
        STATIC_SHARED = BLOCK + 3,
        DYNAMIC_SHARED,
        REGISTERS,
        LOCAL_TOTAL,
    };
    static const column_names columns[] = {
        COMMON_COLUMNS,
        [NAME] = {"demangledName", "shortName"},
        [GRID] = {"gridX"},
        [GRID + 1] = {"gridY"},
        [GRID + 2] = {"gridZ"},
        [BLOCK] = {"blockX"},
        [BLOCK + 1] = {"blockY"},
        [BLOCK + 2] = {"blockZ"},
        [STATIC_SHARED] = {"staticSharedMemory"},
        [DYNAMIC_SHARED] = {"dynamicSharedMemory"},
        [REGISTERS] = {"registersPerThread"},
        [LOCAL_TOTAL] = {"localMemoryTotal"},
    };
    struct select kernels = {.table = "CUPTI_ACTIVITY_KIND_KERNEL", COLUMNS(columns)};

    sqlite3_stmt *row = nsys_select_by_pid(reader, kernels);
    while (nsys_next_event(reader, row)) {
        struct kernel kernel = {
            .local_total_bytes = column_u64(row, LOCAL_TOTAL),
            .name = nsys_name(reader, row, NAME),
            .shared_bytes = column_u32(row, STATIC_SHARED) + column_u32(row, DYNAMIC_SHARED),
            .registers = column_u32(row, REGISTERS),
        };
        for (int i = 0; i < 3; i++) {
            kernel.grid[i] = column_u32(row, GRID + i);
            kernel.block[i] = column_u32(row, BLOCK + i);
        }

        add_kernel(reader, row, &kernel);
        reader->builder.trace->kernel_records++;
    }
}

/* By default, nsys records a launched graph as a whole, and none of its kernels. It then counts as
 * one kernel, with a name such as "graph 3". */
static void read_graphs(struct nsys_reader *reader)
{
    enum { GRAPH = COMMON_COLUMN_COUNT };
    static const column_names columns[] = {COMMON_COLUMNS, [GRAPH] = {"graphId"}};
    struct select graphs = {.table = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", COLUMNS(columns)};

    sqlite3_stmt *row = nsys_select_by_pid(reader, graphs);
    while (nsys_next_event(reader, row)) {
        char name[sizeof "graph 4294967295"];
        snprintf(name, sizeof name, "graph %" PRIu32, column_u32(row, GRAPH));

        struct kernel graph = {
            .name = trace_name(reader->builder.trace, name),
            .graph_content = GRAPH_IS_WHOLE | GRAPH_HOLDS_UNKNOWN,
        };
        add_kernel(reader, row, &graph);
    }
}

static enum memory memory_of(sqlite3_stmt *row, int column)
{
    uint32_t kind = column_u32(row, column);

    if (kind >= COUNT_OF(memory_kinds) || column_is_null(row, column))
        return MEMORY_UNKNOWN;
    return memory_kinds[kind];
}

/* The kinds of copy that are migrations, and the causes of those. What CUPTI calls a prefetch is
 * the driver's own guess, made while it serves a fault. */
enum { MIGRATION_TO_GPU_KIND = 11, MIGRATION_TO_HOST_KIND = 12 };
enum { BY_COHERENCE = 2, BY_DRIVERS_PREFETCH = 3, BY_EVICTION = 4 };

static void add_migration(struct builder *b, sqlite3_stmt *row, uint32_t kind, uint32_t cause,
                          struct migration migration)
{
    migration.start_ns = column_i64(row, START);
    migration.end_ns = column_i64(row, END);
    migration.is_on_demand = cause == BY_COHERENCE || cause == BY_DRIVERS_PREFETCH;
    migration.is_to_host = kind == MIGRATION_TO_HOST_KIND;
    migration.evicts = cause == BY_EVICTION;

    VEC_PUSH(&b->trace->touches.migrations, migration);
    builder_note_managed_memory(b);
}

static void read_copies(struct nsys_reader *reader)
{
    enum { BYTES = COMMON_COLUMN_COUNT, KIND, FROM, TO, FROM_DEVICE, TO_DEVICE, CAUSE, ADDRESS };
    static const column_names columns[] = {
        COMMON_COLUMNS,
        [BYTES] = {"bytes"},
        [KIND] = {"copyKind"},
        [FROM] = {"srcKind"},
        [TO] = {"dstKind"},
        [FROM_DEVICE] = {"srcDeviceId"},
        [TO_DEVICE] = {"dstDeviceId"},
        [CAUSE] = {"migrationCause"},
        [ADDRESS] = {"virtualAddress"},
    };
    struct select copies = {.table = "CUPTI_ACTIVITY_KIND_MEMCPY", COLUMNS(columns)};

    sqlite3_stmt *row = nsys_select_by_pid(reader, copies);
    while (nsys_next_event(reader, row)) {
        uint32_t kind = column_u32(row, KIND);
        if (kind == MIGRATION_TO_GPU_KIND || kind == MIGRATION_TO_HOST_KIND)
            add_migration(&reader->builder, row, kind, column_u32(row, CAUSE),
                          (struct migration){.address = column_u64(row, ADDRESS),
                                             .bytes = column_u64(row, BYTES)});
        if (kind >= COUNT_OF(copy_directions))
            continue;

        enum memory from = memory_of(row, FROM);
        enum memory to = memory_of(row, TO);
        enum direction direction = copy_directions[kind];
        struct op op = {
            .bytes = column_u64(row, BYTES),
            .kernel = NONE,
            .kind = OP_COPY,
            .direction = direction,
            .memory = builder_copy_memory(&reader->builder, direction, from, to),
        };
        if (!column_is_null(row, FROM_DEVICE) && !column_is_null(row, TO_DEVICE))
            op.peer = peer_of_copy(column_u32(row, DEVICE), column_i64(row, FROM_DEVICE),
                                   column_i64(row, TO_DEVICE));
        add_op(reader, row, op);
    }
}

static void read_memsets(struct nsys_reader *reader)
{
    enum { BYTES = COMMON_COLUMN_COUNT, KIND };
    static const column_names columns[] = {
        COMMON_COLUMNS,
        [BYTES] = {"bytes"},
        [KIND] = {"memKind"},
    };
    struct select memsets = {.table = "CUPTI_ACTIVITY_KIND_MEMSET", COLUMNS(columns)};

    sqlite3_stmt *row = nsys_select_by_pid(reader, memsets);
    while (nsys_next_event(reader, row)) {
        struct op op = {
            .bytes = column_u64(row, BYTES),
            .kernel = NONE,
            .kind = OP_MEMSET,
            .memory = memory_of(row, KIND),
        };
        add_op(reader, row, op);
    }
}

/* A table has either events or addresses. The columns that it lacks read as NULL. */
static void read_arguments(struct nsys_reader *reader, const char *table)
{
    enum { EVENT = COMMON_COLUMN_COUNT, ADDRESS, BYTES };
    static const column_names columns[] = {
        COMMON_COLUMNS,
        [EVENT] = {"eventId"},
        [ADDRESS] = {"address"},
        [BYTES] = {"bytes"},
    };

    sqlite3_stmt *row =
        nsys_select_by_pid(reader, (struct select){.table = table, COLUMNS(columns)});
    while (nsys_next_event(reader, row)) {
        struct call_arguments arguments = {
            .operands = {.object = column_u64(row, ADDRESS), .bytes = column_u64(row, BYTES)},
            .correlation = column_u32(row, CORRELATION),
            .ids = ids_of(row),
        };

        /* Events count from 0, but an object of 0 means that it is unknown. */
        if (!column_is_null(row, EVENT) && column_u32(row, EVENT) != NONE)
            arguments.operands.object = (uint64_t)column_u32(row, EVENT) + 1;

        VEC_PUSH(&reader->builder.arguments, arguments);
    }
}

void nsys_read_gpu_events(struct nsys_reader *reader)
{
    read_kernels(reader);
    read_graphs(reader);
    read_copies(reader);
    read_memsets(reader);

    read_arguments(reader, "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION");
    read_arguments(reader, "CUPTI_ACTIVITY_KIND_CUDA_EVENT");
    read_arguments(reader, "CUDA_GPU_MEMORY_USAGE_EVENTS");
}
