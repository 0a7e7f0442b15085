/* All that can be checked is checked before the program starts, so that no run is wasted. Whatever
 * whywait prints goes to standard error, since standard output is the program's. */
#include "launch/run.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/output.h"
#include "base/progress.h"
#include "job/workers.h"
#include "launch/child.h"
#include "launch/control.h"
#include "launch/inject.h"
#include "launch/ranks.h"
#include "launch/rescue.h"
#include "launch/trace_folder.h"
#include "load/wwt/pieces.h"
#include "report/fix_summary.h"
#include "report/output_checks.h"

struct run {
    struct run_request *request;
    const char *program;
    struct rank rank;
    struct trace_folder folder; /* all zero with --no-record */
    const struct run_end *end;  /* NULL while the program runs */
    texts recordings;

    /* Of the report that is made when the window closes: */
    bool has_reported, report_is_ok;
    struct error report_error;
};

static bool prepare_recorder(struct run *run, struct error *err)
{
    if (rank_is_in_job(&run->rank))
        rank_join(&run->rank, run->folder.path);

    char *prefix = trace_folder_absolute_prefix(&run->folder);
    bool ok = inject_recorder(prefix, run->request->pinpoint, err);
    free(prefix);

    window_inject(&run->request->window);
    return ok;
}

/* Checks the request, and sets up the environment that the program will inherit. */
static bool prepare(struct run *run, struct error *err)
{
    struct run_request *request = run->request;
    bool records = !request->no_record;

    for (enum output output = 0; output < OUTPUT_COUNT; output++)
        if (!check_output_not_in_command(request->outputs.paths[output], request->command.at, err))
            return false;
    if (!fix_prepare(&request->fix, run->program, err))
        return false;

    /* The folder comes first, since an output may go into it. */
    if (records && !trace_folder_open(&run->folder, request->folder, run->program, &run->rank, err))
        return false;
    if (!outputs_prepare(&request->outputs, NULL, err))
        return false;

    request->outputs.settings.options.command = request->command.at;
    if (records && !prepare_recorder(run, err))
        return false;
    fix_inject(&request->fix);
    return true;
}

/* NULL without --fix, and while the program runs. */
static struct fixes *collect_fixes(const struct run *run)
{
    const struct diagnose_options *options = &run->request->outputs.settings.options;

    return run->end ? fix_collect(&run->request->fix, &options->libraries, &options->mine) : NULL;
}

/* The report of --no-record. */
static bool report_fixes_only(const struct run *run, struct error *err)
{
    struct outputs *outputs = &run->request->outputs;
    struct screen screen = screen_of(stderr);
    struct analysis *a = xcalloc(1, sizeof *a);

    a->fixes = collect_fixes(run);
    print_fixes(&screen, a->fixes, outputs->all);

    bool ok = outputs_write(outputs, a, NULL, NULL, err);
    analysis_free(a);
    return ok;
}

static void note_earlier_runs(const struct run *run, struct analysis *a)
{
    uint32_t in_folder = trace_folder_count_recordings(&run->folder);
    if (in_folder <= run->recordings.count)
        return;

    uint32_t earlier = in_folder - run->recordings.count;
    char *notice =
        xasprintf("%s also holds %u file%s of an earlier run; this report leaves that run out",
                  run->folder.path, earlier, plural(earlier));
    notices_add(&a->notices, NOTICE_PLAIN, notice);
}

static void say_why_empty(const struct run *run)
{
    const struct window_options *window = &run->request->window;

    if (window->delay_ns || (window->duration_ns && !run->end))
        print_line(stderr,
                   "whywait: %s had not started CUDA by the window's end, or ended before its "
                   "start, so there is nothing to report",
                   run->program);
    else
        print_line(stderr, "whywait: %s never started CUDA, so there is nothing to report",
                   run->program);
}

/* `end` is NULL if the recordings have been finished already, or are not to be. */
static bool report_recordings(const struct run *run, const struct run_end *end, struct error *err)
{
    struct outputs *outputs = &run->request->outputs;
    struct analysis *a = job_analyse(&run->recordings, &outputs->settings.options, end, err);
    if (!a)
        return false;

    FILE *terminal = stderr;
    if (!a->processes) {
        say_why_empty(run);
        terminal = NULL;
    }
    note_earlier_runs(run, a);
    a->fixes = collect_fixes(run);

    char *trace = xasprintf("%s/", run->folder.path);
    bool ok = outputs_write(outputs, a, terminal, trace, err);
    free(trace);
    analysis_free(a);
    return ok;
}

/* Saves the symbols and the program's end in this rank's recordings, and a summary beside each,
 * since the rank that reports may be on another node. An error is ignored here, because that rank
 * will meet it too. */
static void finish_recordings(const struct run *run, const struct run_end *end)
{
    struct error ignored;

    /* A launcher that stops a job soon kills what is left, so there is no time for summaries. */
    if (end && !end->was_interrupted && !run->request->no_report) {
        job_summarize(&run->recordings, run->request->outputs.settings.options, end);
        return;
    }

    for (uint32_t i = 0; i < run->recordings.count; i++)
        load_file(run->recordings.at[i], end, NULL, NULL, &ignored);
}

/* The counters of --fix stay with their rank. So each rank tells of a fault in its own. */
static void report_own_fault(const struct run *run)
{
    struct fixes *fixes = collect_fixes(run);

    if (fixes && fixes->fault_at_exit) {
        struct screen screen = screen_of(stderr);

        print_fixes(&screen, fixes, false);
        run->request->outputs.gate.failed = true;
    }
    fixes_free(fixes);
}

