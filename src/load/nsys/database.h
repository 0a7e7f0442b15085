/* Reads a SQLite file that may be cut off, damaged, or of any version of its schema. */
#ifndef WHYWAIT_LOAD_NSYS_DATABASE_H
#define WHYWAIT_LOAD_NSYS_DATABASE_H

#include <sqlite3.h>

#include "base/input.h"

struct database {
    sqlite3 *sql;
    const char *path;
    int fd;
    int64_t bytes;    /* of its whole pages */
    bool cut;         /* it is shorter than its header says */
    char damage[128]; /* the first error in reading it, or "" */

    sqlite3_vfs vfs;
    char vfs_name[32];
};

/* Borrows `fd`. `db` must not move until it is closed. */
bool database_open(struct database *db, int fd, const char *path, struct error *err);
void database_close(struct database *db);

bool database_has(struct database *db, const char *table);
bool database_has_column(struct database *db, const char *table, const char *column);

/* Selects `columns`, which are separated by spaces. "new|old" is the first of those that the
 * table has, and a column that it lacks is NULL. `clauses` follow FROM; ?1 in them is `key`.
 * If the table is absent the result is NULL, which the functions below take for no rows. */
sqlite3_stmt *database_select(struct database *db, const char *table, const char *columns,
                              const char *clauses, int64_t key);
/* Starts over, with another key. */
void database_rewind(sqlite3_stmt *rows, int64_t key);
/* An error ends the rows, and is kept in `damage`. */
bool database_step(struct database *db, sqlite3_stmt *rows);
/* Likewise, and it releases `rows` at their end. */
bool database_next(struct database *db, sqlite3_stmt *rows);

/* NULL reads as 0 or "". */
int64_t column_number(sqlite3_stmt *row, int column);
const char *column_text(sqlite3_stmt *row, int column);
bool column_is_null(sqlite3_stmt *row, int column);

#endif
