/* Picks the verb, prints its error if it has one, and chooses the exit code. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/freed_memory.h"
#include "base/output.h"
#include "base/progress.h"
#include "base/spelling.h"
#include "cli/verbs.h"
#include "launch/child.h"

enum {
    EXIT_GATE_FAILED = 1,
    EXIT_BAD_INPUT = 2,
    /* `run` passes on its program's status, so it fails with a rare one, as env and timeout do. */
    EXIT_RUN_FAILED = 125,
};

static void print_help(FILE *out)
{
    fputs(
        "whywait says why a CUDA program is slow: where each step's time goes, which line leaves\n"
        "the GPU idle or blocks on it, and what a fix would gain.\n\n"
        "usage: whywait [OPTION...] PROGRAM [ARG...]\n"
        "       whywait [OPTION...] SCRIPT.py|-m MODULE [ARG...]\n"
        "       whywait VERB ...\n\n",
        out);
    for (size_t i = 0; verbs[i]; i++)
        fprintf(out, "  %-8s %s\n", verbs[i]->name, verbs[i]->summary);
    fputs("\nStart with `whywait train.py` or `whywait ./app`; `whywait help run` has their "
          "options.\n"
          "`whywait help VERB` gives any verb's options and examples.\n",
          out);
}

static bool is_help_option(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* argv[0] is the verb. --help may stand anywhere before `--`. But in `whywait run ./app --help` it
 * is the program's, so for a verb that takes a command it must come first. */
static bool wants_help(const struct verb *verb, int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (is_help_option(argv[i]))
            return true;
        if (verb->takes_command || strcmp(argv[i], "--") == 0)
            break;
    }
    return false;
}

/* `maybe_verb` is a word that may have been meant as a verb, or NULL. */
static void print_error(const struct error *err, const char *maybe_verb)
{
    struct suggestion suggestion = {.typed = maybe_verb};

    for (size_t i = 0; maybe_verb && verbs[i]; i++)
        suggestion_consider(&suggestion, verbs[i]->name);

    if (suggestion.nearest && !suggestion.edits)
        print_line(stderr, "whywait: the verb comes before its options: whywait %s [OPTION...] ...",
                   suggestion.nearest);
    else if (suggestion.nearest)
        print_line(stderr, "whywait: %s; did you mean whywait %s?", err->text, suggestion.nearest);
    else
        print_line(stderr, "whywait: %s", err->text);
}

/* A shell stops its script at Ctrl-C only if the command really died of the signal. */
static void die_of_signal(int signal_number)
{
    /* A core dump of ours would overwrite the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static bool flush_stdout(struct error *err)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        return fail(err, "cannot write to standard output: %s", strerror(errno));
    return true;
}

/* Returns the exit code. `is_implied` says that the user left out the verb's name. */
static int execute(const struct verb *verb, bool is_implied, int argc, char **argv)
{
    int failure_status = verb == &run_verb ? EXIT_RUN_FAILED : EXIT_BAD_INPUT;
    struct outcome outcome = {0};
    struct error err;

    out_of_memory_status = failure_status;
    bool ok = verb->run(argc, argv, &outcome, &err);
    progress_end();
    if (ok)
        ok = flush_stdout(&err);

    if (!ok) {
        /* A mistyped verb, as in `whywait reprot x`, is taken for a program and not found. */
        bool may_be_verb = is_implied && outcome.program_status == STATUS_NOT_FOUND;

        print_error(&err, may_be_verb ? outcome.program : NULL);
    }

    if (outcome.program_signal)
        die_of_signal(outcome.program_signal);
    if (outcome.program_status)
        return outcome.program_status;
    if (!ok)
        return failure_status;
    if (outcome.gate_failed)
        return EXIT_GATE_FAILED;
    return 0;
}

/* `whywait help [TOPIC...]`, with argv[0] being "help". What is no verb may be a cause or a call.
 */
static int help(int argc, char **argv)
{
    if (argc == 1) {
        print_help(stdout);
        return 0;
    }

    const struct verb *verb = find_verb(argv[1]);
    if (!verb && argv[1][0] == '-')
        verb = verb_with_option(argv[1]);
    if (verb) {
        fputs(verb->help, stdout);
        return 0;
    }

    argv[0] = (char *)explain_verb.name;
    return execute(&explain_verb, false, argc, argv);
}

int main(int argc, char **argv)
{
    keep_freed_memory(FOR_REPLAYS);

    if (argc < 2) {
        print_help(stderr);
        return EXIT_BAD_INPUT;
    }
    if (is_help_option(argv[1])) {
        print_help(stdout);
        return 0;
    }
    if (strcmp(argv[1], "help") == 0)
        return help(argc - 1, argv + 1);
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "version") == 0) {
        puts("whywait " WHYWAIT_VERSION);
        return 0;
    }

    /* `whywait ./solver` is short for `whywait run ./solver`. */
    const struct verb *verb = find_verb(argv[1]);
    if (!verb) {
        argv[0] = (char *)run_verb.name;
        return execute(&run_verb, true, argc, argv);
    }

    if (wants_help(verb, argc - 1, argv + 1)) {
        fputs(verb->help, stdout);
        return 0;
    }
    return execute(verb, false, argc - 1, argv + 1);
}
