/* Lets SQLite read a descriptor, where it would normally open a path. That has four uses:
 *
 *   - an unpacked copy has no path;
 *   - no lock is taken, which a shared file system might refuse;
 *   - nothing can be written, not even a journal beside the file;
 *   - the last half page of a file that is cut off can be hidden. */
#include "load/nsys/vfs.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/progress.h"

#define UNUSED __attribute__((unused))

struct open_file {
    sqlite3_file base;
    const struct descriptor_vfs *vfs;
};

static const struct descriptor_vfs *vfs_of(sqlite3_file *file)
{
    return ((struct open_file *)file)->vfs;
}

static int file_read(sqlite3_file *file, void *to, int bytes, sqlite3_int64 offset)
{
    const struct descriptor_vfs *vfs = vfs_of(file);
    ssize_t got = 0;

    if (offset < vfs->bytes)
        got = pread(vfs->fd, to, (size_t)bytes, offset);
    if (got < 0)
        return SQLITE_IOERR_READ;

    progress_show("reading", vfs->path, 0, 0);
    if (got == bytes)
        return SQLITE_OK;

    /* SQLite requires zeros in the rest of a short read. */
    memset((char *)to + got, 0, (size_t)(bytes - got));
    return SQLITE_IOERR_SHORT_READ;
}

static int file_size(sqlite3_file *file, sqlite3_int64 *bytes)
{
    *bytes = vfs_of(file)->bytes;
    return SQLITE_OK;
}

static int file_close(sqlite3_file *file UNUSED)
{
    return SQLITE_OK;
}

static int file_lock(sqlite3_file *file UNUSED, int level UNUSED)
{
    return SQLITE_OK;
}

static int file_control(sqlite3_file *file UNUSED, int request UNUSED, void *argument UNUSED)
{
    return SQLITE_NOTFOUND;
}

/* For an immutable file, SQLite looks for no journal and no write-ahead log. */
static int file_characteristics(sqlite3_file *file UNUSED)
{
    return SQLITE_IOCAP_IMMUTABLE;
}

static const sqlite3_io_methods file_methods = {
    .iVersion = 1,
    .xClose = file_close,
    .xRead = file_read,
    .xFileSize = file_size,
    .xLock = file_lock,
    .xUnlock = file_lock,
    .xFileControl = file_control,
    .xDeviceCharacteristics = file_characteristics,
};

static int vfs_open(sqlite3_vfs *vfs, const char *name UNUSED, sqlite3_file *file, int flags,
                    int *granted_flags)
{
    if (!(flags & SQLITE_OPEN_MAIN_DB))
        return SQLITE_CANTOPEN;

    *(struct open_file *)file = (struct open_file){
        .base.pMethods = &file_methods,
        .vfs = (struct descriptor_vfs *)vfs,
    };
    if (granted_flags)
        *granted_flags = SQLITE_OPEN_READONLY;
    return SQLITE_OK;
}

static int vfs_full_path(sqlite3_vfs *vfs UNUSED, const char *name, int room, char *full)
{
    snprintf(full, (size_t)room, "%s", name);
    return SQLITE_OK;
}

void descriptor_vfs_register(struct descriptor_vfs *vfs, int fd, int64_t bytes, const char *path)
{
    *vfs = (struct descriptor_vfs){
        .base = *sqlite3_vfs_find(NULL),
        .fd = fd,
        .bytes = bytes,
        .path = path,
    };

    /* Other threads read other files at the same time, so the name has to be unique. */
    snprintf(vfs->name, sizeof vfs->name, "whywait-%p", (void *)vfs);
    vfs->base.zName = vfs->name;
    vfs->base.xOpen = vfs_open;
    vfs->base.xFullPathname = vfs_full_path;

    sqlite3_vfs_register(&vfs->base, 0);
}

void descriptor_vfs_unregister(struct descriptor_vfs *vfs)
{
    sqlite3_vfs_unregister(&vfs->base);
}
