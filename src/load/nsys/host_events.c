/* Reads a process's calls with their stacks, the overhead in them, and its NVTX ranges. */
#include "load/nsys/host_events.h"

#include <string.h>

#include "base/text.h"
#include "load/nsys/chains.h"
#include "load/nsys/host_samples.h"

/* CUPTI's overhead kinds, as the column overheadType has them. */
enum {
    OVERHEAD_DRIVER_COMPILER = 2,
    OVERHEAD_MODULE_LOADING = 6,
    OVERHEAD_FUNCTION_LOADING = 7,
    OVERHEAD_COMMAND_BUFFER_FULL = 8,
};

/* The values of NVTX_EVENTS.eventType that matter. */
enum { NVTX_MARK = 34, NVTX_THREAD_NAME = 39, NVTX_PUSH_POP_RANGE = 59, NVTX_START_END_RANGE = 60 };

/* Many calls share a name, so each is read once, and then found by the file's id. */
static uint16_t call_name_of(struct nsys_reader *reader, struct map *names, sqlite3_stmt *row,
                             int column)
{
    uint64_t string_id = column_u64(row, column);
    uint32_t name = map_get(names, string_id);

    if (name == NONE) {
        name = trace_call_name(reader->builder.trace, nsys_text(reader, row, column));
        map_set(names, string_id, name);
    }
    return (uint16_t)name;
}

static void read_calls(struct nsys_reader *reader)
{
    enum { START, END, CORRELATION, THREAD, NAME, RESULT, CHAIN };
    static const column_names columns[] = {
        [START] = {"start"},       [END] = {"end"},     [CORRELATION] = {"correlationId"},
        [THREAD] = {"globalTid"},  [NAME] = {"nameId"}, [RESULT] = {"returnValue"},
        [CHAIN] = {"callchainId"},
    };
    struct trace *t = reader->builder.trace;
    struct chains chains = chains_open(reader, "CUDA_CALLCHAINS");
    struct map names = {0};

    sqlite3_stmt *row =
        nsys_select_by_tid(reader, (struct select){.table = NSYS_CALL_TABLE, COLUMNS(columns)});
    while (nsys_next_event(reader, row)) {
        struct call call = new_call();
        call.start_ns = column_i64(row, START);
        call.end_ns = column_i64(row, END);
        call.correlation = column_u32(row, CORRELATION);
        call.thread = nsys_thread(reader, row, THREAD);
        call.name = call_name_of(reader, &names, row, NAME);
        call.result = (uint16_t)column_u32(row, RESULT);
        call.stack = chains_stack(&chains, row, CHAIN);
        VEC_PUSH(&t->calls, call);
        t->api_records++;
    }

    if (database_has_column(reader->db, NSYS_CALL_TABLE, columns[RESULT][0]))
        t->evidence |= SHOWS_RESULTS;

    chains_close(&chains);
    map_free(&names);
}

static enum mark_kind mark_kind_of(int64_t overhead_type, const char *name)
{
    switch (overhead_type) {
    case OVERHEAD_DRIVER_COMPILER:
    case OVERHEAD_MODULE_LOADING:
    case OVERHEAD_FUNCTION_LOADING:
        return MARK_LOADING;
    case OVERHEAD_COMMAND_BUFFER_FULL:
        return MARK_QUEUE_FULL;
    default:
        return mark_kind_named(name);
    }
}

/* The profiler's own work is the only sign of when the process began and ended. A negative time is
 * from before the capture. */
static void note_start_or_exit(struct nsys_reader *reader, const char *name, int64_t start_ns)
{
    reader->attach_ns = min64(reader->attach_ns, start_ns);

    if (starts_with(name, "CUDA profiling init") && start_ns >= 0)
        reader->saw_cuda_start = true;
    if (strstr(name, "on process exit"))
        reader->exit_ns = min64(reader->exit_ns, start_ns);
}

static void read_overhead(struct nsys_reader *reader, const char *table)
{
    enum { START, END, CORRELATION, THREAD, NAME, TYPE };
    static const column_names columns[] = {
        [START] = {"start"},      [END] = {"end"},     [CORRELATION] = {"correlationId"},
        [THREAD] = {"globalTid"}, [NAME] = {"nameId"}, [TYPE] = {"overheadType"},
    };

    sqlite3_stmt *row =
        nsys_select_by_tid(reader, (struct select){.table = table, COLUMNS(columns)});
    while (nsys_next_event(reader, row)) {
        const char *name = nsys_text(reader, row, NAME);
        note_start_or_exit(reader, name, column_i64(row, START));

        /* A thread that made no call is the profiler's own. */
        uint32_t thread = nsys_find_thread(reader, row, THREAD);
        if (thread == NONE)
            continue;

        struct mark mark = {
            .start_ns = column_i64(row, START),
            .end_ns = column_i64(row, END),
            .correlation = column_u32(row, CORRELATION),
            .thread = (uint16_t)thread,
            .kind = mark_kind_of(column_i64(row, TYPE), name),
        };
        VEC_PUSH(&reader->builder.trace->marks, mark);
    }
}

