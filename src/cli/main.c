/* Picks the verb, prints its error if it has one, and chooses the exit code. */
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/options.h"
#include "cli/verbs.h"

enum { EXIT_GATE = 1, EXIT_BAD_INPUT = 2, EXIT_OWN_FAILURE = 125, EXIT_NOT_FOUND = 127 };

/* The first is the one that needs no name. */
static const struct verb *const verbs[] = {
    &run_verb,  &try_verb,     &report_verb, &replay_verb, &order_verb,
    &diff_verb, &explain_verb, &probe_verb,  &layout_verb,
};

static void print_help(FILE *out)
{
    fputs("whywait says where a CUDA program's host waited for the GPU, why, what a fix would\n"
          "gain, and what failed unseen.\n\n"
          "usage: whywait [OPTION...] PROGRAM [ARG...]\n"
          "       whywait VERB ...\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        fprintf(out, "  %-8s %s\n", verbs[i]->name, verbs[i]->summary);
    fputs("\n`whywait VERB --help` gives a verb's options and examples.\n", out);
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* After a program's name the word is the program's, so for those verbs it must come first. */
static bool wants_help(const struct verb *verb, int argc, char **argv)
{
    int end = verb == &run_verb || verb == &try_verb ? (int)min64(argc, 3) : argc;
    for (int i = 2; i < end && strcmp(argv[i], "--") != 0; i++)
        if (asks_for_help(argv[i]))
            return true;
    return false;
}

static const struct verb *find_verb(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (strcmp(verbs[i]->name, name) == 0)
            return verbs[i];
    return NULL;
}

/* A mistyped verb is taken for a program, and not found. */
static void suggest_verb(const char *word, struct error *err)
{
    const char *nearest = NULL;
    for (size_t i = 0, best = 0; i < COUNT_OF(verbs); i++)
        if (is_nearer(word, verbs[i]->name, &best))
            nearest = verbs[i]->name;
    if (nearest)
        error_set(err, "%s; did you mean whywait %s?", err->text, nearest);
}

/* A shell stops its script only if the command really died of the signal. */
static void die_as_program_did(int signal_number)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* the core to keep is the program's */
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static int perform(const struct verb *verb, int argc, char **argv)
{
    struct outcome outcome = {0};
    struct error err;
    int failure = verb == verbs[0] ? EXIT_OWN_FAILURE : EXIT_BAD_INPUT;
    out_of_memory_status = failure;
    bool done = verb->run(argc, argv, &outcome, &err);
    progress_end();
    if (done && (fflush(stdout) != 0 || ferror(stdout)))
        done = fail(&err, "cannot write to standard output: %s", strerror(errno));
    if (!done && outcome.program_status == EXIT_NOT_FOUND && argv[0] == verb->name)
        suggest_verb(argv[1], &err);
    if (!done) {
        char *text = as_printable(err.text);
        fprintf(stderr, "whywait: %s\n", text);
        free(text);
    }
    if (outcome.program_signal)
        die_as_program_did(outcome.program_signal);
    if (outcome.program_status)
        return outcome.program_status;
    if (!done)
        return failure;
    return outcome.gate_failed ? EXIT_GATE : 0;
}

int main(int argc, char **argv)
{
    /* Each replay frees what the next one allocates, and the kernel would clear it each time. */
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    if (argc < 2 || asks_for_help(argv[1])) {
        print_help(argc < 2 ? stderr : stdout);
        return argc < 2 ? EXIT_BAD_INPUT : 0;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("whywait " WHYWAIT_VERSION);
        return 0;
    }
    const struct verb *verb = find_verb(argv[1]);
    if (!verb) {
        argv[0] = (char *)verbs[0]->name;
        return perform(verbs[0], argc, argv);
    }
    if (wants_help(verb, argc, argv)) {
        fputs(verb->help, stdout);
        return 0;
    }
    return perform(verb, argc - 1, argv + 1);
}
