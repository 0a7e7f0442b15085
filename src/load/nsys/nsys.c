/* Finds the processes of an export that called CUDA, and makes a trace of each. Their correlation,
 * stream and context ids collide, so every table is read once for each process. Several are read at
 * a time, each through a connection of its own, and are handed on in order. */
#include "load/nsys/nsys.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/threads.h"
#include "load/import_slices.h"
#include "load/nsys/collectives.h"
#include "load/nsys/devices.h"
#include "load/nsys/environment.h"
#include "load/nsys/gpu_events.h"
#include "load/nsys/host_events.h"

/* Each process costs a pass over the file, and a damaged one may claim a process for every row. An
 * export covers one machine, which has far fewer than this. */
enum { MAX_PROCESSES = 4096 };

static const struct capture_options capture_options = {
    .for_stacks = "nsys profile --cudabacktrace=all",
    .for_arguments = "nsys profile --cuda-event-trace=true",
};

typedef VEC(int64_t) process_keys;

/* What the workers of one file share. */
struct export
{
    int fd;
    const char *path;
    const struct load_request *request;
    process_keys keys;
    atomic_uint next_process;
    struct database *_Atomic unused_db;

    struct turns turns; /* guards all that follows */
    bool has_failed;
    struct error *err;
};

static int compare_keys(const void *left, const void *right)
{
    return compare64(*(const int64_t *)left, *(const int64_t *)right);
}

static process_keys find_processes(struct database *db)
{
    static const column_names columns[] = {{"globalTid"}};
    process_keys keys = {0};
    struct map seen = {0};

    sqlite3_stmt *row =
        database_select(db, (struct select){.table = NSYS_CALL_TABLE, COLUMNS(columns)});
    while (database_next(db, row)) {
        int64_t key = column_i64(row, 0) >> NSYS_ID_BITS;
        if (map_get(&seen, (uint64_t)key) != NONE || column_is_null(row, 0))
            continue;

        map_set(&seen, (uint64_t)key, keys.count);
        VEC_PUSH(&keys, key);
    }

    map_free(&seen);
    VEC_SORT(&keys, compare_keys);
    return keys;
}

static bool refuse_unreadable(const struct database *db, struct error *err)
{
    if (db->is_cut)
        return fail(err, "%s: the SQLite file is cut off before its CUDA calls or their names",
                    db->path);
    return fail(err, "%s: the SQLite file cannot be read (%s); export it again", db->path,
                db->damage);
}

/* What a database with no CUDA calls is, going by its other tables. */
static const char *identify_database(struct database *db)
{
    if (database_has_table(db, "rocpd_op") || database_has_table(db, "rocpd_metadata"))
        return "a ROCm trace of AMD's HIP; whywait knows only CUDA's rules for waiting";
    if (database_has_table(db, "StringTable"))
        return "an nvprof database; capture with `nsys profile` or `whywait PROGRAM` instead";
    if (nsys_traced_cuda(db))
        return "a Nsight Systems export that was traced with CUDA on, but holds no CUDA call. The "
               "program made none while it was captured, or was killed before nsys had saved them, "
               "or this nsys is older than the driver; the report's Diagnostics Summary may say";
    if (database_has_table(db, "StringIds"))
        return "a CPU-only Nsight Systems export, with no CUDA calls; capture with "
               "`nsys profile --trace=cuda`";
    return "a SQLite database, but no export of Nsight Systems";
}

static bool check_process_count(struct database *db, uint32_t count, struct error *err)
{
    if (count > MAX_PROCESSES)
        return fail(err, "%s: has more than the limit of %d processes", db->path, MAX_PROCESSES);
    if (count > 0)
        return true;

    if (db->is_cut || db->damage[0])
        return refuse_unreadable(db, err);
    return fail(err, "%s: this is %s", db->path, identify_database(db));
}

static bool has_named_call(const struct trace *t)
{
    for (uint32_t i = 0; i < t->call_names.count; i++)
        if (t->call_names.at[i].name)
            return true;
    return false;
}

/* In a file that is cut off, errors are to be expected, and whatever could be read is used. In a
 * whole file, any error means that the rest cannot be trusted. */
static bool check_usable(const struct database *db, const struct trace *t, struct error *err)
{
    if (!db->is_cut && db->damage[0])
        return refuse_unreadable(db, err);
    if (has_named_call(t))
        return true;

    if (db->is_cut)
        return refuse_unreadable(db, err);
    return fail(err, "%s: its CUDA calls have no names; export it again with all tables", db->path);
}

/* A capture of part of a run, as with --capture-range, also starts CUPTI with the program, but
 * keeps its records only from then on. It begins with cudaProfilerStart. */
