/* whywait try: measures what --fix gains, and checks that it changes nothing. */
#include <errno.h>
#include <fcntl.h>
#include <regex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/outputs.h"
#include "job/workers.h"
#include "launch/child.h"
#include "launch/fix.h"
#include "launch/inject.h"
#include "report/trial.h"
#include "wire/trace_format.h"

struct result {
    int64_t status;
    uint64_t output; /* a hash */
};

struct trial {
    word_list command; /* ends with NULL */
    struct fix fix;
    struct outputs outputs;
    double timeout_s;
    bool ignores;
    regex_t ignored;

    struct result results[FIXED + 1][MAX_RUNS];
    struct verdict verdict;
};

static bool read_request(int argc, char **argv, struct trial *t, struct error *err)
{
    const char *runs = "3", *timeout = NULL, *ignored = NULL;
    const struct option_spec specs[] = {
        FIX_OPTIONS(&t->fix),
        {"--runs", .value = &runs},
        {"--ignore", .value = &ignored},
        {"--timeout", .value = &timeout},
        {"--json", .value = &t->outputs.paths[OUTPUT_JSON]},
        {"--all", .flag = &t->outputs.all},
        {0},
    };
    if (!options_parse(argc, argv, specs, true, &t->command, err) ||
        !option_integer("--runs", runs, 1, MAX_RUNS, &t->verdict.runs, err) ||
        (timeout && !option_number("--timeout", timeout, 0.001, 1e9, &t->timeout_s, err)))
        return false;
    if (!t->command.count)
        return fail(err, "try needs a program; see whywait try --help");
    VEC_PUSH(&t->command, NULL);
    if (!spares_command(t->outputs.paths[OUTPUT_JSON], t->command.at, err))
        return false;
    t->ignores =
        ignored && regcomp(&t->ignored, ignored, REG_EXTENDED | REG_NOSUB | REG_NEWLINE) == 0;
    return t->ignores || !ignored ||
           fail(err, "--ignore takes an extended regular expression, not '%s'", ignored);
}

static texts saved_environment(void)
{
    texts saved = {0};
    for (char **setting = environ; setting && *setting; setting++)
        VEC_PUSH(&saved, xstrdup(*setting));
    return saved;
}

static void restore_environment(texts *saved)
{
    clearenv();
    for (uint32_t i = 0; i < saved->count; i++) {
        char *value = strchr(saved->at[i], '=');
        if (value) {
            *value = '\0';
            setenv(saved->at[i], value + 1, false);
        }
    }
    texts_free(saved);
}

/* The program inherits our descriptors, so ours are changed while it runs. */
static bool run_into(const struct trial *t, int output, struct run_end *end, struct error *err)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC), ours[3];
    if (nothing < 0)
        return fail(err, "cannot open /dev/null: %s", strerror(errno));
    fflush(NULL);
    for (int i = 0; i < 3; i++) {
        ours[i] = fcntl(i, F_DUPFD_CLOEXEC, 3);
        dup2(i == STDOUT_FILENO ? output : nothing, i);
    }
    bool done = child_run((char *const *)t->command.at, t->timeout_s, end, err);
    for (int i = 0; i < 3; i++) {
        dup2(ours[i], i);
        close(ours[i]);
    }
    close(nothing);
    if (done && end->timed_out)
        return fail(err, "%s did not end within --timeout", t->command.at[0]);
    bool stopped = end->signal == SIGINT || end->signal == SIGTERM || end->signal == SIGHUP;
    return done && (!stopped || fail(err, "%s was stopped", t->command.at[0]));
}

static uint64_t hash_lines(const struct trial *t, FILE *output)
{
    uint64_t hash = 0;
    char *line = NULL;
    size_t room = 0;
    rewind(output);
    for (ssize_t bytes; (bytes = getline(&line, &room, output)) > 0;)
        if (!t->ignores || regexec(&t->ignored, line, 0, NULL, 0) != 0)
            hash = hash_bytes(hash, line, (size_t)bytes);
    free(line);
    return hash;
}

/* Uses the environment as it is. */
static bool run_once(const struct trial *t, struct result *result, int64_t *wall_ns,
                     struct run_end *end, struct error *err)
{
    FILE *output = tmpfile();
    if (!output)
        return fail(err, "cannot create a file for the program's output: %s", strerror(errno));
    fcntl(fileno(output), F_SETFD, FD_CLOEXEC);
    int64_t start_ns = monotonic_ns();
    bool done = run_into(t, fileno(output), end, err);
    if (done) {
        *result = (struct result){end->status, hash_lines(t, output)};
        *wall_ns = end->at_ns - start_ns;
    }
    fclose(output);
    return done;
}

