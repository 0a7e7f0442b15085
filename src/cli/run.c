/* whywait run */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/output.h"
#include "base/text.h"
#include "cli/outputs.h"
#include "job/workers.h"
#include "launch/child.h"
#include "launch/fix.h"
#include "launch/inject.h"
#include "launch/ranks.h"
#include "report/fix_summary.h"
#include "wire/trace_format.h"

struct run {
    struct outputs outputs;
    word_list command; /* ends with NULL */
    const char *wanted_folder;
    struct fix fix;
    bool pinpoint, no_record;
    double timeout_s;

    struct job job;
    char *folder;
    bool made_folder;
    char name[64]; /* what this run's files start with */
    struct run_end end;
    texts files;
};

static bool read_request(int argc, char **argv, struct run *run, struct error *err)
{
    const char *timeout = NULL;
    const struct option_spec specs[] = {
        {"-o", .value = &run->wanted_folder},
        {"--pinpoint", .flag = &run->pinpoint},
        {"--timeout", .value = &timeout},
        {"--no-record", .flag = &run->no_record},
        FIX_OPTIONS(&run->fix),
        OUTPUT_OPTIONS(&run->outputs),
        {0},
    };
    if (!options_parse(argc, argv, specs, true, &run->command, err) ||
        (timeout && !option_number("--timeout", timeout, 0.001, 1e9, &run->timeout_s, err)))
        return false;
    if (!run->command.count)
        return fail(err, "run needs a program; see whywait run --help");
    VEC_PUSH(&run->command, NULL);
    if (outputs_use_stdout(&run->outputs))
        return fail(err, "standard output belongs to the program; name a file instead of -");
    if (run->no_record && !run->fix.list)
        return fail(err, "--no-record needs --fix; without both there is nothing to do");
    if (run->no_record &&
        (run->wanted_folder || run->pinpoint || outputs_need_trace(&run->outputs)))
        return fail(err, "--no-record leaves no trace to judge; of the outputs, only --json and "
                         "--all go with it");
    for (int i = 0; i < OUTPUT_COUNT; i++)
        if (!spares_command(run->outputs.paths[i], run->command.at, err))
            return false;
    return fix_prepare(&run->fix, run->command.at[0], err);
}

static bool make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    return mkdir(path, 0777) == 0;
}

static bool make_folder(struct run *run, struct error *err)
{
    const char *program = base_name(run->command.at[0]);
    if (run->wanted_folder || run->job.size) {
        run->folder = run->wanted_folder ? xstrdup(run->wanted_folder)
                                         : xasprintf("whywait.%.100s.%s", program, run->job.id);
        for (size_t length = strlen(run->folder); length > 1 && run->folder[length - 1] == '/';)
            run->folder[--length] = '\0';
        run->made_folder = make_folders(run->folder);
    }
    for (unsigned number = 1; !run->wanted_folder && !run->job.size && !run->made_folder &&
                              (number == 1 || errno == EEXIST);
         number++) {
        free(run->folder);
        run->folder = xasprintf("whywait.%.100s.%u", program, number);
        run->made_folder = mkdir(run->folder, 0777) == 0;
    }
    char *inside = xasprintf("%s/.", run->folder);
    bool is_usable = (run->made_folder || errno == EEXIST) && access(inside, W_OK) == 0;
    if (!is_usable)
        error_set(err, "cannot write a trace into %s: %s; name another folder with -o", run->folder,
                  strerror(errno));
    free(inside);
    return is_usable;
}

static bool prepare_recording(struct run *run, struct error *err)
{
    char stamp[32], *folder = realpath(run->folder, NULL);
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", gmtime(&now));
    int length = snprintf(run->name, sizeof run->name, "%s-%d.", stamp, (int)getpid());
    if (run->job.size) {
        snprintf(run->name + length, sizeof run->name - (size_t)length, "rank%d.",
                 (int)run->job.rank);
        job_join(&run->job, run->folder);
    }
    char *prefix =
        xasprintf("%s/%.*s", folder ? folder : run->folder, (int)strlen(run->name) - 1, run->name);
    bool done = inject_recorder(prefix, run->pinpoint, err);
    free(prefix);
    free(folder);
    return done;
}

/* Returns whether this whywait is the one to report. */
static bool gather_ranks(struct run *run)
{
    struct error err; /* the rank that reports meets it again */
    for (uint32_t i = 0; i < run->files.count; i++)
        load_file(run->files.at[i], &run->end, NULL, NULL, &err);
    bool reports = job_leave(&run->job, run->folder, &run->files);
    if (!reports && (run->job.rank == 0 || run->end.status)) /* there may be no last one */
        print_line(stderr,
                   "whywait: rank %ld has ended. The last rank reports; if none does, run whywait "
                   "report %s",
                   run->job.rank, run->folder);
    return reports;
}