static void set_start(const struct nsys_reader *reader, struct trace *t, const struct call *first)
{
    if (call_kind(t, first) == API_PROFILER_START)
        return;

    const char *first_name = trace_text(t, t->call_names.at[first->name].name);
    if (reader->saw_cuda_start || starts_with(first_name, "cuInit")) {
        t->evidence |= SHOWS_START;
        t->start_ns = reader->attach_ns;
    }
}

/* After cudaProfilerStop or a cut, the trace lacks what the program did before it exited. */
static void set_end(const struct nsys_reader *reader, struct trace *t, const struct call *last)
{
    bool stops_early = reader->db->is_cut || call_kind(t, last) == API_PROFILER_STOP;

    if (reader->exit_ns != INT64_MAX && !stops_early) {
        t->ending = ENDING_EXIT;
        t->end_ns = reader->exit_ns;
    }
}

/* MPI's calls go on before and after CUDA's. One that is cut short would misplace the rank's clock.
 */
static void cover_collectives(struct trace *t)
{
    for (uint32_t i = 0; i < t->collectives.count; i++) {
        t->start_ns = min64(t->start_ns, t->collectives.at[i].start_ns);
        t->end_ns = max64(t->end_ns, t->collectives.at[i].end_ns);
    }
}

static void set_bounds(struct nsys_reader *reader, const struct call *first,
                       const struct call *last)
{
    struct trace *t = reader->builder.trace;

    if (reader->db->is_cut)
        note_cut_off(t);
    set_start(reader, t, first);
    set_end(reader, t, last);
    cover_collectives(t);
}

/* False if the trace is to be taken whole. */
static bool hand_on_in_slices(struct nsys_reader *reader, const struct capture_options *options,
                              const struct load_request *request)
{
    struct spill *spill = &reader->spill;
    if (!request->slices_sink || !spill_finish(spill, &reader->builder))
        return false;

    set_bounds(reader, &spill->first_call, &spill->last_call);
    struct slices *all = imported_slices_new(&reader->builder, spill, options);
    if (!all)
        return false;

    nsys_read_devices(reader);
    request->slices_sink(all, request->closure);
    imported_slices_free(all);
    return true;
}

static void read_events(struct nsys_reader *reader)
{
    nsys_read_host_events(reader);
    nsys_read_gpu_events(reader);
    nsys_read_environment(reader);
    nsys_read_collectives(reader); /* those of the rank that the environment gives */
}

static bool hand_on(struct nsys_reader *reader, const struct load_request *request,
                    struct error *err)
{
    struct trace *t = reader->builder.trace;
    struct capture_options options = capture_options;
    options.warned_of_loss = nsys_warned_of_loss(reader);
    if (!check_usable(reader->db, t, err))
        return false;
    if (hand_on_in_slices(reader, &options, request))
        return true;

    builder_link(&reader->builder);
    nsys_read_devices(reader);
    if (!check_usable(reader->db, t, err))
        return false;

    set_bounds(reader, &t->calls.at[0], &t->calls.at[t->calls.count - 1]);
    return request->sink(builder_finish(&reader->builder, &options), request->closure, err);
}

static void read_processes(struct export *export, struct database *db)
{
    for (bool goes_on = true; goes_on;) {
        uint32_t process = atomic_fetch_add(&export->next_process, 1);
        if (process >= export->keys.count)
            return;

        struct nsys_reader reader;
        nsys_reader_open(&reader, db, export->keys.at[process]);
        reader.is_only_process = export->keys.count == 1;
        reader.spill.is_allowed = export->request->slices_sink != NULL;
        read_events(&reader);

        turn_begin(&export->turns, process);
        goes_on = !export->has_failed && hand_on(&reader, export->request, export->err);
        export->has_failed = !goes_on;
        turn_end(&export->turns);

        nsys_reader_close(&reader);
    }
}

/* The first worker takes the connection that is open. One that gets no other leaves it the work. */
static void *work(void *closure)
{
    struct export *export = closure;
    struct database *open = atomic_exchange(&export->unused_db, NULL);
    struct database own;
    struct error ignored;

    if (open) {
        read_processes(export, open);
    } else if (database_open(&own, export->fd, export->path, &ignored)) {
        read_processes(export, &own);
        database_close(&own);
    }
    return NULL;
}

bool nsys_read(int fd, const char *path, const struct load_request *request, struct error *err)
{
    struct database db;
    if (!database_open(&db, fd, path, err))
        return false;

    struct export export = {
        .fd = fd,
        .path = path,
        .request = request,
        .keys = find_processes(&db),
        .unused_db = &db,
        .turns = TURNS_INITIALIZER,
        .err = err,
    };

    bool has_processes = check_process_count(&db, export.keys.count, err);
    if (has_processes)
        run_workers((uint32_t)min64(request->workers, export.keys.count), work, &export);

    free(export.keys.at);
    database_close(&db);
    return has_processes && !export.has_failed;
}
