/* Prints the probe's results as tables. The long one comes first and the conclusion last, so that
 * the conclusion is what stays on the screen. A `!` marks what departs from the model. */
#include "tools/probe/print.h"

#include <stdlib.h>
#include <string.h>

#include "base/output.h"
#include "tools/probe/compare.h"
#include "tools/probe/trials.h"

/* Rows are indented under their table's title. A verdict's column has its `!` and then its word. */
enum { INDENT = 2, LABEL_WIDTH = 42, CELL_WIDTH = 11 };
enum { MARK_WIDTH = 4, VERDICT_WIDTH = 9, VERDICT_COLUMN_WIDTH = MARK_WIDTH + VERDICT_WIDTH };

static const char *const verdict_words[] = {
    [VERDICT_UNKNOWN] = "unknown",
    [VERDICT_RETURNS] = "-",
    [VERDICT_WAITS] = "waits",
};

static const struct {
    const char *heading;
    const char *in_sentence; /* "work in ... stream" */
} busy_stream_words[BUSY_STREAM_COUNT] = {
    [BUSY_SAME] = {"the same", "the same"},
    [BUSY_BLOCKING] = {"blocking", "another blocking"},
    [BUSY_NON_BLOCKING] = {"non-blocking", "a non-blocking"},
};

static const char *const basic_figure_headings[BASIC_FIGURE_COUNT] = {
    [FIGURE_STARTUP] = "start-up", [FIGURE_ASYNCHRONOUS] = "async", [FIGURE_LAUNCH] = "launch",
    [FIGURE_QUEUE] = "queue",      [FIGURE_KERNELS] = "kernels",    [FIGURE_STREAMS] = "streams",
};

static void print_title(FILE *out, const char *title)
{
    fprintf(out, "\n%-*s", INDENT + LABEL_WIDTH, title);
}

static void print_label(FILE *out, const char *label)
{
    fprintf(out, "%*s%-*s", INDENT, "", LABEL_WIDTH, label);
}

/* Aligns to the right. printf() would pad by bytes, and "µs" has more bytes than columns. */
static void print_cell(FILE *out, const char *text)
{
    fprintf(out, "%*s%s", CELL_WIDTH - (int)text_width(text, strlen(text)), "", text);
}

static void print_device(const struct probe *probe, FILE *out)
{
    /* The driver writes 12.4 as 12040. */
    int major = probe->driver_version / 1000;
    int minor = probe->driver_version % 1000 / 10;

    print_line(out, "GPU %d: %s, %d SMs, %d copy engine%s, driver for CUDA %d.%d", probe->device,
               probe->device_name, probe->sms, probe->copy_engines, plural(probe->copy_engines),
               major, minor);
}

static void print_trial_headings(FILE *out)
{
    print_title(out, "Which calls wait");
    print_cell(out, "time on an");
    fprintf(out, "%*s", BUSY_STREAM_COUNT * VERDICT_COLUMN_WIDTH,
            "with a kernel running in a stream:");

    print_title(out, "");
    print_cell(out, "idle GPU");
    for (enum busy_stream busy = 0; busy < BUSY_STREAM_COUNT; busy++)
        fprintf(out, "%*s", VERDICT_COLUMN_WIDTH, busy_stream_words[busy].heading);
    fputc('\n', out);
}

static void print_trial(const struct probe *probe, size_t trial, FILE *out)
{
    const struct trial_result *result = &probe->trial_results[trial];

    print_label(out, trial_label(&trials[trial]).text);
    if (result->error) {
        fprintf(out, "  the driver refused it (error %u)\n", result->error);
        return;
    }

    if (result->idle_ns == UNMEASURED)
        print_cell(out, "unknown");
    else
        print_cell(out, duration(result->idle_ns).text);

    for (enum busy_stream busy = 0; busy < BUSY_STREAM_COUNT; busy++) {
        const char *mark = verdict_departs(probe, trial, busy) ? "!" : "";
        fprintf(out, "%*s%*s", MARK_WIDTH, mark, VERDICT_WIDTH,
                verdict_words[result->verdicts[busy]]);
    }
    fputc('\n', out);
}

static void print_trials(const struct probe *probe, FILE *out)
{
    bool reached_trials = probe->trial_results[0].idle_ns != UNMEASURED;
    if (!reached_trials)
        return;

    print_trial_headings(out);
    for (size_t i = 0; i < trial_count; i++)
        print_trial(probe, i, out);
}