static void note_earlier_files(const struct run *run, struct analysis *a)
{
    texts all = files_in(run->folder, "", TRACE_SUFFIX);
    uint32_t others = all.count - (uint32_t)min64(all.count, run->files.count);
    if (others)
        texts_add(
            &a->notices,
            xasprintf("%s also holds %u file%s of an earlier run; this report leaves that run out",
                      run->folder, others, plural(others)));
    texts_free(&all);
}

static struct fixes *collect_fixes(const struct run *run)
{
    const struct diagnose_options *options = &run->outputs.judging.options;
    return fix_collect(&run->fix, &options->libraries, &options->mine);
}

static bool report_fixes_alone(const struct run *run, struct outcome *outcome, struct error *err)
{
    struct analysis *a = xcalloc(1, sizeof *a);
    struct screen s = screen_of(stderr);
    a->fixes = collect_fixes(run);
    print_fixes(&s, a->fixes, run->outputs.all);
    bool done = outputs_write(&run->outputs, a, NULL, NULL, outcome, err);
    analysis_free(a);
    return done;
}

/* A rank's ledger stays with that rank, and a fault in it must not go unsaid. */
static bool report_own_fault(const struct run *run, struct outcome *outcome)
{
    struct fixes *fixes = collect_fixes(run);
    struct screen s = screen_of(stderr);
    outcome->gate_failed = fixes && fixes->fault_at_exit;
    if (outcome->gate_failed)
        print_fixes(&s, fixes, false);
    fixes_free(fixes);
    return true;
}

static bool report(struct run *run, struct outcome *outcome, struct error *err)
{
    signal(SIGXFSZ, SIG_IGN); /* a write past the limit then fails like any other */
    signal(SIGPIPE, SIG_IGN);
    if (run->no_record)
        return report_fixes_alone(run, outcome, err);
    run->files = files_in(run->folder, run->name, TRACE_SUFFIX);
    if (run->job.size && !gather_ranks(run))
        return report_own_fault(run, outcome);
    struct analysis *a = job_analyse(&run->files, &run->outputs.judging.options,
                                     run->job.size ? NULL : &run->end, err);
    if (!a)
        return false;
    if (!a->processes)
        print_line(stderr, "whywait: %s never started CUDA, so there is nothing to report",
                   run->command.at[0]);
    note_earlier_files(run, a);
    a->fixes = collect_fixes(run);
    char *trace = xasprintf("%s/", run->folder);
    bool done = outputs_write(&run->outputs, a, a->processes ? stderr : NULL, trace, outcome, err);
    free(trace);
    analysis_free(a);
    return done;
}

static bool run_program(int argc, char **argv, struct outcome *outcome, struct error *err)
{
    struct run run = {.job = job_from_environment()};
    bool done = read_request(argc, argv, &run, err) && (run.no_record || make_folder(&run, err)) &&
                outputs_prepare(&run.outputs, NULL, err) &&
                (run.no_record || prepare_recording(&run, err));
    if (done)
        fix_inject(&run.fix);
    done = done && child_run((char *const *)run.command.at, run.timeout_s, &run.end, err) &&
           report(&run, outcome, err);
    outcome->program_status = run.end.status;
    outcome->program_signal = run.end.signal;
    if (run.made_folder && !run.job.size)
        rmdir(run.folder); /* which succeeds only if nothing was written */
    outputs_free(&run.outputs);
    fix_free(&run.fix);
    texts_free(&run.files);
    free(run.command.at);
    free(run.folder);
    return done;
}

const struct verb run_verb = {
    "run",
    "run a program, record it and report; the word run may be left out",
    "usage: whywait [run] [OPTION...] [--] PROGRAM [ARG...]\n\n"
    "The program keeps its input, output and signals. The report goes to standard error, and the\n"
    "exit status is the program's.\n\n"
    "  -o DIR             the folder for the trace (default: whywait.PROGRAM.N)\n"
    "  --pinpoint         wait after each launch, to name the kernel that faults\n"
    "  --timeout SECONDS  stop the program then, and say what it was waiting for\n" FIX_HELP
    "  --no-record        with --fix: no trace and no CUPTI, for production runs\n" OUTPUT_HELP
    "\nexamples:\n"
    "  whywait ./solver input.dat\n"
    "  whywait --json report.json python train.py\n"
    "  mpirun -n 8 whywait run -o traces ./solver\n",
    run_program,
};
