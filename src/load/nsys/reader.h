/* What is known of one process of an export while it is being read. */
#ifndef WHYWAIT_LOAD_NSYS_READER_H
#define WHYWAIT_LOAD_NSYS_READER_H

#include "load/nsys/database.h"
#include "load/spill.h"

/* This table has the driver's calls too. */
#define NSYS_CALL_TABLE "CUPTI_ACTIVITY_KIND_RUNTIME"

/* A globalTid or globalPid holds, from the top, 16 bits for the machine, 24 for the process and 24
 * for the thread. The key of a process is all of it but the thread's bits. */
enum { NSYS_ID_BITS = 24, NSYS_ID_MASK = (1 << NSYS_ID_BITS) - 1 };

struct nsys_reader {
    struct database *db;
    struct builder builder;
    struct spill spill;
    int64_t process_key;
    bool is_only_process; /* no other in the file called CUDA */
    bool has_marks;       /* NVTX's, once its table has been read */
    bool has_payloads;    /* likewise */

    sqlite3_stmt *string_lookup;
    struct map strings; /* from the file's ids to the trace's */

    /* By the profiler's account of its own work. The times are INT64_MAX if it has none. */
    int64_t attach_ns, exit_ns;
    bool saw_cuda_start;
};

void nsys_reader_open(struct nsys_reader *reader, struct database *db, int64_t process_key);
void nsys_reader_close(struct nsys_reader *reader);

/* database_next() for a table of events. Those of a long trace leave the builder on the way. */
bool nsys_next_event(struct nsys_reader *reader, sqlite3_stmt *rows);

/* These select the process's own rows, from a table that has a globalTid or a globalPid. */
sqlite3_stmt *nsys_select_by_tid(struct nsys_reader *reader, struct select select);
sqlite3_stmt *nsys_select_by_pid(struct nsys_reader *reader, struct select select);

/* The trace's name for a column that refers to the table StringIds, or 0. */
uint32_t nsys_name(struct nsys_reader *reader, sqlite3_stmt *row, int column);
uint32_t nsys_name_of_id(struct nsys_reader *reader, int64_t id);
/* Its text. */
const char *nsys_text(struct nsys_reader *reader, sqlite3_stmt *row, int column);

/* The thread of a column with a globalTid. The first adds it to the trace if it is new, and the
 * second returns NONE then. */
uint16_t nsys_thread(struct nsys_reader *reader, sqlite3_stmt *row, int column);
uint32_t nsys_find_thread(struct nsys_reader *reader, sqlite3_stmt *row, int column);

#endif
