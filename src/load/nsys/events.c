/* The tables of an export that say what a process did. Each enum follows a list of columns. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "load/nsys/nsys.h"
#include "symbols/demangle.h"

/* Every table of GPU records is selected with these columns first. */
#define GPU_COLUMNS "start end correlationId deviceId contextId streamId "
enum { START, END, CORRELATION, DEVICE, CONTEXT, STREAM, MORE };

static sqlite3_stmt *select_own(struct nsys *n, const char *table, const char *columns)
{
    return database_select(n->db, table, columns, OF_PROCESS, n->process);
}

static uint32_t column_id(sqlite3_stmt *row, int column)
{
    return (uint32_t)column_number(row, column);
}

/* Nsight's own entries, such as [Max depth], stay as they are. */
static uint32_t function_name(struct nsys *n, sqlite3_stmt *row, int column)
{
    const char *full = trace_text(n->b.t, nsys_string(n, row, column));
    char *plain = *full == '[' ? xstrdup(full) : plain_name(full);
    uint32_t name = trace_name(n->b.t, plain);
    free(plain);
    return name;
}

/* The profiler puts "[Max depth]" and the like where it could not unwind, and an address for the
 * name of a function that it could not resolve. */
static uint32_t read_chain(struct nsys *n, int64_t id)
{
    enum { SYMBOL, MODULE, UNRESOLVED, ADDRESS };
    sqlite3_stmt *row = n->chain_rows;
    uint32_t stack = 0;
    database_rewind(row, id);
    while (database_step(n->db, row)) {
        struct frame frame = {.offset = (uint64_t)column_number(row, ADDRESS),
                              .outer = stack,
                              .module = nsys_string(n, row, MODULE),
                              .kind = FRAME_NATIVE};
        if (!column_number(row, UNRESOLVED))
            frame.function = function_name(n, row, SYMBOL);
        if (*trace_text(n->b.t, frame.function) != '[')
            stack = trace_frame(n->b.t, frame);
    }
    return stack;
}

static uint32_t stack_of(struct nsys *n, sqlite3_stmt *row, int column)
{
    if (!n->chain_rows || column_is_null(row, column))
        return 0;
    int64_t id = column_number(row, column);
    uint32_t stack = map_get(&n->chains, (uint64_t)id);
    if (stack == NONE)
        map_set(&n->chains, (uint64_t)id, stack = read_chain(n, id));
    return stack;
}

static uint16_t call_name_of(struct nsys *n, sqlite3_stmt *row, int column)
{
    uint64_t id = (uint64_t)column_number(row, column);
    uint32_t index = map_get(&n->call_names, id);
    if (index == NONE) {
        index = trace_call_name(n->b.t, trace_text(n->b.t, nsys_string(n, row, column)));
        map_set(&n->call_names, id, index);
    }
    return (uint16_t)index;
}

static void read_calls(struct nsys *n)
{
    enum { THREAD = CORRELATION + 1, NAME, RESULT, CHAIN };
    struct trace *t = n->b.t;
    sqlite3_stmt *row = database_select(
        n->db, NSYS_CALLS, "start end correlationId globalTid nameId returnValue callchainId",
        OF_THREADS, n->process);
    while (database_next(n->db, row)) {
        struct call call = new_call();
        call.start_ns = column_number(row, START);
        call.end_ns = column_number(row, END);
        call.correlation = column_id(row, CORRELATION);
        call.thread = nsys_thread(n, row, THREAD);
        call.name = call_name_of(n, row, NAME);
        call.result = (uint16_t)column_number(row, RESULT);
        call.stack = stack_of(n, row, CHAIN);
        VEC_PUSH(&t->calls, call);
    }
    t->api_records = t->calls.count;
    if (database_has_column(n->db, NSYS_CALLS, "returnValue"))
        t->evidence |= SHOWS_RESULTS;
}

static struct place place_of(sqlite3_stmt *row)
{
    return (struct place){column_id(row, DEVICE), column_id(row, CONTEXT),
                          column_is_null(row, STREAM) ? NONE : column_id(row, STREAM)};
}

static void add_op(struct nsys *n, sqlite3_stmt *row, struct op op)
{
    op.start_ns = column_number(row, START);
    op.end_ns = column_number(row, END);
    op.call = column_id(row, CORRELATION);
    builder_add_op(&n->b, op, place_of(row));
}

