/* From a path that the user gave to its files, and from a file of any format to its traces. */
#include "load/load.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "load/import.h"
#include "load/wwt/symbolize.h"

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
bool load_expand(const char *path, texts *files, struct error *err)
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

bool load_file(const char *path, const struct run_end *end, trace_sink *sink, void *closure,
               struct error *err)
{
    int own = -1;
    return import_file(path, sink, closure, &own, err) &&
           (own < 0 || read_own(path, own, end, sink, closure, err));
}
