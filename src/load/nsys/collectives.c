/* A communicator's handle means nothing to another rank, so only each call's kind is kept. NCCL's
 * collectives are known by their kernels, which the model finds. */
#include "load/nsys/collectives.h"

#include "base/text.h"

enum { START, END, THREAD, NAME, BYTES, REQUEST };
static const column_names columns[] = {
    [START] = {"start"}, [END] = {"end"},    [THREAD] = {"globalTid"},
    [NAME] = {"textId"}, [BYTES] = {"size"}, [REQUEST] = {"requestHandle"},
};

static void read_table(struct nsys_reader *reader, const char *table)
{
    struct trace *t = reader->builder.trace;
    sqlite3_stmt *row = nsys_select_by_tid(reader, (struct select){table, COLUMNS(columns)});

    while (database_next(reader->db, row)) {
        struct collective c = {
            .start_ns = column_i64(row, START),
            .end_ns = column_i64(row, END),
            .bytes = column_u64(row, BYTES),
            .request = column_u64(row, REQUEST),
            .communicator = NONE,
            .peer = NO_PEER,
            .name = nsys_name(reader, row, NAME),
            .thread = nsys_thread(reader, row, THREAD),
        };

        c.kind = (uint8_t)collective_kind_named(trace_text(t, c.name));
        if (starts_with(trace_text(t, c.name), "MPI_I"))
            c.flags = COLLECTIVE_POSTED;
        VEC_PUSH(&t->collectives, c);
    }
}

void nsys_read_collectives(struct nsys_reader *reader)
{
    read_table(reader, "MPI_COLLECTIVES_EVENTS");
    read_table(reader, "MPI_P2P_EVENTS");
    read_table(reader, "MPI_START_WAIT_EVENTS");
}
