/* whywait explain: the options. The text is in report/explain.c. */
#include "report/explain.h"

#include <stdlib.h>

#include "cli/options.h"
#include "cli/verbs.h"

/* clang-format off */
static const char help[] =
    "usage: whywait explain [--markdown] [CAUSE|CALL...]\n"
    "\n"
    "A CAUSE is a name from a report. A CALL is one of CUDA, PyTorch, CuPy, JAX or Numba.\n"
    "With no word it lists the causes; --markdown prints them all as a page.\n"
    "\n"
    "examples:\n"
    "  whywait explain input-bound\n"
    "  whywait explain .item\n"
    "  whywait explain cudaMemcpyAsync\n";
/* clang-format on */

static bool explain(bool markdown, const word_list *topics, struct error *err)
{
    if (markdown)
        explain_markdown(stdout);
    else if (!topics->count)
        explain_list(stdout);

    for (uint32_t i = 0; i < topics->count; i++) {
        if (i > 0)
            putchar('\n');
        if (!explain_topic(topics->at[i], stdout, err))
            return false;
    }
    return true;
}

static bool run(int argc, char **argv, struct outcome *outcome, struct error *err)
{
    bool markdown = false;
    word_list topics = {0};
    const struct option_spec specs[] = {{"--markdown", .flag = &markdown}, {0}};

    (void)outcome;
    bool ok = options_parse(argc, argv, specs, &topics, err);
    if (ok)
        ok = explain(markdown, &topics, err);

    free(topics.at);
    return ok;
}

const struct verb explain_verb = {
    .name = "explain",
    .summary = "say what a cause means, or why a call such as .item() or cudaFree blocks",
    .help = help,
    .run = run,
};
