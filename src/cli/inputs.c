/* Each worker holds one process at a time, and only the merged findings outlive it, so memory does
 * not grow with the number of ranks. */
#include "cli/inputs.h"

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
#include "cli/places.h"
#include "import/import.h"
#include "symbols/symbols.h"

enum { MOST_WORKERS = 4 };

static int compare_paths(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

texts files_in(const char *folder, const char *prefix, const char *suffix)
{
    texts found = {0};
    DIR *dir = opendir(folder);
    for (struct dirent *entry; dir && (entry = readdir(dir));)
        if (starts_with(entry->d_name, prefix) && ends_with(entry->d_name, suffix) &&
            (*prefix || *entry->d_name != '.'))
            VEC_PUSH(&found,
                     xasprintf("%s%s%s", folder, ends_with(folder, "/") ? "" : "/", entry->d_name));
    if (dir)
        closedir(dir);
    VEC_SORT(&found, compare_paths);
    return found;
}

static bool has_export_beside(const char *report)
{
    const char *dot = strrchr(report, '.');
    char *export = xasprintf("%.*s.sqlite", (int)(dot ? dot - report : 0), report);
    bool exists = access(export, R_OK) == 0;
    free(export);
    return exists;
}

static void add_once(texts *files, const char *path)
{
    for (uint32_t i = 0; i < files->count; i++)
        if (is_same_place(files->at[i], path))
            return;
    VEC_PUSH(files, xstrdup(path));
}

/* Beside whywait's own recordings, other files are its reports. */
bool inputs_expand(const char *path, texts *files, struct error *err)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return fail(err, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISDIR(status.st_mode)) {
        add_once(files, path);
        return true;
    }
    texts own = files_in(path, "", TRACE_SUFFIX), all = files_in(path, "", "");
    uint32_t found = 0;
    for (uint32_t i = 0; i < all.count; i++) {
        enum file_format format = import_format(all.at[i]);
        if (own.count ? format == FORMAT_OWN || ends_with(all.at[i], TRACE_SUFFIX)
                      : format != FORMAT_NONE &&
                            !(format == FORMAT_NSYS_REPORT && has_export_beside(all.at[i]))) {
            add_once(files, all.at[i]);
            found++;
        }
    }
    texts_free(&own);
    texts_free(&all);
    return found || fail(err, "%s holds no trace of whywait, Nsight Systems or PyTorch", path);
}

/* A child may outlive the program, and is then still writing its file. */
static bool is_running(int64_t pid)
{
    char path[64], line[512] = "";
    snprintf(path, sizeof path, "/proc/%lld/stat", (long long)pid);
    FILE *file = fopen(path, "re");
    const char *state = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    if (file)
        fclose(file);
    return state && !starts_with(state, ") Z");
}

static void seal(struct recording *r, const struct run_end *end)
{
    struct error err;
    bool is_program = r->trace->pid == end->pid;
    struct outcome_record outcome = {end->at_ns, end->status, is_program ? end->signal : 0};
    if (!is_program && is_running(r->trace->pid)) {
        trace_notice(r->trace,
                     "a process was still running when the program ended; this covers it so far");
        r->is_cut = true;
        return;
    }
    recording_add(r, RECORD_OUTCOME,
                  (end->timed_out ? OUTCOME_TIMED_OUT : 0) |
                      (end->was_interrupted ? OUTCOME_INTERRUPTED : 0),
                  &outcome, sizeof outcome, NULL, NULL);
    if (!recording_seal(r, &err))
        trace_notice(r->trace, "%s", err.text);
}

static bool read_own(const char *path, int descriptor, const struct run_end *end, trace_sink *sink,
                     void *closure, struct error *err)
{
    struct recording *r = recording_open(path, descriptor, err);
    if (!r)
        return false;
    if (!r->is_sealed)
        symbols_resolve(r);
    if (!r->is_sealed && end)
        seal(r, end);
    bool done = r->refusal ? fail(err, "nothing was recorded: %s", trace_text(r->trace, r->refusal))
                           : !sink || sink(recording_to_trace(r), closure, err);
    recording_close(r);
    return done;
}

bool inputs_read(const char *path, const struct run_end *end, trace_sink *sink, void *closure,
                 struct error *err)
{
    int own = -1;
    return import_file(path, sink, closure, &own, err) &&
           (own < 0 || read_own(path, own, end, sink, closure, err));
}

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
    analysis_merge(analysis_is_bystander(part) ? job->bystanders : job->whole, part);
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
        bool done = inputs_read(job->files->at[i], job->end, merge_trace, job, &err);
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

struct analysis *inputs_analyse(const texts *files, const struct diagnose_options *options,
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
    pthread_t helpers[MOST_WORKERS];
    int64_t started = 0;
    progress_begin();
    while (started + 1 < min64(min64(cores, MOST_WORKERS), files->count) &&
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

bool inputs_diagnose_each(const texts *files, const struct diagnose_options *options,
                          diagnosis_sink *sink, void *closure, struct error *err)
{
    bool done = true;
    for (uint32_t i = 0; done && i < files->count; i++) {
        progress_begin();
        done = inputs_read(files->at[i], NULL, visit_trace, &(struct visit){options, sink, closure},
                           err);
    }
    return done;
}
