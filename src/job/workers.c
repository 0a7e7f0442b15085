/* Each worker holds one process at a time, and only the merged findings outlive it, so memory does
 * not grow with the number of ranks. The result does not depend on which worker ends first. */
#include "job/workers.h"

#include <stdlib.h>

#include "base/progress.h"
#include "base/text.h"
#include "base/threads.h"
#include "job/join.h"
#include "job/notices.h"
#include "job/roles.h"
#include "job/runs.h"
#include "job/series.h"
#include "job/sharing.h"
#include "job/slices.h"
#include "job/stored.h"
#include "job/waiters.h"
#include "load/wwt/pieces.h"

struct pool {
    const texts *files;
    const struct diagnose_options *options;
    const struct run_end *end;
    uint64_t terms; /* of stored summaries, or 0 */
    bool only_stores;
    bool has_no_pieces;
    uint32_t workers_of_file;

    pthread_mutex_t lock; /* guards all that follows */
    uint32_t next_file;
    rank_summaries summaries;
    capture_summaries captures;
    worker_list workers;
    sharer_list sharers;
    ranked_files *ranked;
    struct roles roles;
    texts left_out;             /* a notice for each file that could not be read */
    uint32_t first_failed_file; /* or NONE */
    struct error first_error;
};

/* Returns NONE if all files are taken. */
static uint32_t take_file(struct pool *pool)
{
    uint32_t file = NONE;

    pthread_mutex_lock(&pool->lock);
    if (pool->next_file < pool->files->count)
        file = pool->next_file++;
    pthread_mutex_unlock(&pool->lock);
    return file;
}

/* Consumes it. */
static void merge_process(struct pool *pool, struct process_summary process)
{
    struct analysis *part = process.analysis;
    enum process_role role = role_of(part, process.number, process.rank);

    pthread_mutex_lock(&pool->lock);
    if (process.rank)
        VEC_PUSH(&pool->summaries, process.rank);

    if (role_uses_gpu(role)) {
        VEC_PUSH(&pool->workers, worker_of(part));
        sharers_add(&pool->sharers, part, process.rank);
        if (process.number >= 0)
            VEC_PUSH(pool->ranked, (struct ranked_file){process.number, xstrdup(part->path)});
    }

    roles_add(&pool->roles, role, process.number, part);
    pthread_mutex_unlock(&pool->lock);
}

/* Consumes it. A recording that has lost its end may still be growing, and is not stored. */
static void take_process(struct pool *pool, struct process_summary process, bool may_grow)
{
    bool is_in_job = pool->only_stores || process.rank || process.number >= 0;

    if (pool->end && pool->terms && is_in_job && !may_grow)
        summary_store(process.analysis->path, pool->terms, process);

    if (pool->only_stores) {
        analysis_free(process.analysis);
        rank_summary_free(process.rank);
    } else {
        merge_process(pool, process);
    }
}

/* Whether it is one of a series shows only once all files are read. */
static void keep_capture(struct pool *pool, const struct diagnosis *d)
{
    struct capture_summary capture = capture_summarize(d);

    pthread_mutex_lock(&pool->lock);
    VEC_PUSH(&pool->captures, capture);
    pthread_mutex_unlock(&pool->lock);
}

static void merge_series(struct analysis *a, void *pool)
{
    merge_process(pool, (struct process_summary){.analysis = a, .number = -1});
}

static void keep_unstarted(struct pool *pool, const struct diagnosis *d, int32_t rank)
{
    struct analysis *a = diagnosis_analysis(d);

    pthread_mutex_lock(&pool->lock);
    roles_add(&pool->roles, PROCESS_UNSTARTED, rank, a);
    pthread_mutex_unlock(&pool->lock);
}

static bool merge_trace(struct trace *t, void *closure, struct error *err)
{
    struct pool *pool = closure;
    struct diagnosis *d = diagnosis_new(t, pool->options);
    (void)err;

    if (pool->files->count > 1 && may_be_in_series(d)) {
        keep_capture(pool, d);
    } else if (!pool->only_stores && is_unstarted(t)) {
        keep_unstarted(pool, d, t->rank);
    } else {
        struct process_summary process = {.analysis = diagnosis_analysis(d), .number = t->rank};

        process.rank = rank_summarize(d, process.analysis);
        take_process(pool, process, t->why_incomplete);
    }

    diagnosis_free(d);
    trace_close(t);
    return true;
}

static void merge_slices(struct slices *all, void *closure)
{
    struct pool *pool = closure;
    struct process_summary process = analyse_slices(all, pool->options, pool->workers_of_file);

    take_process(pool, process, process.analysis->why_incomplete);
}

static void note_failure(struct pool *pool, uint32_t file, const struct error *err)
{
    pthread_mutex_lock(&pool->lock);

    VEC_PUSH(&pool->left_out, xasprintf("left out: %s", err->text));

    /* First in the list of files, not in time. */
    if (file < pool->first_failed_file) {
        pool->first_failed_file = file;
        pool->first_error = *err;
    }

    pthread_mutex_unlock(&pool->lock);
}