static void read_kernels(struct nsys *n)
{
    enum { NAME = MORE, GRID, BLOCK = GRID + 3, STATIC = BLOCK + 3, DYNAMIC, REGISTERS, LOCAL };
    sqlite3_stmt *row =
        select_own(n, "CUPTI_ACTIVITY_KIND_KERNEL",
                   GPU_COLUMNS "demangledName|shortName gridX gridY gridZ blockX blockY blockZ "
                               "staticSharedMemory dynamicSharedMemory registersPerThread "
                               "localMemoryTotal");
    while (database_next(n->db, row)) {
        struct kernel kernel = {.local_total_bytes = (uint64_t)column_number(row, LOCAL),
                                .name = nsys_string(n, row, NAME),
                                .shared_bytes = column_id(row, STATIC) + column_id(row, DYNAMIC),
                                .registers = column_id(row, REGISTERS)};
        for (int i = 0; i < 3; i++) {
            kernel.grid[i] = column_id(row, GRID + i);
            kernel.block[i] = column_id(row, BLOCK + i);
        }
        add_op(n, row, (struct op){.kind = OP_KERNEL, .kernel = trace_kernel(n->b.t, &kernel)});
        n->b.t->kernel_records++;
    }
}

/* By default, nsys records a launched graph as a whole, and none of its kernels. */
static void read_graphs(struct nsys *n)
{
    enum { GRAPH = MORE };
    struct trace *t = n->b.t;
    sqlite3_stmt *row = select_own(n, "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", GPU_COLUMNS "graphId");
    while (database_next(n->db, row)) {
        char name[32];
        sqlite3_snprintf(sizeof name, name, "graph %u", column_id(row, GRAPH));
        struct kernel graph = {.name = trace_name(t, name)};
        add_op(n, row, (struct op){.kind = OP_KERNEL, .kernel = trace_kernel(t, &graph)});
    }
}

/* Nsight's numbers, which are one less than CUPTI's. */
static enum memory memory_of(sqlite3_stmt *row, int column)
{
    static const enum memory kinds[] = {MEMORY_PAGEABLE, MEMORY_PINNED,  MEMORY_DEVICE,
                                        MEMORY_DEVICE,   MEMORY_MANAGED, MEMORY_DEVICE,
                                        MEMORY_MANAGED};
    uint32_t kind = column_id(row, column);
    return kind < COUNT_OF(kinds) && !column_is_null(row, column) ? kinds[kind] : MEMORY_UNKNOWN;
}

static enum memory host_side(enum direction direction, enum memory from, enum memory to)
{
    if (direction == COPY_H2D || direction == COPY_D2H)
        return direction == COPY_H2D ? from : to;
    return from == MEMORY_PAGEABLE || from == MEMORY_MANAGED ? from : to;
}

static void read_copies(struct nsys *n)
{
    enum { BYTES = MORE, KIND, FROM, TO };
    static const enum direction directions[] = {COPY_UNKNOWN, COPY_H2D, COPY_D2H, COPY_H2D,
                                                COPY_D2H,     COPY_D2D, COPY_D2D, COPY_D2D,
                                                COPY_D2D,     COPY_H2H, COPY_D2D};
    sqlite3_stmt *row =
        select_own(n, "CUPTI_ACTIVITY_KIND_MEMCPY", GPU_COLUMNS "bytes copyKind srcKind dstKind");
    while (database_next(n->db, row)) {
        /* The kinds beyond are migrations of managed memory, which are in no stream. */
        if (column_id(row, KIND) >= COUNT_OF(directions))
            continue;
        enum direction direction = directions[column_id(row, KIND)];
        enum memory memory = host_side(direction, memory_of(row, FROM), memory_of(row, TO));
        add_op(n, row,
               (struct op){.bytes = (uint64_t)column_number(row, BYTES),
                           .kernel = NONE,
                           .kind = OP_COPY,
                           .direction = direction,
                           .memory = memory});
    }
}

static void read_memsets(struct nsys *n)
{
    enum { BYTES = MORE, KIND };
    sqlite3_stmt *row = select_own(n, "CUPTI_ACTIVITY_KIND_MEMSET", GPU_COLUMNS "bytes memKind");
    while (database_next(n->db, row))
        add_op(n, row,
               (struct op){.bytes = (uint64_t)column_number(row, BYTES),
                           .kernel = NONE,
                           .kind = OP_MEMSET,
                           .memory = memory_of(row, KIND)});
}

static void read_arguments(struct nsys *n, const char *table)
{
    enum { EVENT = MORE, ADDRESS, BYTES };
    sqlite3_stmt *row = select_own(n, table, GPU_COLUMNS "eventId address bytes");
    while (database_next(n->db, row)) {
        struct arguments arguments = {.object = (uint64_t)column_number(row, ADDRESS),
                                      .bytes = (uint64_t)column_number(row, BYTES),
                                      .correlation = column_id(row, CORRELATION),
                                      .place = place_of(row)};
        if (!column_is_null(row, EVENT) && column_id(row, EVENT) != NONE)
            arguments.object = (uint64_t)column_id(row, EVENT) + 1;
        VEC_PUSH(&n->b.arguments, arguments);
    }
}

