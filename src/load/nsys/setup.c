/* The tables of an export that say what a process was and what it ran on. Any may be absent. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "load/nsys/nsys.h"
#include "wire/ranks.h"
#include "wire/trace_format.h"

static void read_tool(struct nsys *n, const char *table)
{
    sqlite3_stmt *row =
        database_select(n->db, table, "value", "WHERE name = 'EXPORT_PRODUCT_VERSION'", 0);
    while (database_next(n->db, row)) {
        const char *version = column_text(row, 0), *dot = strchr(version, '.');
        size_t length = dot ? (size_t)(dot + 1 - version) + strcspn(dot + 1, ".") : 0;
        char *tool = xasprintf("Nsight Systems %.*s", (int)length, version);
        if (length)
            n->b.t->tool = trace_name(n->b.t, tool);
        free(tool);
    }
}

struct environment {
    int32_t rank;
    size_t better_variables; /* than the one that gave it */
};

/* NAME=value or NAME="value". Only CUDA's variables are kept: others may hold secrets. */
static void take_variable(struct trace *t, struct environment *environment, const char *text)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return;
    const char *value = equals + 1;
    int name_length = (int)(value - text), length = (int)strlen(value);
    if (length >= 2 && *value == '"' && value[length - 1] == '"')
        value++, length -= 2;
    t->evidence |= SHOWS_SETTINGS;
    if (starts_with(text, "CUDA_") && !starts_with(text, "CUDA_INJECTION")) {
        char *setting = xasprintf("%.*s%.*s", name_length, text, length, value);
        VEC_PUSH(&t->settings, trace_name(t, setting));
        free(setting);
    }
    for (size_t i = 0; i < environment->better_variables; i++)
        if (!rank_variables[i].is_local && starts_with(text, rank_variables[i].rank) &&
            text + strlen(rank_variables[i].rank) == equals && *value >= '0' && *value <= '9')
            *environment = (struct environment){min64(strtoll(value, NULL, 10), INT32_MAX), i};
}

static void append_word(char **command, const char *text)
{
    char *word = as_shell_word(text);
    append(command, "%s%s", *command ? " " : "", word);
    free(word);
}

static void read_launch(struct nsys *n, struct environment *environment)
{
    enum { MAX_WORDS = 256 };
    struct trace *t = n->b.t;
    char *command = NULL;
    sqlite3_stmt *row = database_select(n->db, "META_DATA_CAPTURE", "name value", "", 0);
    for (int words = 0; database_next(n->db, row);) {
        const char *name = column_text(row, 0);
        if (strcmp(name, "PROCESS_0:ENVIRONMENT_VARIABLE") == 0)
            take_variable(t, environment, column_text(row, 1));
        else if ((strcmp(name, "PROCESS_0:COMMAND") == 0 ||
                  starts_with(name, "PROCESS_0:ARGUMENT_")) &&
                 words++ < MAX_WORDS)
            append_word(&command, column_text(row, 1));
    }
    t->command = trace_name(t, command);
    free(command);
}

/* Older exports have only the profiler's environment, which the program inherited. */
static void read_machine(struct nsys *n, struct environment *environment)
{
    struct trace *t = n->b.t;
    sqlite3_stmt *row = database_select(n->db, "TARGET_INFO_SYSTEM_ENV", "name value", "", 0);
    while (database_next(n->db, row)) {
        const char *name = column_text(row, 0);
        if (strcmp(name, "DeviceEnvironment") != 0 || t->evidence & SHOWS_SETTINGS)
            continue;
        char *variables = xstrdup(column_text(row, 1));
        for (char *rest = variables; rest;)
            take_variable(t, environment, strsep(&rest, ";"));
        free(variables);
    }
}

static void read_process(struct nsys *n)
{
    struct trace *t = n->b.t;
    struct environment environment = {-1, COUNT_OF(rank_variables)};
    read_launch(n, &environment);
    read_machine(n, &environment);
    if (n->alone) /* else the environment is that of their launcher */
        t->rank = environment.rank;

    sqlite3_stmt *row = database_select(n->db, "MPI_RANKS", "rank", OF_THREADS, n->process);
    while (database_next(n->db, row)) {
        t->rank = (int32_t)max64(-1, min64(column_number(row, 0), INT32_MAX));
        t->uses_mpi = true;
    }
    row = database_select(n->db, "PROCESSES", "name", OF_PROCESS, n->process);
    while (database_next(n->db, row)) {
        char *word = as_shell_word(column_text(row, 0));
        if (!t->command && *column_text(row, 0))
            t->command = trace_name(t, word);
        free(word);
    }
}

static void read_thread_names(struct nsys *n)
{
    struct trace *t = n->b.t;
    sqlite3_stmt *row =
        database_select(n->db, "ThreadNames", "globalTid nameId", OF_THREADS, n->process);
    while (database_next(n->db, row)) {
        uint32_t thread = map_get(&t->thread_index, column_number(row, 0) & NSYS_ID_MASK);
        if (thread != NONE && !t->threads.at[thread].name)
            t->threads.at[thread].name = nsys_string(n, row, 1);
    }
}

static sqlite3_stmt *select_by_pid(struct nsys *n, const char *table, const char *columns)
{
    bool has_pid = database_has_column(n->db, table, "processId");
    return database_select(n->db, table, columns, has_pid ? "WHERE processId = ?1" : "",
                           n->b.t->pid);
}

