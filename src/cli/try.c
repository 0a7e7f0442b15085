/* whywait try: measures what --fix gains, and checks that it changes nothing. */
#include <errno.h>
#include <fcntl.h>
#include <regex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/child.h"
#include "cli/fix.h"
#include "cli/inject.h"
#include "cli/outputs.h"
#include "report/fixes.h"
#include "trace/format.h"

enum { MOST_RUNS = 100 };
enum manner { PLAIN, FIXED };

struct result {
    int64_t wall_ns;
    int64_t status;
    uint64_t output; /* a hash */
};

/* VARIES: the plain runs differ among themselves, so nothing follows from a difference. */
enum likeness { SAME, DIFFERENT, VARIES };
static const char *const likeness_names[] = {"same", "different", "varies"};

struct trial {
    word_list command; /* ends with NULL */
    struct fix fix;
    struct outputs outputs;
    int runs;
    double timeout_s;
    bool ignores;
    regex_t ignored;

    struct result results[FIXED + 1][MOST_RUNS];
    int64_t walls_ns[FIXED + 1][MOST_RUNS]; /* sorted */
    enum likeness status, output;
    struct analysis *prediction;
    struct error no_prediction;
    struct fixes *fixes; /* of the last run */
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
    double count;
    if (!options_parse(argc, argv, specs, true, &t->command, err) ||
        !option_number("--runs", runs, 1, MOST_RUNS, &count, err) ||
        (timeout && !option_number("--timeout", timeout, 0.001, 1e9, &t->timeout_s, err)))
        return false;
    t->runs = (int)count;
    if (t->runs != count)
        return fail(err, "--runs takes a whole number, not '%s'", runs);
    if (!t->command.count)
        return fail(err, "try needs a program; see whywait try --help");
    VEC_PUSH(&t->command, NULL);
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
static bool run_once(const struct trial *t, struct result *result, struct run_end *end,
                     struct error *err)
{
    FILE *output = tmpfile();
    if (!output)
        return fail(err, "cannot create a file for the program's output: %s", strerror(errno));
    fcntl(fileno(output), F_SETFD, FD_CLOEXEC);
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);
    bool done = run_into(t, fileno(output), end, err);
    if (done)
        *result = (struct result){end->at_ns - (start.tv_sec * INT64_C(1000000000) + start.tv_nsec),
                                  end->status, hash_lines(t, output)};
    fclose(output);
    return done;
}

/* It also warms the caches. A machine that cannot record can still measure. */
static bool predict(struct trial *t, struct error *err)
{
    texts environment = saved_environment();
    char *prefix = xasprintf("%s/trace", t->fix.folder);
    struct run_end end;
    bool records = inject_recorder(prefix, false, &t->no_prediction);
    bool done = run_once(t, &(struct result){0}, &end, err);
    restore_environment(&environment);
    texts files = files_in(t->fix.folder, "trace", TRACE_SUFFIX);
    if (done && records && !files.count)
        error_set(&t->no_prediction, "%s never started CUDA", t->command.at[0]);
    else if (done && records)
        t->prediction =
            inputs_analyse(&files, &t->outputs.judging.options, &end, &t->no_prediction);
    texts_free(&files);
    free(prefix);
    return done;
}