static enum mark_kind mark_kind_of(int64_t type, const char *name)
{
    enum { DRIVER_COMPILER = 2, MODULE_LOADING = 6, FUNCTION_LOADING, COMMAND_BUFFER_FULL };
    if (type == DRIVER_COMPILER || type == MODULE_LOADING || type == FUNCTION_LOADING)
        return MARK_LOADING;
    return type == COMMAND_BUFFER_FULL ? MARK_QUEUE_FULL : mark_kind_named(name);
}

/* The profiler's own work is also the only sign of when the process began and ended. */
static void read_overhead(struct nsys *n, const char *table)
{
    enum { THREAD = CORRELATION + 1, NAME, TYPE };
    struct trace *t = n->b.t;
    sqlite3_stmt *row =
        database_select(n->db, table, "start end correlationId globalTid nameId overheadType",
                        OF_THREADS, n->process);
    while (database_next(n->db, row)) {
        const char *name = trace_text(t, nsys_string(n, row, NAME));
        struct mark mark = {.start_ns = column_number(row, START),
                            .end_ns = column_number(row, END),
                            .correlation = column_id(row, CORRELATION),
                            .kind = mark_kind_of(column_number(row, TYPE), name)};
        n->attached_ns = min64(n->attached_ns, mark.start_ns);
        n->saw_cuda_start |= starts_with(name, "CUDA profiling init") && mark.start_ns >= 0;
        if (strstr(name, "on process exit"))
            n->exited_ns = min64(n->exited_ns, mark.start_ns);
        /* Threads that made no call are the profiler's. */
        uint32_t thread = map_get(&t->thread_index, column_id(row, THREAD) & NSYS_ID_MASK);
        mark.thread = (uint16_t)thread;
        if (thread != NONE)
            VEC_PUSH(&t->marks, mark);
    }
}

/* PyTorch's emit_nvtx() makes a range of each operator: "aten::item, seq = 3, op_id = 17". */
static void add_range(struct nsys *n, struct range range, const char *text, uint32_t serial)
{
    const char *counters = strstr(text, ", seq = ");
    counters = counters ? counters : strstr(text, ", op_id = ");
    range.name =
        names_add_n(&n->b.t->names, text, counters ? (size_t)(counters - text) : strlen(text));
    if (!starts_with(text, "aten::") && !starts_with(text, "c10d::")) {
        VEC_PUSH(&n->b.t->ranges, range);
        return;
    }
    struct frame frame = {.function = range.name, .kind = FRAME_OPERATOR};
    struct span span = {range.start_ns, range.end_ns, spans_label(&n->spans, frame), serial};
    spans_add(&n->spans, range.thread, span);
}

static void read_nvtx(struct nsys *n)
{
    enum { THREAD = END + 1, TYPE, TEXT, TEXT_ID };
    enum { THREAD_NAME = 39, PUSH_POP = 59, START_END = 60 };
    struct trace *t = n->b.t;
    sqlite3_stmt *row = database_select(
        n->db, "NVTX_EVENTS", "start end globalTid eventType text textId", OF_THREADS, n->process);
    for (uint32_t serial = 0; database_next(n->db, row); serial++) {
        int64_t type = column_number(row, TYPE);
        if (type != THREAD_NAME && type != PUSH_POP && type != START_END)
            continue;
        const char *text = column_is_null(row, TEXT) ? trace_text(t, nsys_string(n, row, TEXT_ID))
                                                     : column_text(row, TEXT);
        struct range range = {.start_ns = column_number(row, START),
                              .end_ns = column_number(row, END),
                              .thread = nsys_thread(n, row, THREAD)};
        if (column_is_null(row, END))
            range.end_ns = INT64_MAX;
        if (type == THREAD_NAME)
            t->threads.at[range.thread].name = trace_name(t, text);
        else
            add_range(n, range, text, serial);
    }
}

void nsys_read_events(struct nsys *n)
{
    read_calls(n);
    read_kernels(n);
    read_graphs(n);
    read_copies(n);
    read_memsets(n);
    read_arguments(n, "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION");
    read_arguments(n, "CUPTI_ACTIVITY_KIND_CUDA_EVENT");
    read_arguments(n, "CUDA_GPU_MEMORY_USAGE_EVENTS");
    read_overhead(n, "PROFILER_OVERHEAD");
    read_overhead(n, "CUPTI_ACTIVITY_KIND_OVERHEAD");
    read_nvtx(n);
}
