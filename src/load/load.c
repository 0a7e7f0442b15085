/* Chooses the files of a folder that are traces, and the reader for a file. */
#include "load/load.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "load/import.h"
#include "load/wwt/pieces.h"
#include "wire/control.h"
#include "wire/trace_format.h"

static void add_once(texts *files, const char *path)
{
    for (uint32_t i = 0; i < files->count; i++)
        if (is_same_place(files->at[i], path))
            return;

    VEC_PUSH(files, xstrdup(path));
}

/* Whether "run.nsys-rep" has a "run.sqlite" beside it. */
static bool has_export_beside(const char *report)
{
    const char *dot = strrchr(report, '.');
    if (!dot)
        return false;

    char *export = xasprintf("%.*s.sqlite", (int)(dot - report), report);
    bool exists = access(export, R_OK) == 0;
    free(export);
    return exists;
}

/* A damaged or empty file counts by its name, so that the user hears what is wrong with it. */
static bool is_recording(const char *path)
{
    return ends_with(path, TRACE_SUFFIX) ||
           (!is_later_piece(path) && import_format(path) == FORMAT_OWN);
}

static bool is_any_trace(const char *path)
{
    enum file_format format = import_format(path);

    /* A report and its export hold the same run, and the export is the one that can be read. */
    if (format == FORMAT_NSYS_REPORT)
        return !has_export_beside(path);
    return format != FORMAT_NONE;
}

static bool has_recordings(const texts *paths)
{
    for (uint32_t i = 0; i < paths->count; i++)
        if (ends_with(paths->at[i], TRACE_SUFFIX))
            return true;
    return false;
}

static bool fail_for_empty(const char *folder, struct error *err)
{
    texts captures = files_in(folder, CAPTURE_PREFIX, "");

    if (captures.count)
        error_set(err, "%s holds only captures; name one, such as %s", folder,
                  captures.at[captures.count - 1]);
    else
        error_set(err, "%s holds no trace of whywait, Nsight Systems or PyTorch", folder);
    texts_free(&captures);
    return false;
}

static bool expand_folder(const char *folder, texts *files, struct error *err)
{
    texts entries = files_in(folder, "", "");
    bool found_any = false;

    /* Beside whywait's own recordings, other files are its reports, which may look like traces. */
    bool (*is_wanted)(const char *path) = is_any_trace;
    if (has_recordings(&entries))
        is_wanted = is_recording;

    for (uint32_t i = 0; i < entries.count; i++) {
        if (is_wanted(entries.at[i])) {
            add_once(files, entries.at[i]);
            found_any = true;
        }
    }
    texts_free(&entries);

    return found_any || fail_for_empty(folder, err);
}

bool load_expand(const char *path, texts *files, struct error *err)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return fail(err, "cannot read %s: %s", path, strerror(errno));

    if (S_ISDIR(status.st_mode))
        return expand_folder(path, files, err);

    add_once(files, path);
    return true;
}

bool load_as_requested(const char *path, const struct load_request *request, struct error *err)
{
    int recording = -1;
    if (!import_file(path, request, &recording, err))
        return false;

    /* Another tool's file has been read by now. One of ours has only been opened. */
    if (recording < 0)
        return true;

    /* What is read from a joined copy cannot be sealed in the file. */
    struct load_request for_file = *request;
    if (!request->has_no_pieces && has_later_pieces(path)) {
        close(recording);
        recording = pieces_open_joined(path, err);
        for_file.end = NULL;
    }
    return recording >= 0 && wwt_load(path, recording, &for_file, err);
}

bool load_file(const char *path, const struct run_end *end, trace_sink *sink, void *closure,
               struct error *err)
{
    struct load_request request = {.end = end, .sink = sink, .closure = closure, .workers = 1};

    return load_as_requested(path, &request, err);
}