static void *work(void *closure)
{
    struct pool *pool = closure;
    struct load_request request = {
        .end = pool->end,
        .sink = merge_trace,
        .closure = pool,
        .workers = pool->workers_of_file,
        .has_no_pieces = pool->has_no_pieces,
    };

    /* An export has every event, so it needs the whole trace. */
    if (!(pool->options->pictures & PICTURE_WHOLE_RUN))
        request.slices_sink = merge_slices;

    for (uint32_t file = take_file(pool); file != NONE; file = take_file(pool)) {
        const char *path = pool->files->at[file];
        struct process_summary stored = {0};
        struct error err;

        if (!pool->end && pool->terms && summary_fetch(path, pool->terms, &stored))
            merge_process(pool, stored);
        else if (!load_as_requested(path, &request, &err) && !pool->only_stores)
            note_failure(pool, file, &err);
    }
    return NULL;
}

/* Cores that are left over when each file has one go to the slices of long recordings. */
static void work_through(struct pool *pool)
{
    uint32_t cores = usable_workers();
    uint32_t workers = (uint32_t)max64(1, min64(cores, pool->files->count));

    pool->workers_of_file = cores / workers;
    pool->has_no_pieces = !may_have_later_pieces(pool->files);
    run_workers(workers, work, pool);
}

/* Adds to `ranked`. */
static struct analysis *analyse_files(const texts *files, const struct diagnose_options *options,
                                      const struct run_end *end, ranked_files *ranked,
                                      struct error *err)
{
    struct pool pool = {
        .files = files,
        .options = options,
        .end = end,
        .terms = summary_terms(options),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .ranked = ranked,
        .first_failed_file = NONE,
    };

    progress_begin();
    work_through(&pool);
    progress_end();
    series_sum_up(&pool.captures, merge_series, &pool);

    struct analysis *a = roles_finish(&pool.roles);

    a->files_left_out = pool.left_out.count;
    for (uint32_t i = 0; i < pool.left_out.count; i++)
        notices_add(&a->notices, NOTICE_PLAIN, pool.left_out.at[i]);
    free(pool.left_out.at);
    notices_finish(a);

    if (!a->processes && pool.first_failed_file != NONE) {
        *err = pool.first_error;
        analysis_free(a);
        return NULL;
    }

    if (a->files_left_out && !a->why_incomplete)
        a->why_incomplete = xstrdup("a file could not be read");
    if (!a->api_calls && !a->kernels)
        analysis_set_incomplete(a, xstrdup("no use of CUDA was recorded"));

    explain_sharing(&pool.sharers, a);
    job_join(&pool.summaries, a);
    if (!a->ranks.matched)
        rate_waits_for_processes(&pool.workers, a);
    free(pool.workers.at);

    for (uint32_t i = 0; options->command && i < a->findings.count; i++)
        finding_set_program(&a->findings.at[i], options->command);
    analysis_rank(a);
    analysis_add_words(a);
    return a;
}

/* That the files hold several runs shows only once they are read. It is rare, so they are then read
 * again, and no process has to be kept apart until the end. */
struct analysis *job_analyse(const texts *files, const struct diagnose_options *options,
                             const struct run_end *end, struct error *err)
{
    struct diagnose_options of_files = *options;
    ranked_files ranked = {0};

    of_files.processes = files->count;
    struct analysis *a = analyse_files(files, &of_files, end, &ranked, err);
    texts latest = files_of_latest_run(files, &ranked);
    uint32_t earlier = files->count - latest.count;

    if (earlier && latest.count) {
        analysis_free(a);
        a = job_analyse(&latest, options, end, err);
        if (a)
            notices_add(&a->notices, NOTICE_PLAIN,
                        xasprintf("this report leaves out %u file%s of an earlier run of "
                                  "these ranks; name a run's files to see it",
                                  earlier, plural(earlier)));
    }

    texts_free(&latest);
    return a;
}

void job_summarize(const texts *files, struct diagnose_options options, const struct run_end *end)
{
    options.pictures = 0;

    struct pool pool = {
        .files = files,
        .options = &options,
        .end = end,
        .terms = summary_terms(&options),
        .only_stores = true,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };

    work_through(&pool);
}

struct visitor {
    const struct diagnose_options *options;
    diagnosis_sink *sink;
    void *closure;
};

static bool visit_trace(struct trace *t, void *closure, struct error *err)
{
    const struct visitor *visitor = closure;
    struct diagnosis *d = diagnosis_new(t, visitor->options);

    /* The sink may print, so the progress line must be gone. */
    progress_end();
    bool ok = visitor->sink(d, visitor->closure, err);

    diagnosis_free(d);
    trace_close(t);
    return ok;
}

bool job_diagnose_each(const texts *files, const struct diagnose_options *options,
                       diagnosis_sink *sink, void *closure, struct error *err)
{
    struct visitor visitor = {.options = options, .sink = sink, .closure = closure};

    for (uint32_t i = 0; i < files->count; i++) {
        progress_begin();
        if (!load_file(files->at[i], NULL, visit_trace, &visitor, err))
            return false;
    }
    return true;
}
