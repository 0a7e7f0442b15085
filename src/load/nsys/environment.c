/* Reads the version of nsys, and a process's command, variables and rank. Any of these tables may
 * be absent. Of the variables only CUDA's are kept, since others may hold secrets. */
#include "load/nsys/environment.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "wire/ranks.h"

/* The command is only shown, and one that lists a folder of inputs can have any length. This is far
 * more than fits on a screen. */
enum { MAX_COMMAND_WORDS = 256 };

/* The tables of metadata are lists of names and values. */
enum { NAME, VALUE };
static const column_names metadata_columns[] = {[NAME] = {"name"}, [VALUE] = {"value"}};

/* What the variables seen so far say, by row of rank_variables[]. */
struct rank_search {
    struct {
        bool is_set, has_others;
        int32_t rank;
    } rows[COUNT_OF(rank_variables)];
};

static sqlite3_stmt *select_metadata(struct database *db, const char *table)
{
    return database_select(db, (struct select){.table = table, COLUMNS(metadata_columns)});
}

/* Of "2025.3.2.0" the tool's name gets "2025.3". */
static void set_tool_version(struct trace *t, const char *version)
{
    const char *dot = strchr(version, '.');
    if (!dot)
        return;

    const char *end = strchrnul(dot + 1, '.');
    char *tool = xasprintf("Nsight Systems %.*s", (int)(end - version), version);
    t->tool = trace_name(t, tool);
    free(tool);
}

static void read_tool_version(struct nsys_reader *reader, const char *table)
{
    sqlite3_stmt *row = select_metadata(reader->db, table);

    while (database_next(reader->db, row))
        if (strcmp(column_text(row, NAME), "EXPORT_PRODUCT_VERSION") == 0)
            set_tool_version(reader->builder.trace, column_text(row, VALUE));
}

bool nsys_traced_cuda(struct database *db)
{
    sqlite3_stmt *row = select_metadata(db, "META_DATA_CAPTURE");
    bool traced = false;

    while (database_next(db, row)) {
        const char *name = column_text(row, NAME);
        const char *value = column_text(row, VALUE);

        traced |= strcmp(name, "CAPTURE_EVENT_TYPE") == 0 && strcmp(value, "Cuda") == 0;
        traced |= ends_with(name, "COLLECT_CUDA_TRACE") && strcmp(value, "true") == 0;
    }
    return traced;
}

bool nsys_warned_of_loss(struct nsys_reader *reader)
{
    enum { TEXT, PROCESS };
    static const column_names columns[] = {[TEXT] = {"text"}, [PROCESS] = {"globalPid"}};
    bool warned = false;

    sqlite3_stmt *row =
        database_select(reader->db, (struct select){.table = "DIAGNOSTIC_EVENT", COLUMNS(columns)});
    while (database_next(reader->db, row)) {
        bool is_own = column_is_null(row, PROCESS) ||
                      column_i64(row, PROCESS) >> NSYS_ID_BITS == reader->process_key;

        warned |= is_own && strstr(column_text(row, TEXT), "Not all CUDA events");
    }
    return warned;
}

/* Removes the quotes around a text, if it has them, in place. */
static char *unquote(char *text)
{
    size_t length = strlen(text);
    if (length < 2 || text[0] != '"' || text[length - 1] != '"')
        return text;

    text[length - 1] = '\0';
    return text + 1;
}

/* CUDA_INJECTION64_PATH and its like are how nsys got in, and no choice of the user's. */
static void keep_if_cuda_setting(struct trace *t, const char *name, const char *value)
{
    if (!starts_with(name, "CUDA_") || starts_with(name, "CUDA_INJECTION"))
        return;

    char *setting = xasprintf("%s=%s", name, value);
    VEC_PUSH(&t->settings, trace_name(t, setting));
    free(setting);
}

static void keep_if_rank(struct rank_search *search, const char *name, const char *value)
{
    if (!isdigit((unsigned char)value[0]))
        return;

    int32_t number = clamp_rank(strtoll(value, NULL, 10));

    for (size_t row = 0; row < COUNT_OF(rank_variables); row++) {
        const struct rank_variable *variable = &rank_variables[row];

        if (strcmp(name, variable->rank) == 0) {
            search->rows[row].is_set = true;
            search->rows[row].rank = number;
        }
        if (variable->size && strcmp(name, variable->size) == 0)
            search->rows[row].has_others = number > 1;
    }
}

/* Or -1. */
static int32_t rank_found(const struct rank_search *search)
{
    for (size_t row = 0; row < COUNT_OF(rank_variables); row++) {
        bool is_only_inherited = rank_variables[row].is_inherited && !search->rows[row].has_others;

        if (search->rows[row].is_set && !rank_variables[row].is_local && !is_only_inherited)
            return search->rows[row].rank;
    }
    return -1;
}

