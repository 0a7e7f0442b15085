/* whywait diff: the options. The work is in report/stored.c. */
#include <stdlib.h>

#include "cli/common_options.h"
#include "cli/verbs.h"
#include "report/stored.h"

/* clang-format off */
static const char help[] =
    "usage: whywait diff [OPTION...] OLD NEW\n"
    "\n"
    "Each run is a trace, a folder of traces, or a report that --json wrote. Findings are paired\n"
    "by function and source text, so lines may shift. A FILE of - is standard output.\n"
    "\n"
    "  --all              also show what has not changed\n"
    "  --json FILE        write the changes as JSON\n"
    "  --sarif FILE       write what is new or worse as SARIF\n"
    "  --fail-on LEVEL    exit with 1 if something new or worse is an error, a warning or worse,\n"
    "                     or a note or worse\n"
    GATE_HELP
    DIAGNOSE_HELP
    "\n"
    "examples:\n"
    "  whywait diff whywait.solver.1 whywait.solver.2\n"
    "  whywait diff --fail-on warning baseline.json traces\n";
/* clang-format on */

enum { OPERAND_OLD, OPERAND_NEW, OPERAND_COUNT };

static bool parse(int argc, char **argv, struct outputs *outputs, word_list *operands,
                  struct error *err)
{
    const struct option_spec specs[] = {
        DIAGNOSE_OPTIONS(&outputs->settings),
        GATE_OPTIONS(outputs),
        {"--json", .value = &outputs->paths[OUTPUT_JSON]},
        {"--all", .flag = &outputs->all},
        {0},
    };

    if (!options_parse(argc, argv, specs, operands, err))
        return false;
    if (operands->count != OPERAND_COUNT)
        return fail(err, "diff needs two runs, the old and the new; see whywait diff --help");
    return true;
}

static bool run(int argc, char **argv, struct outcome *outcome, struct error *err)
{
    struct outputs outputs = {0};
    word_list operands = {0};

    bool ok = parse(argc, argv, &outputs, &operands, err);
    if (ok)
        ok = report_stored_changes(&outputs, operands.at[OPERAND_OLD], operands.at[OPERAND_NEW],
                                   err);
    outcome->gate_failed = outputs.gate.failed;

    outputs_free(&outputs);
    free(operands.at);
    return ok;
}

const struct verb diff_verb = {
    .name = "diff",
    .summary = "show the waits that came and went between two runs",
    .help = help,
    .run = run,
};
