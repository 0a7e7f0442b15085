/* Finds the CUDA processes of an export, and makes a trace of each. Their correlation ids, stream
 * ids and context ids collide, so every table is read once per process. */
#include "load/nsys/nsys.h"

#include <stdlib.h>

#include "base/text.h"

enum { MAX_PROCESSES = 4096 };

static const struct advice advice = {
    .for_stacks = "nsys profile --cudabacktrace=all",
    .for_arguments = "nsys profile --cuda-event-trace=true",
};

typedef VEC(int64_t) process_list;

uint32_t nsys_string(struct nsys *n, sqlite3_stmt *row, int column)
{
    if (column_is_null(row, column))
        return 0;
    int64_t id = column_number(row, column);
    uint32_t name = map_get(&n->strings, (uint64_t)id);
    if (name == NONE) {
        database_rewind(n->string_rows, id);
        bool found = database_step(n->db, n->string_rows);
        name = found ? trace_name(n->b.t, column_text(n->string_rows, 0)) : 0;
        map_set(&n->strings, (uint64_t)id, name);
    }
    return name;
}

uint16_t nsys_thread(struct nsys *n, sqlite3_stmt *row, int column)
{
    return trace_thread(n->b.t, column_number(row, column) & NSYS_ID_MASK);
}

static int compare_keys(const void *left, const void *right)
{
    return compare64(*(const int64_t *)left, *(const int64_t *)right);
}

static process_list find_processes(struct database *db)
{
    process_list processes = {0};
    struct map seen = {0};
    sqlite3_stmt *row = database_select(db, NSYS_CALLS, "globalTid", "", 0);
    while (database_next(db, row)) {
        int64_t key = column_number(row, 0) >> NSYS_ID_BITS;
        if (map_get(&seen, (uint64_t)key) == NONE && !column_is_null(row, 0))
            map_set(&seen, (uint64_t)key, VEC_PUSH(&processes, key));
    }
    map_free(&seen);
    VEC_SORT(&processes, compare_keys);
    return processes;
}

static bool refuse_damaged(const struct database *db, struct error *err)
{
    if (db->cut)
        return fail(err, "%s: the SQLite file is cut off before its CUDA calls or their names",
                    db->path);
    return fail(err, "%s: the SQLite file cannot be read (%s); export it again", db->path,
                db->damage);
}

static bool refuse_without_calls(struct database *db, struct error *err)
{
    const char *what = "a SQLite database, but no export of Nsight Systems";
    if (db->cut || *db->damage)
        return refuse_damaged(db, err);
    if (database_has(db, "rocpd_op") || database_has(db, "rocpd_metadata"))
        what = "a ROCm trace of AMD's HIP; whywait knows only CUDA's rules for waiting";
    else if (database_has(db, "StringTable"))
        what = "an nvprof database; capture with `nsys profile` or `whywait PROGRAM` instead";
    else if (database_has(db, "StringIds"))
        what = "a CPU-only Nsight Systems export, with no CUDA calls; capture with "
               "`nsys profile --trace=cuda`";
    return fail(err, "%s: this is %s", db->path, what);
}

static bool has_named_call(const struct trace *t)
{
    for (uint32_t i = 0; i < t->call_names.count; i++)
        if (t->call_names.at[i].name)
            return true;
    return false;
}

/* Capture ranges and delays start CUPTI with the program too, but keep its records from then. */
static void set_bounds(const struct nsys *n, struct trace *t)
{
    enum api_kind first = call_kind(t, &t->calls.at[0]);
    bool initialises =
        starts_with(trace_text(t, t->call_names.at[t->calls.at[0].name].name), "cuInit");
    if (first != API_PROFILER_START && (n->saw_cuda_start || initialises)) {
        t->evidence |= SHOWS_START;
        t->start_ns = n->attached_ns;
    }
    if (n->exited_ns != INT64_MAX && !n->db->cut &&
        call_kind(t, &t->calls.at[t->calls.count - 1]) != API_PROFILER_STOP) {
        t->ending = ENDING_EXIT;
        t->end_ns = n->exited_ns;
    }
}

static bool build(struct nsys *n, struct error *err)
{
    struct trace *t = n->b.t;
    t->pid = n->process & NSYS_ID_MASK;
    nsys_read_events(n);
    builder_link(&n->b);
    spans_give_stacks(&n->spans, t);
    nsys_read_setup(n);
    if (n->db->cut ? !has_named_call(t) : *n->db->damage)
        return refuse_damaged(n->db, err);
    if (!has_named_call(t))
        return fail(err, "%s: its CUDA calls have no names; export it again with all tables",
                    n->db->path);
    if (n->db->cut)
        trace_notice(t, "the file is cut off; this covers only what precedes the cut");
    set_bounds(n, t);
    return true;
}

static bool read_process(struct nsys n, struct delivery to, struct error *err)
{
    n.b.t = trace_new(n.db->path);
    n.attached_ns = n.exited_ns = INT64_MAX;
    n.string_rows = database_select(n.db, "StringIds", "value", "WHERE id = ?1", 0);
    n.chain_rows = database_select(n.db, "CUDA_CALLCHAINS", "symbol module unresolved originalIP",
                                   "WHERE id = ?1 ORDER BY stackDepth DESC", 0);
    bool ok = build(&n, err);
    sqlite3_finalize(n.string_rows);
    sqlite3_finalize(n.chain_rows);
    map_free(&n.strings);
    map_free(&n.call_names);
    map_free(&n.chains);
    spans_free(&n.spans);
    ok = ok && builder_deliver(&n.b, &advice, to, err);
    builder_close(&n.b);
    return ok;
}

bool nsys_read(int fd, const char *path, struct delivery to, struct error *err)
{
    struct database db;
    if (!database_open(&db, fd, path, err))
        return false;
    process_list processes = find_processes(&db);
    bool ok = processes.count || refuse_without_calls(&db, err);
    if (processes.count > MAX_PROCESSES)
        ok = fail(err, "%s: has more than the limit of %d processes", path, MAX_PROCESSES);
    for (uint32_t i = 0; ok && i < processes.count; i++) {
        struct nsys n = {.db = &db, .process = processes.at[i], .alone = processes.count == 1};
        ok = read_process(n, to, err);
    }
    free(processes.at);
    database_close(&db);
    return ok;
}