static void print_figure(const struct probe *probe, enum figure figure, FILE *out)
{
    print_label(out, figure_infos[figure].label);
    print_cell(out, figure_text(figure, probe->main_run.figures[figure]).text);

    int64_t in_model = figure_in_model(figure);
    if (in_model != UNMEASURED)
        print_cell(out, figure_text(figure, in_model).text);

    if (figure_departs(probe, figure))
        fputs("  !", out);
    fputc('\n', out);
}

static void print_figures(const struct probe *probe, FILE *out)
{
    print_title(out, "Figures");
    print_cell(out, "here");
    print_cell(out, "model");
    fputc('\n', out);

    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        print_figure(probe, figure, out);
}

static void print_basic_figures(const char *label, const struct run *run, FILE *out)
{
    print_label(out, label);

    for (enum figure figure = 0; figure < BASIC_FIGURE_COUNT; figure++) {
        if (run->figures[figure] == UNMEASURED)
            print_cell(out, "-");
        else
            print_cell(out, figure_text(figure, run->figures[figure]).text);
    }
    fputc('\n', out);
}

static char *setting_run_label(const struct setting *setting)
{
    if (getenv(setting->name))
        return xasprintf("without %s", setting->name);
    return xasprintf("with %s=%s", setting->name, setting->value_to_try);
}

static void print_setting_runs(const struct probe *probe, FILE *out)
{
    print_title(out, "Environment");
    for (enum figure figure = 0; figure < BASIC_FIGURE_COUNT; figure++)
        print_cell(out, basic_figure_headings[figure]);
    fputc('\n', out);

    print_basic_figures("as it is", &probe->main_run, out);
    for (int i = 0; i < SETTING_COUNT; i++) {
        if (!probe->setting_runs[i].is_planned)
            continue;

        char *label = setting_run_label(&settings[i]);
        print_basic_figures(label, &probe->setting_runs[i], out);
        free(label);
    }
}

static void print_users_settings(FILE *out)
{
    bool any_is_set = false;

    for (int i = 0; i < SETTING_COUNT; i++) {
        const char *value = getenv(settings[i].name);
        if (!value)
            continue;

        print_line(out, "  Set here: %s=%s (%s)", settings[i].name, value, settings[i].effect);
        any_is_set = true;
    }

    if (!any_is_set)
        fputs("  No variable that is known to interfere is set.\n", out);
}

static void print_failure(const char *name, const struct run *run, FILE *out)
{
    if (run_failed(run))
        print_line(out, "Incomplete (%s): %s.", name, run->failure.text);
}

static void print_failures(const struct probe *probe, FILE *out)
{
    print_failure("main run", &probe->main_run, out);
    print_failure("exit", &probe->exit_run, out);
    for (int i = 0; i < SETTING_COUNT; i++)
        print_failure(settings[i].name, &probe->setting_runs[i], out);
}

static void list_departing_figures(const struct probe *probe, char **list)
{
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (figure_departs(probe, figure))
            append(list, "  %s: %s, where the model has %s\n", figure_infos[figure].label,
                   figure_text(figure, probe->main_run.figures[figure]).text,
                   figure_text(figure, figure_in_model(figure)).text);
}

static void list_departing_verdicts(const struct probe *probe, size_t trial, char **list)
{
    for (enum busy_stream busy = 0; busy < BUSY_STREAM_COUNT; busy++) {
        if (!verdict_departs(probe, trial, busy))
            continue;

        bool waits = probe->trial_results[trial].verdicts[busy] == VERDICT_WAITS;
        append(list, "  %s %s for work in %s stream\n", trial_label(&trials[trial]).text,
               waits ? "waits" : "does not wait", busy_stream_words[busy].in_sentence);
    }
}

static void print_conclusion(const struct probe *probe, FILE *out)
{
    if (!probe->main_run.figures[FIGURE_ASYNCHRONOUS]) {
        fputs("Launches are not asynchronous here: each waits for its kernel, so the rest cannot\n"
              "be measured. CUDA_LAUNCH_BLOCKING, a debugger or a profiler does that.\n",
              out);
        return;
    }

    char *departures = NULL;
    list_departing_figures(probe, &departures);
    for (size_t i = 0; i < trial_count; i++)
        list_departing_verdicts(probe, i, &departures);

    if (departures)
        fprintf(out, "This machine departs from the model (marked ! above):\n%s", departures);
    else
        fputs("All that was measured agrees with the model.\n", out);
    free(departures);
}

void probe_print(const struct probe *probe, FILE *out)
{
    print_device(probe, out);
    print_trials(probe, out);
    print_figures(probe, out);

    print_setting_runs(probe, out);
    print_users_settings(out);
    fputc('\n', out);

    print_failures(probe, out);
    print_conclusion(probe, out);
}
