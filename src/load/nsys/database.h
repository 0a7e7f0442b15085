/* Reads a SQLite file that may be cut off, damaged, or of any version of its schema.
 *
 * No query fails. A table that is absent has no rows, and a column that is absent is NULL. An error
 * ends the rows early and is kept in `damage`, for the caller to check once at the end. */
#ifndef WHYWAIT_LOAD_NSYS_DATABASE_H
#define WHYWAIT_LOAD_NSYS_DATABASE_H

#include <sqlite3.h>

#include "base/error.h"
#include "base/macros.h"
#include "load/nsys/vfs.h"

struct database {
    sqlite3 *connection;
    const char *path;
    bool is_cut;      /* the file is shorter than its header says */
    char damage[128]; /* the first error in reading it, or "" */
    struct descriptor_vfs vfs;
};

/* Borrows `fd`. `db` must not move until it is closed. */
bool database_open(struct database *db, int fd, const char *path, struct error *err);
void database_close(struct database *db);

bool database_has_table(struct database *db, const char *table);
bool database_has_column(struct database *db, const char *table, const char *column);

/* The names that one column has had. The first that the table has is used. */
enum { MAX_COLUMN_NAMES = 3 };
typedef const char *column_names[MAX_COLUMN_NAMES];

/* SELECT columns FROM table clauses. A ?1 in the clauses stands for `key`. */
struct select {
    const char *table;
    const column_names *columns;
    unsigned column_count;
    const char *clauses; /* or NULL */
    int64_t key;
};
#define COLUMNS(array) .columns = (array), .column_count = COUNT_OF(array)

/* NULL if the table is absent. The three functions below take that for no rows. */
sqlite3_stmt *database_select(struct database *db, struct select select);
/* Moves to the next row. At the end it releases `rows` and returns false. */
bool database_next(struct database *db, sqlite3_stmt *rows);

/* For a query that is run many times: start over with another key, and move on without releasing.
 * The caller ends with sqlite3_finalize(). */
void database_rewind(sqlite3_stmt *rows, int64_t key);
bool database_step(struct database *db, sqlite3_stmt *rows);

/* NULL reads as 0 or "". */
static inline int64_t column_i64(sqlite3_stmt *row, int column)
{
    return sqlite3_column_int64(row, column);
}

static inline uint64_t column_u64(sqlite3_stmt *row, int column)
{
    return (uint64_t)sqlite3_column_int64(row, column);
}

static inline uint32_t column_u32(sqlite3_stmt *row, int column)
{
    return (uint32_t)sqlite3_column_int64(row, column);
}

const char *column_text(sqlite3_stmt *row, int column);

static inline bool column_is_null(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL;
}

#endif
