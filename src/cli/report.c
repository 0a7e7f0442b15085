/* whywait report: the options. The work is in report/stored.c. */
#include <stdlib.h>

#include "base/path.h"
#include "cli/common_options.h"
#include "cli/verbs.h"
#include "report/stored.h"

/* clang-format off */
static const char help[] =
    "usage: whywait report [OPTION...] TRACE...\n"
    "\n"
    "A TRACE is a whywait recording, an Nsight Systems export (.sqlite) or report (.nsys-rep), a\n"
    "PyTorch profiler trace (.json), any of them gzipped, or a folder of them. Several are merged\n"
    "as the ranks of one job. A FILE of - is standard output.\n"
    "\n"
    OUTPUT_HELP
    "\n"
    "examples:\n"
    "  whywait report whywait.solver.1\n"
    "  whywait report --json - profile.sqlite\n"
    "  whywait report --fail-on warning rank*.pt.trace.json.gz\n";
/* clang-format on */

static bool ask_for_trace(const struct outputs *outputs, struct error *err)
{
    texts runs = files_in(".", "whywait.", ".1");

    /* In `report --html run.wwt`, the trace was taken for the page. */
    if (outputs_are_wanted(outputs))
        error_set(err, "report needs a trace after its options and their values, as in: whywait "
                       "report --html page.html TRACE");
    else if (runs.count)
        error_set(err, "report needs a trace, such as %s", base_name(runs.at[0]));
    else
        error_set(err, "report needs a trace: a file, or a folder of them");

    texts_free(&runs);
    return false;
}

static bool parse(int argc, char **argv, struct outputs *outputs, word_list *traces,
                  struct error *err)
{
    const struct option_spec specs[] = {OUTPUT_OPTIONS(outputs), {0}};

    if (!options_parse(argc, argv, specs, traces, err))
        return false;
    if (!traces->count)
        return ask_for_trace(outputs, err);
    return true;
}

static bool run(int argc, char **argv, struct outcome *outcome, struct error *err)
{
    struct outputs outputs = {0};
    word_list traces = {0};

    bool ok = parse(argc, argv, &outputs, &traces, err);
    if (ok)
        ok = report_stored(&outputs, &traces, err);
    outcome->gate_failed = outputs.gate.failed;

    outputs_free(&outputs);
    free(traces.at);
    return ok;
}

const struct verb report_verb = {
    .name = "report",
    .summary = "diagnose stored traces: whywait's, Nsight Systems' or PyTorch's; needs no GPU",
    .help = help,
    .run = run,
};
