/* Chooses the rows of one process, and follows the ids in them. A string is fetched when it is
 * first needed, since an export has many that whywait never uses. */
#include "load/nsys/reader.h"

void nsys_reader_open(struct nsys_reader *reader, struct database *db, int64_t process_key)
{
    static const column_names columns[] = {{"value"}};
    struct select strings = {.table = "StringIds", COLUMNS(columns), .clauses = "WHERE id = ?1"};

    *reader = (struct nsys_reader){
        .db = db,
        .process_key = process_key,
        .string_lookup = database_select(db, strings),
        .attach_ns = INT64_MAX,
        .exit_ns = INT64_MAX,
    };

    builder_open(&reader->builder, db->path);
    reader->builder.trace->pid = process_key & NSYS_ID_MASK;
}

void nsys_reader_close(struct nsys_reader *reader)
{
    builder_close(&reader->builder);
    spill_free(&reader->spill);
    sqlite3_finalize(reader->string_lookup);
    map_free(&reader->strings);
}

bool nsys_next_event(struct nsys_reader *reader, sqlite3_stmt *rows)
{
    spill_if_full(&reader->spill, &reader->builder);
    return database_next(reader->db, rows);
}

_Static_assert(NSYS_ID_BITS == 24, "the two clauses below have this number");

sqlite3_stmt *nsys_select_by_tid(struct nsys_reader *reader, struct select select)
{
    select.clauses = "WHERE globalTid >> 24 = ?1";
    select.key = reader->process_key;
    return database_select(reader->db, select);
}

sqlite3_stmt *nsys_select_by_pid(struct nsys_reader *reader, struct select select)
{
    select.clauses = "WHERE globalPid >> 24 = ?1";
    select.key = reader->process_key;
    return database_select(reader->db, select);
}

static uint32_t fetch_string(struct nsys_reader *reader, int64_t id)
{
    database_rewind(reader->string_lookup, id);
    if (!database_step(reader->db, reader->string_lookup))
        return 0;

    return trace_name(reader->builder.trace, column_text(reader->string_lookup, 0));
}

uint32_t nsys_name_of_id(struct nsys_reader *reader, int64_t id)
{
    uint32_t name = map_get(&reader->strings, (uint64_t)id);
    if (name == NONE) {
        name = fetch_string(reader, id);
        map_set(&reader->strings, (uint64_t)id, name);
    }
    return name;
}

uint32_t nsys_name(struct nsys_reader *reader, sqlite3_stmt *row, int column)
{
    if (column_is_null(row, column))
        return 0;
    return nsys_name_of_id(reader, column_i64(row, column));
}

const char *nsys_text(struct nsys_reader *reader, sqlite3_stmt *row, int column)
{
    return trace_text(reader->builder.trace, nsys_name(reader, row, column));
}

uint16_t nsys_thread(struct nsys_reader *reader, sqlite3_stmt *row, int column)
{
    return trace_thread(reader->builder.trace, column_i64(row, column) & NSYS_ID_MASK);
}

uint32_t nsys_find_thread(struct nsys_reader *reader, sqlite3_stmt *row, int column)
{
    return map_get(&reader->builder.trace->thread_index, column_u64(row, column) & NSYS_ID_MASK);
}
