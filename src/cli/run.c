/* whywait run: the options. The work is in launch/run.c. */
#include "launch/run.h"

#include <stdlib.h>

#include "cli/common_options.h"
#include "cli/verbs.h"
#include "wire/environment.h"

/* clang-format off */
static const char help[] =
    "usage: whywait [run] [OPTION...] [--] PROGRAM [ARG...]\n"
    "\n"
    "PROGRAM may be a .py file or -m MODULE, which the environment's Python then runs.\n"
    "The program keeps its input, output and signals. The report goes to standard error, and the\n"
    "exit status is the program's.\n"
    "\n"
    "  -o DIR             the folder for the trace (default: whywait.PROGRAM.N)\n"
    "  --pinpoint         wait after each launch, to name the kernel that faults\n"
    "  --no-samples       do not sample what the host does between CUDA calls\n"
    "  --timeout SECONDS  stop the program then, and say what it was waiting for\n"
    FIX_HELP
    "  --no-record        with --fix: no trace and no CUPTI, for production runs\n"
    OUTPUT_HELP
    "\n"
    "examples:\n"
    "  whywait ./solver input.dat\n"
    "  whywait --json report.json train.py\n"
    "  mpirun -n 8 whywait run -o traces ./solver\n";
/* clang-format on */

static bool check_combination(const struct run_request *request, struct error *err)
{
    if (outputs_use_stdout(&request->outputs))
        return fail(err, "standard output belongs to the program; name a file instead of -");
    if (!request->no_record)
        return true;

    if (!request->fix.list)
        return fail(err, "--no-record needs --fix; without both there is nothing to do");
    if (request->folder || request->pinpoint || outputs_need_trace(&request->outputs))
        return fail(err, "--no-record leaves no trace to judge; of the outputs, only --json and "
                         "--all go with it");
    return true;
}

static bool parse(int argc, char **argv, struct run_request *request, struct error *err)
{
    const char *timeout = NULL;
    bool no_samples = false;
    const struct option_spec specs[] = {
        {"-o", .value = &request->folder},
        {"--pinpoint", .flag = &request->pinpoint},
        {"--no-samples", .flag = &no_samples},
        {"--timeout", .value = &timeout},
        {"--no-record", .flag = &request->no_record},
        FIX_OPTIONS(&request->fix),
        OUTPUT_OPTIONS(&request->outputs),
        {0},
    };

    if (!options_parse_command(argc, argv, specs, &request->command, err))
        return false;
    if (!option_timeout(timeout, &request->timeout_s, err))
        return false;

    /* The program inherits it, as it does when the user has set it. */
    if (no_samples)
        setenv(ENV_NO_SAMPLES, "1", true);
    return check_combination(request, err);
}

static bool run(int argc, char **argv, struct outcome *outcome, struct error *err)
{
    struct run_request request = {0};
    struct run_end end = {0};

    bool ok = parse(argc, argv, &request, err);
    if (ok)
        ok = run_and_report(&request, &end, err);

    outcome->gate_failed = request.outputs.gate.failed;
    outcome->program_status = end.status;
    outcome->program_signal = end.signal;

    outputs_free(&request.outputs);
    fix_free(&request.fix);
    free(request.command.at);
    return ok;
}

const struct verb run_verb = {
    .name = "run",
    .summary = "run a program, record it and report; the word run may be left out",
    .help = help,
    .takes_command = true,
    .run = run,
};
