/* whywait order: the options. The work is in report/question.c. */
#include <stdlib.h>

#include "cli/common_options.h"
#include "cli/verbs.h"
#include "report/question.h"

/* clang-format off */
static const char help[] =
    "usage: whywait order [OPTION...] TRACE A B\n"
    "\n"
    "A and B are kernels' names, parts of names, or the FILE:LINE of a launch. With #N after it,\n"
    "one means only its Nth launch; else the answer is the most usual over all pairs.\n"
    "\n"
    QUESTION_HELP
    "\n"
    "examples:\n"
    "  whywait order whywait.solver.1 seed relax\n"
    "  whywait order whywait.solver.1 solver.cu:46 'relax#3'\n";
/* clang-format on */

enum { OPERAND_TRACE, OPERAND_A, OPERAND_B, OPERAND_COUNT };

static bool parse(int argc, char **argv, struct question *question, word_list *operands,
                  struct error *err)
{
    const struct option_spec specs[] = {QUESTION_OPTIONS(question), {0}};

    if (!options_parse(argc, argv, specs, operands, err))
        return false;
    if (operands->count != OPERAND_COUNT)
        return fail(err, "order takes a trace and two kernels; see whywait order --help");

    question->trace = operands->at[OPERAND_TRACE];
    return true;
}

static bool run(int argc, char **argv, struct outcome *outcome, struct error *err)
{
    struct question question = {0};
    word_list operands = {0};

    (void)outcome;
    bool ok = parse(argc, argv, &question, &operands, err);
    if (ok)
        ok = ask_order(&question, operands.at[OPERAND_A], operands.at[OPERAND_B], err);

    settings_free(&question.settings);
    free(operands.at);
    return ok;
}

const struct verb order_verb = {
    .name = "order",
    .summary = "say whether two kernels can overlap, and what orders them or keeps them apart",
    .help = help,
    .run = run,
};