/* PyTorch's emit_nvtx() makes a range of each operator, and numbers them, as in
 * "aten::item, seq = 3, op_id = 17". This is the length without those numbers. */
static size_t length_without_counters(const char *text)
{
    const char *at = strchrnul(text, ',');

    while (*at && !starts_with_any(at, LIST(", seq = ", ", op_id = ")))
        at = strchrnul(at + 1, ',');
    return (size_t)(at - text);
}

/* A range becomes a frame of what happens inside it, if it was pushed and popped. The other kind
 * may end on another thread, and need not nest. */
static void add_range(struct builder *b, struct range range, const char *text, bool is_pushed,
                      uint32_t serial)
{
    range.name = names_add_n(&b->trace->names, text, length_without_counters(text));

    if (!starts_with_any(text, LIST("aten::", "c10d::"))) {
        VEC_PUSH(&b->trace->ranges, range);
        if (is_pushed || strcmp(text, PYTHON_GC_NAME) == 0)
            spans_add_range(&b->spans, b->trace, range, serial);
        return;
    }

    struct frame frame = {.function = range.name, .kind = FRAME_OPERATOR};
    struct span span = {
        .start_ns = range.start_ns,
        .end_ns = range.end_ns,
        .label = spans_label(&b->spans, (struct span_label){frame, .state = HOST_RUNNING}),
        .serial = serial,
    };
    spans_add(&b->spans, range.thread, span);
}

static void read_nvtx(struct nsys_reader *reader)
{
    enum { START, END, THREAD, TYPE, TEXT, TEXT_ID, BLOB };
    static const column_names columns[] = {
        [START] = {"start"},     [END] = {"end"},   [THREAD] = {"globalTid"},
        [TYPE] = {"eventType"},  [TEXT] = {"text"}, [TEXT_ID] = {"textId"},
        [BLOB] = {"binaryData"},
    };
    struct trace *t = reader->builder.trace;
    uint32_t serial = 0;

    sqlite3_stmt *row =
        nsys_select_by_tid(reader, (struct select){.table = "NVTX_EVENTS", COLUMNS(columns)});
    while (nsys_next_event(reader, row)) {
        int64_t type = column_i64(row, TYPE);
        bool is_range = type == NVTX_PUSH_POP_RANGE || type == NVTX_START_END_RANGE;

        reader->has_marks |= type == NVTX_MARK;
        reader->has_payloads |= !column_is_null(row, BLOB);
        if (!is_range && type != NVTX_THREAD_NAME)
            continue;

        const char *text =
            column_is_null(row, TEXT) ? nsys_text(reader, row, TEXT_ID) : column_text(row, TEXT);
        uint16_t thread = nsys_thread(reader, row, THREAD);
        if (!is_range) {
            t->threads.at[thread].name = trace_name(t, text);
            continue;
        }

        /* A range that was never closed has no end. */
        struct range range = {
            .start_ns = column_i64(row, START),
            .end_ns = column_i64(row, END),
            .thread = thread,
        };
        if (column_is_null(row, END))
            range.end_ns = INT64_MAX;
        add_range(&reader->builder, range, text, type == NVTX_PUSH_POP_RANGE, serial++);
    }
}

/* The system's name for a thread, unless NVTX has given it one. */
static void read_thread_names(struct nsys_reader *reader)
{
    enum { THREAD, NAME };
    static const column_names columns[] = {[THREAD] = {"globalTid"}, [NAME] = {"nameId"}};
    struct trace *t = reader->builder.trace;

    sqlite3_stmt *row =
        nsys_select_by_tid(reader, (struct select){.table = "ThreadNames", COLUMNS(columns)});
    while (nsys_next_event(reader, row)) {
        uint32_t thread = nsys_find_thread(reader, row, THREAD);
        if (thread != NONE && !t->threads.at[thread].name)
            t->threads.at[thread].name = nsys_name(reader, row, NAME);
    }
}

/* The order matters: overhead is kept only for the threads that the calls have added, and Python's
 * samples are looked for only if NVTX has marks. */
void nsys_read_host_events(struct nsys_reader *reader)
{
    read_calls(reader);
    read_overhead(reader, "PROFILER_OVERHEAD");
    read_overhead(reader, "CUPTI_ACTIVITY_KIND_OVERHEAD");

    read_nvtx(reader);
    nsys_read_host_samples(reader);
    read_thread_names(reader);
}
