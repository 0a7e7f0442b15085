/* Each worker holds one process at a time, and only the merged findings outlive it, so memory does
 * not grow with the number of ranks. */
#include "job/workers.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/text.h"
#include "job/merge.h"

enum { MAX_WORKERS = 4 };

struct job {
    const texts *files;
    const struct diagnose_options *options;
    const struct run_end *end;
    pthread_mutex_t lock; /* of all below */
    uint32_t next, failed;
    struct analysis *whole, *bystanders;
    struct error first_error;
};

static bool merge_trace(struct trace *t, void *closure, struct error *err)
{
    (void)err;
    struct job *job = closure;
    struct diagnosis *d = diagnosis_new(t, job->options);
    struct analysis *part = diagnosis_analysis(d);
    diagnosis_free(d);
    trace_close(t);
    pthread_mutex_lock(&job->lock);
    analysis_merge(only_started_driver(part) ? job->bystanders : job->whole, part);
    pthread_mutex_unlock(&job->lock);
    return true;
}

static void *work(void *closure)
{
    struct job *job = closure;
    pthread_mutex_lock(&job->lock);
    for (uint32_t i; (i = job->next) < job->files->count;) {
        struct error err;
        job->next++;
        pthread_mutex_unlock(&job->lock);
        bool done = load_file(job->files->at[i], job->end, merge_trace, job, &err);
        pthread_mutex_lock(&job->lock);
        job->whole->files_left_out += !done;
        if (!done)
            texts_add(&job->whole->notices, xasprintf("left out: %s", err.text));
        if (!done && i < job->failed) {
            job->failed = i;
            job->first_error = err;
        }
    }
    pthread_mutex_unlock(&job->lock);
    return NULL;
}

struct analysis *job_analyse(const texts *files, const struct diagnose_options *options,
                             const struct run_end *end, struct error *err)
{
    struct job job = {files,
                      options,
                      end,
                      PTHREAD_MUTEX_INITIALIZER,
                      0,
                      NONE,
                      .whole = xcalloc(1, sizeof *job.whole),
                      .bystanders = xcalloc(1, sizeof *job.bystanders)};
    cpu_set_t cpus;
    int64_t cores = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    pthread_t helpers[MAX_WORKERS];
    int64_t started = 0;
    progress_begin();
    while (started + 1 < min64(min64(cores, MAX_WORKERS), files->count) &&
           pthread_create(&helpers[started], NULL, work, &job) == 0)
        started++;
    work(&job);
    while (started)
        pthread_join(helpers[--started], NULL);
    progress_end();
    if (job.whole->all_are_ranks || !job.bystanders->processes)
        analysis_free(job.bystanders);
    else
        analysis_merge(job.whole, job.bystanders);
    if (!job.whole->processes && job.failed != NONE) {
        *err = job.first_error;
        analysis_free(job.whole);
        return NULL;
    }
    analysis_rank(job.whole);
    analysis_add_words(job.whole);
    return job.whole;
}

struct visit {
    const struct diagnose_options *options;
    diagnosis_sink *sink;
    void *closure;
};

static bool visit_trace(struct trace *t, void *closure, struct error *err)
{
    const struct visit *visit = closure;
    struct diagnosis *d = diagnosis_new(t, visit->options);
    progress_end();
    bool done = visit->sink(d, visit->closure, err);
    diagnosis_free(d);
    trace_close(t);
    return done;
}

bool job_diagnose_each(const texts *files, const struct diagnose_options *options,
                       diagnosis_sink *sink, void *closure, struct error *err)
{
    bool done = true;
    for (uint32_t i = 0; done && i < files->count; i++) {
        progress_begin();
        done = load_file(files->at[i], NULL, visit_trace, &(struct visit){options, sink, closure},
                         err);
    }
    return done;
}
