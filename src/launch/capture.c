/* A capture's folder is claimed by mkdir(), so two that are asked for at once get different ones.
 */
#include "launch/capture.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"
#include "base/path.h"
#include "job/workers.h"
#include "launch/control.h"
#include "report/top.h"
#include "wire/control.h"

/* Allocated, or NULL. */
static char *new_capture_folder(const char *trace_folder, struct error *err)
{
    char *folder = NULL;
    int length = (int)strlen(trace_folder);
    if (length > 1 && trace_folder[length - 1] == '/')
        length--;

    for (unsigned number = 1;; number++) {
        set_text(&folder, "%.*s/" CAPTURE_PREFIX "%u", length, trace_folder, number);

        if (mkdir(folder, 0777) == 0)
            return folder;
        if (errno != EEXIST)
            break;
    }

    error_set(err, "cannot make %s: %s", folder, strerror(errno));
    free(folder);
    return NULL;
}

static void note_missing_answers(struct analysis *a, const struct answer *answer)
{
    if (answer->recordings.count >= answer->asked)
        return;

    notices_add(&a->notices, NOTICE_PLAIN,
                xasprintf("%u of %u processes did not answer: they have ended, are "
                          "stopped, or cannot write into the folder",
                          answer->asked - answer->recordings.count, answer->asked));
}

static bool report_capture(struct outputs *outputs, const char *folder, const struct answer *answer,
                           struct error *err)
{
    /* The symbols are saved only in files that nobody writes any more. */
    struct run_end no_end = {0};
    const struct run_end *end = answer->is_finished ? &no_end : NULL;

    struct analysis *a = job_analyse(&answer->recordings, &outputs->settings.options, end, err);
    if (!a)
        return false;
    note_missing_answers(a, answer);

    char *trace = xasprintf("%s/", folder);
    bool ok = outputs_write(outputs, a, outputs_use_stdout(outputs) ? NULL : stdout, trace, err);
    free(trace);
    analysis_free(a);
    return ok;
}

bool capture_and_report(struct capture_request *request, struct error *err)
{
    const char *trace_folder = request->trace_folder;

    if (!control_check(trace_folder, err) || !outputs_prepare(&request->outputs, NULL, err))
        return false;
    if (control_listeners(trace_folder).paused == 0)
        return fail(err,
                    "the job in %s was not started with --paused, and is recorded all the time; "
                    "give that folder to whywait top or whywait report",
                    trace_folder);

    char *folder = new_capture_folder(trace_folder, err);
    if (!folder)
        return false;

    struct answer answer;
    control_hold_signals();
    bool ok = control_record(trace_folder, folder, request->duration_ns, &answer, err);
    control_release_signals();

    if (!ok)
        rmdir(folder);
    else if (request->no_report)
        print_line(stdout, "%s", folder);
    else
        ok = report_capture(&request->outputs, folder, &answer, err);

    texts_free(&answer.recordings);
    free(folder);
    return ok;
}

static void remove_folder(const char *folder)
{
    remove_files(files_in(folder, "", ""));
    rmdir(folder);
}

static bool show_window(struct capture_request *request, const struct answer *answer,
                        struct error *err)
{
    struct diagnose_settings *settings = &request->outputs.settings;
    struct analysis *a = job_analyse(&answer->recordings, &settings->options, NULL, err);
    if (!a)
        return false;

    note_missing_answers(a, answer);
    suppressions_apply(settings->suppressions, a);
    print_top(stdout, a);
    analysis_free(a);
    return fflush(stdout) == 0 || fail(err, "cannot write to standard output: %s", strerror(errno));
}

/* Says so, if it has. */
static bool job_has_ended(const char *trace_folder)
{
    if (control_listeners(trace_folder).count > 0)
        return false;

    print_line(stderr, "whywait: the job has ended");
    return true;
}

static bool refresh(struct capture_request *request, bool *is_last, struct error *err)
{
    char *folder = xasprintf("%s/.top-XXXXXX", request->trace_folder);
    if (!mkdtemp(folder)) {
        error_set(err, "cannot write into %s: %s", request->trace_folder, strerror(errno));
        free(folder);

        /* A job that leaves no recording takes its folder with it. */
        *is_last = job_has_ended(request->trace_folder);
        return *is_last;
    }

    struct answer answer;
    bool ok = control_record(request->trace_folder, folder, request->duration_ns, &answer, err);

    *is_last = job_has_ended(request->trace_folder) || answer.was_interrupted;
    if (ok && !*is_last)
        ok = show_window(request, &answer, err);

    remove_folder(folder);
    texts_free(&answer.recordings);
    free(folder);
    return ok || *is_last;
}

bool capture_and_watch(struct capture_request *request, int64_t count, struct error *err)
{
    if (!control_check(request->trace_folder, err) ||
        !outputs_prepare(&request->outputs, NULL, err))
        return false;

    bool ok = true;
    bool is_last = false;

    /* `whywait top DIR | head` must not leave a window's files behind. */
    signal(SIGPIPE, SIG_IGN);
    control_hold_signals();
    for (int64_t done = 0; ok && !is_last && (done < count || count == 0); done++)
        ok = refresh(request, &is_last, err);
    control_release_signals();
    return ok;
}