static void read_legacy_streams(struct nsys *n, struct map *kinds, const char *table)
{
    enum { STREAM, CONTEXT, DEVICE };
    sqlite3_stmt *row = select_by_pid(n, table, "nullStreamId|streamId contextId deviceId");
    while (database_next(n->db, row)) {
        map_set(kinds, (uint32_t)column_number(row, STREAM), STREAM_LEGACY);
        if (!n->b.t->contexts.count) /* no GPU record said which device it used */
            builder_context(&n->b,
                            (struct place){.device = (uint32_t)column_number(row, DEVICE),
                                           .context = (uint32_t)column_number(row, CONTEXT)});
    }
}

static void read_stream_kinds(struct nsys *n)
{
    static const enum stream_kind by_flag[] = {STREAM_UNKNOWN, STREAM_BLOCKING, STREAM_NON_BLOCKING,
                                               STREAM_LEGACY};
    struct trace *t = n->b.t;
    struct map kinds = {0};
    map_set(&kinds, FIRST_LEGACY_STREAM, STREAM_LEGACY);
    sqlite3_stmt *row = select_by_pid(n, "TARGET_INFO_CUDA_STREAM", "streamId flag");
    while (database_next(n->db, row)) {
        uint64_t flag = (uint64_t)column_number(row, 1);
        if (flag && flag < COUNT_OF(by_flag))
            map_set(&kinds, (uint32_t)column_number(row, 0), by_flag[flag]);
    }
    read_legacy_streams(n, &kinds, "TARGET_INFO_CUDA_NULL_STREAM");
    read_legacy_streams(n, &kinds, "TARGET_INFO_CUDA_CONTEXT_INFO");
    for (uint32_t i = 0; i < t->streams.count; i++) {
        uint32_t kind = map_get(&kinds, t->streams.at[i].id);
        t->streams.at[i].kind = kind == NONE ? STREAM_UNKNOWN : kind;
    }
    map_free(&kinds);
}

/* CUDA_VISIBLE_DEVICES gives each process its own numbers for the machine's GPUs. */
static struct map read_gpu_numbers(struct nsys *n)
{
    struct map by_gpu = {0};
    sqlite3_stmt *row =
        database_select(n->db, "TARGET_INFO_CUDA_DEVICE", "gpuId cudaId pid", "", 0);
    while (database_next(n->db, row))
        if (column_number(row, 2) == n->b.t->pid && !column_is_null(row, 0))
            map_set(&by_gpu, (uint64_t)column_number(row, 0), (uint32_t)column_number(row, 1));
    return by_gpu;
}

/* The second name of each column is that of early 2021. */
static void read_devices(struct nsys *n, const struct map *by_gpu, const char *table)
{
    enum { GPU, CUDA_ID, NAME, MAJOR, MINOR, SMS, WARPS, BLOCKS, REGS, SHARED, THREADS, OPT_IN };
    enum { WARP_THREADS = 32 };
    struct trace *t = n->b.t;
    sqlite3_stmt *row = database_select(
        n->db, table,
        "id|deviceId cuDevice|deviceId|id name computeMajor|computeCapabilityMajor "
        "computeMinor|computeCapabilityMinor smCount|numMultiprocessors "
        "maxWarpsPerSm|maxWarpsPerMultiprocessor maxBlocksPerSm|maxBlocksPerMultiprocessor "
        "maxRegistersPerSm maxShmemPerSm maxThreadsPerBlock maxShmemPerBlockOptin",
        "", 0);
    while (database_next(n->db, row)) {
        uint32_t id = by_gpu->used ? map_get(by_gpu, (uint64_t)column_number(row, GPU))
                                   : (uint32_t)column_number(row, CUDA_ID);
        uint32_t index = map_get(&t->device_index, id);
        if (index == NONE || column_is_null(row, by_gpu->used ? GPU : CUDA_ID))
            continue;
        t->devices.at[index] = (struct device){
            .id = id,
            .name = trace_name(t, column_text(row, NAME)),
            .major = (uint32_t)column_number(row, MAJOR),
            .minor = (uint32_t)column_number(row, MINOR),
            .sms = (uint32_t)column_number(row, SMS),
            .threads_per_sm = (uint32_t)column_number(row, WARPS) * WARP_THREADS,
            .blocks_per_sm = (uint32_t)column_number(row, BLOCKS),
            .registers_per_sm = (uint32_t)column_number(row, REGS),
            .shared_bytes_per_sm = (uint32_t)column_number(row, SHARED),
            .threads_per_block = (uint32_t)column_number(row, THREADS),
            .shared_bytes_per_block = (uint32_t)column_number(row, OPT_IN),
        };
    }
}

void nsys_read_setup(struct nsys *n)
{
    struct trace *t = n->b.t;
    t->tool = trace_name(t, "Nsight Systems");
    read_tool(n, "EXPORT_META_DATA");
    read_tool(n, "META_DATA_EXPORT");
    read_process(n);
    read_thread_names(n);
    read_stream_kinds(n);
    if (!t->contexts.count)
        trace_context(t, 0, 0);
    struct map by_gpu = read_gpu_numbers(n);
    read_devices(n, &by_gpu,
                 database_has(n->db, "TARGET_INFO_CUDA_GPU") ? "TARGET_INFO_CUDA_GPU"
                                                             : "TARGET_INFO_GPU");
    map_free(&by_gpu);
}
