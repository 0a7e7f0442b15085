/* The probe's results for a terminal. The long table comes first, so that the verdict stays in
 * sight. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "tools/probe/compare.h"
#include "tools/probe/trials.h"

enum { LABEL_WIDTH = 42, CELL_WIDTH = 11 };

/* printf pads by bytes, and "µs" has one too many. */
static void print_cell(FILE *out, const char *text)
{
    fprintf(out, "%*s%s", CELL_WIDTH - (int)text_width(text, strlen(text)), "", text);
}

static void print_clean(FILE *out, const char *text)
{
    char *clean = as_printable(text);
    fputs(clean, out);
    free(clean);
}

static void print_trial(const struct probe *probe, size_t trial, FILE *out)
{
    static const char *const words[] = {
        [VERDICT_UNKNOWN] = "unknown", [VERDICT_RETURNS] = "-", [VERDICT_WAITS] = "waits"};
    const struct blocking *result = &probe->blocking[trial];
    fprintf(out, "  %-*s", LABEL_WIDTH, trial_label(&trials[trial]).text);
    if (result->refusal) {
        fprintf(out, "  the driver refused it (error %d)\n", result->refusal);
        return;
    }
    print_cell(out, figure_text(FIGURE_LAUNCH, result->idle_ns).text);
    for (enum pending pending = 0; pending < PENDING_COUNT; pending++)
        fprintf(out, "%s%*s", verdict_departs(probe, trial, pending) ? "   !" : "    ",
                CELL_WIDTH - 2, words[result->verdicts[pending]]);
    fputc('\n', out);
}

static void print_trials(const struct probe *probe, FILE *out)
{
    if (probe->blocking[0].idle_ns == UNMEASURED)
        return;
    fprintf(out, "\n%-*s%11s%39s\n%*s%11s%13s%13s%13s\n", LABEL_WIDTH + 2, "Which calls wait",
            "time on an", "with a kernel running in a stream:", LABEL_WIDTH + 2, "", "idle GPU",
            "the same", "blocking", "non-blocking");
    for (size_t i = 0; i < trial_count; i++)
        print_trial(probe, i, out);
}

static void print_figures(const struct probe *probe, FILE *out)
{
    fprintf(out, "\n%-*s%11s%11s\n", LABEL_WIDTH + 2, "Figures", "here", "model");
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        fprintf(out, "  %-*s", LABEL_WIDTH, figure_infos[figure].label);
        print_cell(out, figure_text(figure, probe->plain.figures[figure]).text);
        if (figure_in_model(figure) != UNMEASURED)
            print_cell(out, figure_text(figure, figure_in_model(figure)).text);
        fputs(figure_departs(probe, figure) ? "  !\n" : "\n", out);
    }
}

static void print_run(const char *label, const struct run *run, FILE *out)
{
    fprintf(out, "  %-*s", LABEL_WIDTH, label);
    for (enum figure figure = 0; figure < BASIC_FIGURE_COUNT; figure++) {
        int64_t value = run->figures[figure];
        print_cell(out, value == UNMEASURED ? "-" : figure_text(figure, value).text);
    }
    fputc('\n', out);
}

static char *toggle_label(const struct setting *setting)
{
    return getenv(setting->name) ? xasprintf("without %s", setting->name)
                                 : xasprintf("with %s=%s", setting->name, setting->tried);
}

static void print_toggles(const struct probe *probe, FILE *out)
{
    fprintf(out, "\n%-*s%11s%11s%11s%11s%11s%11s\n", LABEL_WIDTH + 2, "Environment", "start-up",
            "async", "launch", "queue", "kernels", "streams");
    print_run("as it is", &probe->plain, out);
    for (int i = 0; i < SETTING_COUNT; i++) {
        if (!probe->toggled[i].wanted)
            continue;
        char *label = toggle_label(&settings[i]);
        print_run(label, &probe->toggled[i], out);
        free(label);
    }
}

static void print_settings(FILE *out)
{
    bool any = false;
    for (int i = 0; i < SETTING_COUNT; i++) {
        const char *value = getenv(settings[i].name);
        if (!value)
            continue;
        fprintf(out, "  Set here: %s=", settings[i].name);
        print_clean(out, value);
        fprintf(out, " (%s)\n", settings[i].effect);
        any = true;
    }
    if (!any)
        fputs("  No variable that is known to interfere is set.\n", out);
}

static void print_trouble(const char *what, const struct run *run, FILE *out)
{
    if (!run->trouble.text[0])
        return;
    fprintf(out, "Incomplete (%s): ", what);
    print_clean(out, run->trouble.text);
    fputs(".\n", out);
}

static void print_troubles(const struct probe *probe, FILE *out)
{
    print_trouble("main run", &probe->plain, out);
    print_trouble("exit", &probe->exiting, out);
    for (int i = 0; i < SETTING_COUNT; i++)
        print_trouble(settings[i].name, &probe->toggled[i], out);
}

static void list_departed_calls(const struct probe *probe, char **list)
{
    static const char *const places[PENDING_COUNT] = {"the same", "another blocking",
                                                      "a non-blocking"};
    for (size_t i = 0; i < trial_count; i++)
        for (enum pending pending = 0; pending < PENDING_COUNT; pending++)
            if (verdict_departs(probe, i, pending))
                append(list, "  %s %s for work in %s stream\n", trial_label(&trials[i]).text,
                       probe->blocking[i].verdicts[pending] == VERDICT_WAITS ? "waits"
                                                                             : "does not wait",
                       places[pending]);
}

static void print_verdict(const struct probe *probe, FILE *out)
{
    if (!probe->plain.figures[FIGURE_ASYNCHRONOUS]) {
        fputs("Launches are not asynchronous here: each waits for its kernel, so the rest cannot\n"
              "be measured. CUDA_LAUNCH_BLOCKING, a debugger or a profiler does that.\n",
              out);
        return;
    }
    char *list = NULL;
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (figure_departs(probe, figure))
            append(&list, "  %s: %s, where the model has %s\n", figure_infos[figure].label,
                   figure_text(figure, probe->plain.figures[figure]).text,
                   figure_text(figure, figure_in_model(figure)).text);
    list_departed_calls(probe, &list);
    if (list)
        fprintf(out, "This machine departs from the model (marked ! above):\n%s", list);
    else
        fputs("All that was measured agrees with the model.\n", out);
    free(list);
}

void probe_print(const struct probe *probe, FILE *out)
{
    fprintf(out, "GPU %d: ", probe->device);
    print_clean(out, probe->device_name);
    fprintf(out, ", %d SMs, %d copy engine%s, driver for CUDA %d.%d\n", probe->sms,
            probe->copy_engines, plural(probe->copy_engines), probe->driver_version / 1000,
            probe->driver_version % 1000 / 10);
    print_trials(probe, out);
    print_figures(probe, out);
    print_toggles(probe, out);
    print_settings(out);
    fputc('\n', out);
    print_troubles(probe, out);
    print_verdict(probe, out);
}