/* It also warms the caches. A machine that cannot record can still measure. */
static bool predict(struct trial *t, struct error *err)
{
    texts environment = saved_environment();
    char *prefix = xasprintf("%s/trace", t->fix.folder);
    struct run_end end;
    bool records = inject_recorder(prefix, false, &t->verdict.no_prediction);
    bool done = run_once(t, &(struct result){0}, &(int64_t){0}, &end, err);
    restore_environment(&environment);
    texts files = files_in(t->fix.folder, "trace", TRACE_SUFFIX);
    if (done && records && !files.count)
        error_set(&t->verdict.no_prediction, "%s never started CUDA", t->command.at[0]);
    else if (done && records)
        t->verdict.prediction =
            job_analyse(&files, &t->outputs.judging.options, &end, &t->verdict.no_prediction);
    texts_free(&files);
    free(prefix);
    return done;
}

static bool run_pair(struct trial *t, int round, struct error *err)
{
    struct run_end end;
    if (!run_once(t, &t->results[PLAIN][round], &t->verdict.walls_ns[PLAIN][round], &end, err))
        return false;
    texts environment = saved_environment();
    fix_inject(&t->fix);
    bool done =
        run_once(t, &t->results[FIXED][round], &t->verdict.walls_ns[FIXED][round], &end, err);
    restore_environment(&environment);
    fixes_free(t->verdict.fixes);
    t->verdict.fixes = fix_collect(&t->fix, NULL, NULL);
    return done;
}

static void liken(enum likeness *likeness, enum manner manner, bool same)
{
    if (!same && *likeness != VARIES)
        *likeness = manner == PLAIN ? VARIES : DIFFERENT;
}

static int compare_times(const void *left, const void *right)
{
    return compare64(*(const int64_t *)left, *(const int64_t *)right);
}

static struct spread spread_of(const int64_t *walls_ns, int64_t runs)
{
    int64_t ns[MAX_RUNS];
    sort(memcpy(ns, walls_ns, sizeof ns), (size_t)runs, sizeof *ns, compare_times);
    return (struct spread){ns[0], (ns[(runs - 1) / 2] + ns[runs / 2]) / 2, ns[runs - 1]};
}

static void compare_runs(struct trial *t)
{
    const struct result *first = &t->results[PLAIN][0];
    struct verdict *v = &t->verdict;
    for (enum manner manner = PLAIN; manner <= FIXED; manner++) {
        for (int round = 0; round < v->runs; round++) {
            liken(&v->status, manner, t->results[manner][round].status == first->status);
            liken(&v->output, manner, t->results[manner][round].output == first->output);
        }
        v->times[manner] = spread_of(v->walls_ns[manner], v->runs);
    }
    v->first_status = (int)first->status;
}

static bool save(const struct trial *t, const char *path, struct error *err)
{
    FILE *out = output_open(path, err);
    if (out)
        write_trial(&t->verdict, out);
    return out && output_close(out, path, err);
}

static bool hold_trial(struct trial *t, struct outcome *outcome, struct error *err)
{
    const char *path = t->outputs.paths[OUTPUT_JSON];
    int runs = (int)t->verdict.runs;
    print_line(is_stdout(path) ? stderr : stdout,
               "whywait: this runs %s %d times: once recorded, then %d without and %d with --fix, "
               "in turn.",
               t->command.at[0], 2 * runs + 1, runs, runs);
    if (!predict(t, err))
        return false;
    for (int round = 0; round < runs; round++)
        if (!run_pair(t, round, err))
            return false;
    compare_runs(t);
    outcome->gate_failed = t->verdict.status == DIFFERENT || t->verdict.output == DIFFERENT;
    if (!is_stdout(path))
        print_trial(&t->verdict, stdout, t->outputs.all);
    return !path || save(t, path, err);
}

static bool try_program(int argc, char **argv, struct outcome *outcome, struct error *err)
{
    struct trial t = {.fix.list = USUAL_REMEDIES};
    bool done = read_request(argc, argv, &t, err) && outputs_prepare(&t.outputs, NULL, err) &&
                fix_prepare(&t.fix, t.command.at[0], err) && hold_trial(&t, outcome, err);
    if (t.ignores)
        regfree(&t.ignored);
    analysis_free(t.verdict.prediction);
    fixes_free(t.verdict.fixes);
    fix_free(&t.fix);
    outputs_free(&t.outputs);
    free(t.command.at);
    return done;
}

const struct verb try_verb = {
    "try",
    "run a program several times, to measure what --fix gains",
    "usage: whywait try [OPTION...] [--] PROGRAM [ARG...]\n\n"
    "Runs the program once recorded, then with and without --fix in turn, with no input and its\n"
    "output hidden. Exits with 1 if --fix changed its exit status or its output.\n\n" FIX_HELP
    "  --runs N           of each kind (default: 3)\n"
    "  --ignore REGEX     do not compare the lines that match\n"
    "  --timeout SECONDS  give up if a run takes longer\n"
    "  --all              list every site\n"
    "  --json FILE        write the result as JSON\n"
    "\nexample:\n"
    "  whywait try --ignore '^elapsed' -- ./solver input.dat\n",
    try_program,
};
