/* A "virtual file system" through which SQLite reads one open descriptor. */
#ifndef WHYWAIT_LOAD_NSYS_VFS_H
#define WHYWAIT_LOAD_NSYS_VFS_H

#include <sqlite3.h>
#include <stdint.h>

struct descriptor_vfs {
    sqlite3_vfs base; /* first, so that SQLite's pointer to it is also ours */
    char name[32];    /* to give to sqlite3_open_v2() */

    int fd;
    int64_t bytes;    /* SQLite sees no more of the file than this */
    const char *path; /* for the progress line */
};

/* Borrows `fd` and `path`. `vfs` must not move until it is unregistered. */
void descriptor_vfs_register(struct descriptor_vfs *vfs, int fd, int64_t bytes, const char *path);
void descriptor_vfs_unregister(struct descriptor_vfs *vfs);

#endif