static bool run_pair(struct trial *t, int round, struct error *err)
{
    struct run_end end;
    if (!run_once(t, &t->results[PLAIN][round], &end, err))
        return false;
    texts environment = saved_environment();
    fix_inject(&t->fix);
    bool done = run_once(t, &t->results[FIXED][round], &end, err);
    restore_environment(&environment);
    fixes_free(t->fixes);
    t->fixes = fix_collect(&t->fix, NULL, NULL);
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

static void compare_runs(struct trial *t)
{
    const struct result *first = &t->results[PLAIN][0];
    for (enum manner manner = PLAIN; manner <= FIXED; manner++) {
        for (int round = 0; round < t->runs; round++) {
            const struct result *result = &t->results[manner][round];
            liken(&t->status, manner, result->status == first->status);
            liken(&t->output, manner, result->output == first->output);
            t->walls_ns[manner][round] = result->wall_ns;
        }
        sort(t->walls_ns[manner], (size_t)t->runs, sizeof(int64_t), compare_times);
    }
}

static int64_t median_ns(const struct trial *t, enum manner manner)
{
    return (t->walls_ns[manner][(t->runs - 1) / 2] + t->walls_ns[manner][t->runs / 2]) / 2;
}

static void print_row(const struct screen *s, const char *label, const char *text)
{
    char lead[32];
    snprintf(lead, sizeof lead, "%-16s", label);
    screen_paragraph(s, INK_BOLD, lead, INK_PLAIN, "%s", text);
}

static void print_times(const struct screen *s, const struct trial *t)
{
    int last = t->runs - 1;
    for (enum manner manner = PLAIN; manner <= FIXED; manner++) {
        char *text = xasprintf("%s (%s to %s)", duration(median_ns(t, manner)).text,
                               duration(t->walls_ns[manner][0]).text,
                               duration(t->walls_ns[manner][last]).text);
        print_row(s, manner == PLAIN ? "without --fix" : "with --fix", text);
        free(text);
    }
    int64_t gain_ns = median_ns(t, PLAIN) - median_ns(t, FIXED);
    char *text = xasprintf("%s%s (%.0f%%)", gain_ns < 0 ? "none: a loss of " : "",
                           duration(llabs(gain_ns)).text,
                           100.0 * (double)llabs(gain_ns) / (double)max64(1, median_ns(t, PLAIN)));
    if (t->walls_ns[PLAIN][0] <= t->walls_ns[FIXED][last] &&
        t->walls_ns[FIXED][0] <= t->walls_ns[PLAIN][last])
        append(&text, ", which may be noise: the ranges overlap");
    print_row(s, "measured gain", text);
    free(text);
    text = t->prediction ? xasprintf("%s, for fixing all findings in the source",
                                     duration(t->prediction->predicted_saving_ns).text)
                         : xasprintf("unknown: %s", t->no_prediction.text);
    print_row(s, "predicted gain", text);
    free(text);
}

static void print_trial(const struct trial *t)
{
    static const char *const verdicts[] = {[SAME] = "the same in every run",
                                           [DIFFERENT] = "DIFFERENT with --fix",
                                           [VARIES] =
                                               "not comparable: it varies without --fix too"};
    struct screen s = screen_of(stdout);
    print_times(&s, t);
    char *text = xstrdup(verdicts[t->status]);
    if (t->status == SAME)
        append(&text, ", %d", (int)t->results[PLAIN][0].status);
    print_row(&s, "exit status", text);
    free(text);
    text = xasprintf("%s%s", verdicts[t->output],
                     t->output == SAME ? "" : "; --ignore leaves out lines such as timings");
    print_row(&s, "output", text);
    free(text);
    putchar('\n');
    print_fixes(&s, t->fixes, t->outputs.all);
}

static bool write_trial(const struct trial *t, const char *path, struct error *err)
{
    FILE *out = output_open(path, err);
    if (!out)
        return false;
    json *j = json_open(out, true);
    json_object(j, NULL);
    json_integer(j, "schema", 1);
    for (enum manner manner = PLAIN; manner <= FIXED; manner++) {
        json_array(j, manner == PLAIN ? "plain_ns" : "fixed_ns");
        for (int round = 0; round < t->runs; round++)
            json_integer(j, NULL, t->results[manner][round].wall_ns);
        json_array_end(j);
    }
    json_integer(j, "measured_saving_ns", median_ns(t, PLAIN) - median_ns(t, FIXED));
    if (t->prediction)
        json_integer(j, "predicted_saving_ns", t->prediction->predicted_saving_ns);
    else
        json_null(j, "predicted_saving_ns");
    json_text(j, "status", likeness_names[t->status]);
    json_text(j, "output", likeness_names[t->output]);
    write_fixes(j, t->fixes);
    json_object_end(j);
    json_close(j);
    return output_close(out, path, err);
}

static bool hold_trial(struct trial *t, struct outcome *outcome, struct error *err)
{
    const char *path = t->outputs.paths[OUTPUT_JSON];
    print_line(is_stdout(path) ? stderr : stdout,
               "whywait: this runs %s %d times: once recorded, then %d without and %d with --fix, "
               "in turn.",
               t->command.at[0], 2 * t->runs + 1, t->runs, t->runs);
    if (!predict(t, err))
        return false;
    for (int round = 0; round < t->runs; round++)
        if (!run_pair(t, round, err))
            return false;
    compare_runs(t);
    outcome->gate_failed = t->status == DIFFERENT || t->output == DIFFERENT;
    if (!is_stdout(path))
        print_trial(t);
    return !path || write_trial(t, path, err);
}

static bool try_program(int argc, char **argv, struct outcome *outcome, struct error *err)
{
    struct trial t = {.fix.list = USUAL_REMEDIES};
    bool done = read_request(argc, argv, &t, err) && outputs_prepare(&t.outputs, NULL, err) &&
                fix_prepare(&t.fix, t.command.at[0], err) && hold_trial(&t, outcome, err);
    if (t.ignores)
        regfree(&t.ignored);
    analysis_free(t.prediction);
    fixes_free(t.fixes);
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
    "output hidden. Exits with 1 if --fix changed its exit status or its standard "
    "output.\n\n" FIX_HELP "  --runs N           of each kind (default: 3)\n"
    "  --ignore REGEX     do not compare the lines that match\n"
    "  --timeout SECONDS  give up if a run takes longer\n"
    "  --all              list every site\n"
    "  --json FILE        write the result as JSON\n"
    "\nexample:\n"
    "  whywait try --ignore '^elapsed' -- ./solver input.dat\n",
    try_program,
};
