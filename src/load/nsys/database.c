/* SQLite reads here through a descriptor. So it needs no path, which an unpacked copy lacks; takes
 * no lock, which shared file systems may refuse; can write nothing; and sees no half page. */
#include "load/nsys/database.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/text.h"

struct file {
    sqlite3_file base;
    struct database *db;
};

static int file_read(sqlite3_file *file, void *to, int bytes, sqlite3_int64 offset)
{
    struct database *db = ((struct file *)file)->db;
    ssize_t got = offset < db->bytes ? pread(db->fd, to, (size_t)bytes, offset) : 0;
    if (got < 0)
        return SQLITE_IOERR_READ;
    progress_show("reading", db->path, 0, 0);
    memset((char *)to + got, 0, (size_t)(bytes - got));
    return got < bytes ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int file_size(sqlite3_file *file, sqlite3_int64 *bytes)
{
    *bytes = ((struct file *)file)->db->bytes;
    return SQLITE_OK;
}

static int file_close(sqlite3_file *file)
{
    (void)file;
    return SQLITE_OK;
}

static int file_lock(sqlite3_file *file, int level)
{
    (void)file, (void)level;
    return SQLITE_OK;
}

static int file_control(sqlite3_file *file, int request, void *argument)
{
    (void)file, (void)request, (void)argument;
    return SQLITE_NOTFOUND;
}

static int file_traits(sqlite3_file *file)
{
    (void)file;
    return SQLITE_IOCAP_IMMUTABLE;
}

static int vfs_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *granted)
{
    static const sqlite3_io_methods methods = {.iVersion = 1,
                                               .xClose = file_close,
                                               .xRead = file_read,
                                               .xFileSize = file_size,
                                               .xLock = file_lock,
                                               .xUnlock = file_lock,
                                               .xFileControl = file_control,
                                               .xDeviceCharacteristics = file_traits};
    (void)name;
    if (!(flags & SQLITE_OPEN_MAIN_DB))
        return SQLITE_CANTOPEN;
    struct database *db = (struct database *)((char *)vfs - offsetof(struct database, vfs));
    *(struct file *)file = (struct file){{&methods}, db};
    if (granted)
        *granted = SQLITE_OPEN_READONLY;
    return SQLITE_OK;
}

static int vfs_full_path(sqlite3_vfs *vfs, const char *name, int room, char *full)
{
    (void)vfs;
    snprintf(full, (size_t)room, "%s", name);
    return SQLITE_OK;
}

static void register_vfs(struct database *db)
{
    snprintf(db->vfs_name, sizeof db->vfs_name, "whywait-%p", (void *)db);
    db->vfs = *sqlite3_vfs_find(NULL);
    db->vfs.zName = db->vfs_name;
    db->vfs.xOpen = vfs_open;
    db->vfs.xFullPathname = vfs_full_path;
    sqlite3_vfs_register(&db->vfs, false);
}

static void measure(struct database *db)
{
    enum { PAGE_SIZE_AT = 16, PAGE_COUNT_AT = 28 };
    unsigned char header[PAGE_COUNT_AT + 4];
    struct stat status;
    if (fstat(db->fd, &status) != 0 || pread(db->fd, header, sizeof header, 0) != sizeof header) {
        db->cut = true;
        return;
    }
    int64_t page_bytes = header[PAGE_SIZE_AT] << 8 | header[PAGE_SIZE_AT + 1], pages = 0;
    page_bytes = page_bytes > 1 ? page_bytes : 1 << 16;
    for (int i = 0; i < 4; i++)
        pages = pages << 8 | header[PAGE_COUNT_AT + i];
    db->bytes = status.st_size - status.st_size % page_bytes;
    db->cut = db->bytes < pages * page_bytes;
}

bool database_open(struct database *db, int fd, const char *path, struct error *err)
{
    *db = (struct database){.fd = fd, .path = path};
    measure(db);
    register_vfs(db);
    int status = sqlite3_open_v2("trace", &db->sql, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX,
                                 db->vfs_name);
    if (status != SQLITE_OK) {
        database_close(db);
        return fail(err, "%s: cannot open it: %s", path, sqlite3_errstr(status));
    }
    /* Views and virtual tables would run the file's own code. */
    sqlite3_db_config(db->sql, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_drop_modules(db->sql, NULL);
    sqlite3_limit(db->sql, SQLITE_LIMIT_LENGTH, MAX_STRING_MIB << 20);
    /* Despite its name, this is what makes SQLite read on when pages are missing. */
    sqlite3_db_config(db->sql, SQLITE_DBCONFIG_WRITABLE_SCHEMA, db->cut, NULL);
    sqlite3_exec(db->sql, "PRAGMA temp_store = MEMORY", NULL, NULL, NULL);
    return true;
}

void database_close(struct database *db)
{
    sqlite3_close(db->sql);
    sqlite3_vfs_unregister(&db->vfs);
}

static void note_damage(struct database *db, int status)
{
    if (*db->damage)
        return;
    if (status == SQLITE_TOOBIG)
        snprintf(db->damage, sizeof db->damage, "a string is longer than the limit of %d MiB",
                 MAX_STRING_MIB);
    else
        snprintf(db->damage, sizeof db->damage, "%s", sqlite3_errmsg(db->sql));
}

bool database_has_column(struct database *db, const char *table, const char *column)
{
    int status =
        sqlite3_table_column_metadata(db->sql, "main", table, column, NULL, NULL, NULL, NULL, NULL);
    if (status != SQLITE_OK && status != SQLITE_ERROR)
        note_damage(db, status);
    return status == SQLITE_OK;
}

bool database_has(struct database *db, const char *table)
{
    return database_has_column(db, table, NULL);
}

static void append_column(struct database *db, char **sql, const char *table, char *choices)
{
    for (char *column; (column = strsep(&choices, "|"));) {
        if (database_has_column(db, table, column)) {
            append(sql, "\"%s\"", column);
            return;
        }
    }
    append(sql, "NULL");
}

sqlite3_stmt *database_select(struct database *db, const char *table, const char *columns,
                              const char *clauses, int64_t key)
{
    if (!database_has(db, table))
        return NULL;
    char *sql = xstrdup("SELECT "), *list = xstrdup(columns);
    for (char *rest = list; rest;) {
        append_column(db, &sql, table, strsep(&rest, " "));
        if (rest)
            append(&sql, ", ");
    }
    append(&sql, " FROM %s %s", table, clauses);
    sqlite3_stmt *rows = NULL;
    int status = sqlite3_prepare_v2(db->sql, sql, -1, &rows, NULL);
    if (status != SQLITE_OK)
        note_damage(db, status);
    database_rewind(rows, key);
    free(list);
    free(sql);
    return rows;
}

void database_rewind(sqlite3_stmt *rows, int64_t key)
{
    if (!rows)
        return;
    sqlite3_reset(rows);
    if (sqlite3_bind_parameter_count(rows))
        sqlite3_bind_int64(rows, 1, key);
}

bool database_step(struct database *db, sqlite3_stmt *rows)
{
    int status = rows ? sqlite3_step(rows) : SQLITE_DONE;
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        note_damage(db, status);
    return status == SQLITE_ROW;
}

bool database_next(struct database *db, sqlite3_stmt *rows)
{
    if (database_step(db, rows))
        return true;
    sqlite3_finalize(rows);
    return false;
}

int64_t column_number(sqlite3_stmt *row, int column)
{
    return sqlite3_column_int64(row, column);
}

const char *column_text(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}

bool column_is_null(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL;
}