static bool report_as_rank(struct run *run, const struct run_end *end, struct error *err)
{
    finish_recordings(run, end);
    if (rank_leave(&run->rank, run->folder.path, &run->recordings))
        return report_recordings(run, NULL, err);

    char *folder = as_shell_word(run->folder.path);

    /* If a rank fails, the launcher may kill the others before any can report. */
    if (run->end && (run->rank.number == 0 || run->end->status != 0))
        print_line(stderr,
                   "whywait: rank %ld has ended. The last rank reports; if none does, run whywait "
                   "report %s",
                   run->rank.number, folder);
    free(folder);

    report_own_fault(run);
    return true;
}

static void leave_for_later(const struct run *run, const struct run_end *end)
{
    progress_begin();
    finish_recordings(run, end);
    progress_end();
    report_own_fault(run);

    char *folder = as_shell_word(run->folder.path);
    if (!run->recordings.count)
        say_why_empty(run);
    else if (run->rank.number == 0)
        print_line(stderr, "whywait: recorded; to see the report, run whywait report %s", folder);
    free(folder);
}

static bool report_as_asked(struct run *run, const struct run_end *end, struct error *err)
{
    if (run->request->no_report) {
        leave_for_later(run, end);
        return true;
    }
    if (rank_is_in_job(&run->rank))
        return report_as_rank(run, end, err);
    return report_recordings(run, end, err);
}

/* Before the program's end, these are of a window that its processes have closed. */
static void join_pieces(const struct run *run)
{
    progress_begin();
    for (uint32_t i = 0; i < run->recordings.count; i++)
        if (!run->end || !is_of_running_process(run->recordings.at[i]))
            pieces_merge(run->recordings.at[i]);
    progress_end();
}

/* Ctrl-C goes to the whole group, and a script may end before its children have closed their
 * recordings. A rank does not wait for that, since its launcher soon kills it. */
static void await_recorders(const struct run *run)
{
    if (!run->end || !run->end->was_interrupted || rank_is_in_job(&run->rank))
        return;

    int64_t deadline_ns = run->end->at_ns + GRACE_NS;
    for (uint32_t i = 0; i < run->recordings.count; i++)
        while (is_of_running_process(run->recordings.at[i]) && monotonic_ns() < deadline_ns)
            usleep(END_POLL_NS / US);
}

/* `end` is NULL if a process may still be writing. */
static bool report_own(struct run *run, const struct run_end *end, struct error *err)
{
    run->recordings = trace_folder_own_recordings(&run->folder);

    /* A paused process leaves a file only to say why it could not have been recorded. */
    if (run->request->window.is_paused && !run->recordings.count) {
        report_own_fault(run);
        return true;
    }

    /* While the program runs, Ctrl-C is the program's. A rank's list of recordings becomes the
     * job's on the way, so the rescue has a list of its own. */
    texts own = trace_folder_own_recordings(&run->folder);
    struct rescue rescue = {
        .folder = run->folder.path,
        .recordings = &own,
        .end = end,
        .joining = PTHREAD_MUTEX_INITIALIZER,
    };

    pthread_mutex_lock(&rescue.joining);
    if (run->end && own.count)
        rescue_prepare(&rescue);
    await_recorders(run);
    if (end && run->request->window.keep_ns)
        join_pieces(run);
    pthread_mutex_unlock(&rescue.joining);

    bool ok = report_as_asked(run, end, err);

    rescue_call_off(&rescue);
    texts_free(&own);
    return ok;
}

/* It runs on a thread of its own, while the main one looks after the program. */
static void report_on_window(void *closure)
{
    struct run *run = closure;
    struct run_end no_end = {0};

    bool is_finished = control_await_window(run->folder.path, run->folder.run_name);
    run->report_is_ok = report_own(run, is_finished ? &no_end : NULL, &run->report_error);
    run->has_reported = true;
}

static bool report_at_end(struct run *run, struct error *err)
{
    /* A write past the size limit, or into a closed pipe, must not hide the program's status. With
     * these signals ignored, it fails like any other write. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);

    if (run->request->no_record)
        return report_fixes_only(run, err);

    if (!run->has_reported)
        return report_own(run, run->end, err);

    report_own_fault(run);
    *err = run->report_error;
    return run->report_is_ok;
}

static void say_how_to_capture(const struct run *run)
{
    char *folder = as_shell_word(run->folder.path);

    if (run->request->window.is_paused && run->rank.number == 0)
        print_line(stderr, "whywait: paused; to record it, run whywait capture %s", folder);
    free(folder);
}

static bool run_program(struct run *run, struct run_end *end, struct error *err)
{
    struct window_alarm alarm = {.ring = report_on_window, .closure = run};
    bool records = !run->request->no_record;

    if (records)
        say_how_to_capture(run);
    window_alarm_set(&alarm, &run->request->window);
    bool has_run = child_run(run->request->command.at, run->request->timeout_s, end, err);

    /* This also ends the wait for a window that the program was killed in. */
    if (records)
        control_clean_up(run->folder.path, run->folder.run_name);
    window_alarm_cancel(&alarm);

    run->end = end;
    return has_run;
}

bool run_and_report(struct run_request *request, struct run_end *end, struct error *err)
{
    struct run run = {
        .request = request,
        .program = request->command.at[0],
        .rank = rank_from_environment(),
    };
    bool ok = prepare(&run, err) && run_program(&run, end, err) && report_at_end(&run, err);

    trace_folder_close(&run.folder);
    texts_free(&run.recordings);
    return ok;
}