/* Takes NAME=value or NAME="value". */
static void add_variable(struct trace *t, struct rank_search *search, const char *text)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return;

    char *name = xstrndup(text, (size_t)(equals - text));
    char *written = xstrdup(equals + 1);
    const char *value = unquote(written);

    t->evidence |= SHOWS_SETTINGS;
    keep_if_cuda_setting(t, name, value);
    keep_if_rank(search, name, value);

    free(name);
    free(written);
}

static void append_word(char **command, const char *text)
{
    char *word = as_shell_word(text);

    if (*command)
        append(command, " ");
    append(command, "%s", word);
    free(word);
}

/* What nsys was told to run, and with which variables. */
static void read_launch(struct nsys_reader *reader, struct rank_search *search)
{
    struct trace *t = reader->builder.trace;
    char *command = NULL;
    int words = 0;

    sqlite3_stmt *row = select_metadata(reader->db, "META_DATA_CAPTURE");
    while (database_next(reader->db, row)) {
        const char *name = column_text(row, NAME);
        bool is_word =
            strcmp(name, "PROCESS_0:COMMAND") == 0 || starts_with(name, "PROCESS_0:ARGUMENT_");

        if (strcmp(name, "PROCESS_0:ENVIRONMENT_VARIABLE") == 0) {
            add_variable(t, search, column_text(row, VALUE));
        } else if (is_word && words < MAX_COMMAND_WORDS) {
            append_word(&command, column_text(row, VALUE));
            words++;
        }
    }

    t->command = trace_name(t, command);
    free(command);
}

/* Older exports have only the variables of nsys itself, as "A=1;B=2;". The program inherited
 * those, so they serve if no others have been found. */
static void read_inherited_variables(struct nsys_reader *reader, struct rank_search *search)
{
    struct trace *t = reader->builder.trace;

    sqlite3_stmt *row = select_metadata(reader->db, "TARGET_INFO_SYSTEM_ENV");
    while (database_next(reader->db, row)) {
        bool has_variables = t->evidence & SHOWS_SETTINGS;
        if (has_variables || strcmp(column_text(row, NAME), "DeviceEnvironment") != 0)
            continue;

        char *variables = xstrdup(column_text(row, VALUE));
        char *rest = variables;
        while (rest)
            add_variable(t, search, strsep(&rest, ";"));
        free(variables);
    }
}

static void read_mpi_rank(struct nsys_reader *reader)
{
    static const column_names columns[] = {{"rank"}};
    struct trace *t = reader->builder.trace;

    sqlite3_stmt *row =
        nsys_select_by_tid(reader, (struct select){.table = "MPI_RANKS", COLUMNS(columns)});
    while (database_next(reader->db, row)) {
        t->rank = clamp_rank(column_i64(row, 0));
        t->waits_for_ranks = true;
    }
}

/* The process's name stands in for a command that the export lacks. Nsight may have noted it before
 * its launcher became the program. */
static void read_process_name(struct nsys_reader *reader)
{
    static const column_names columns[] = {{"name"}};
    struct trace *t = reader->builder.trace;

    sqlite3_stmt *row =
        nsys_select_by_pid(reader, (struct select){.table = "PROCESSES", COLUMNS(columns)});
    while (database_next(reader->db, row)) {
        const char *name = column_text(row, 0);
        if (t->command || !name[0] || strcmp(name, "nsys-launcher") == 0)
            continue;

        char *word = as_shell_word(name);
        t->command = trace_name(t, word);
        free(word);
    }
}

/* An export's times count from here. */
static void read_session_start(struct nsys_reader *reader)
{
    static const column_names columns[] = {{"utcEpochNs"}};

    sqlite3_stmt *row = database_select(
        reader->db, (struct select){.table = "TARGET_INFO_SESSION_START_TIME", COLUMNS(columns)});
    while (database_next(reader->db, row))
        reader->builder.trace->wall_start_ns = column_i64(row, 0);
}

void nsys_read_environment(struct nsys_reader *reader)
{
    struct trace *t = reader->builder.trace;

    t->tool = trace_name(t, "Nsight Systems");
    read_tool_version(reader, "EXPORT_META_DATA");
    read_tool_version(reader, "META_DATA_EXPORT");

    struct rank_search search = {0};
    read_launch(reader, &search);
    read_inherited_variables(reader, &search);

    /* With several processes in the file, the variables are those of their launcher. */
    if (reader->is_only_process)
        t->rank = rank_found(&search);
    read_mpi_rank(reader);

    read_process_name(reader);
    read_session_start(reader);
}
