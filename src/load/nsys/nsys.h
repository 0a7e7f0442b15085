/* Reads Nsight Systems' SQLite export, one process at a time.
 *
 * nsys_events.c reads what a process did, nsys_setup.c what it was and ran on, nsys.c drives
 * both, and nsys_export.c has nsys turn a .nsys-rep into such a file. */
#ifndef WHYWAIT_LOAD_NSYS_NSYS_H
#define WHYWAIT_LOAD_NSYS_NSYS_H

#include "load/builder.h"
#include "load/nsys/database.h"
#include "load/spans.h"

/* Borrows `fd`. `path` is for messages. */
bool nsys_read(int fd, const char *path, struct delivery to, struct error *err);
/* A descriptor of the report's export, or -1. */
int nsys_export(struct input *report, struct error *err);

/* The rest is shared by those files alone. */

#define NSYS_CALLS "CUPTI_ACTIVITY_KIND_RUNTIME"

/* A global id holds, from the top, 16 bits for the machine and 24 each for process and thread.
 * These clauses choose the rows of a process, whose key is all but the thread's bits. */
enum { NSYS_ID_BITS = 24, NSYS_ID_MASK = (1 << NSYS_ID_BITS) - 1 };
#define OF_THREADS "WHERE globalTid >> 24 = ?1"
#define OF_PROCESS "WHERE globalPid >> 24 = ?1"

struct nsys {
    struct database *db;
    struct builder b;
    struct spans spans;
    int64_t process; /* its key */
    bool alone;      /* no other process in the file used CUDA */

    sqlite3_stmt *string_rows, *chain_rows;
    struct map strings, call_names, chains; /* by the file's ids */
    int64_t attached_ns, exited_ns;         /* by the profiler's account, or INT64_MAX */
    bool saw_cuda_start;
};

/* The name that a row's column refers to in StringIds. */
uint32_t nsys_string(struct nsys *n, sqlite3_stmt *row, int column);
uint16_t nsys_thread(struct nsys *n, sqlite3_stmt *row, int column);

void nsys_read_events(struct nsys *n);
void nsys_read_setup(struct nsys *n);

#endif
