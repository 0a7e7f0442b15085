/* Times with and without --fix, side by side. */
#include "report/trial.h"

#include <stdlib.h>

#include "report/fix_summary.h"
#include "report/json.h"

static void print_row(const struct screen *s, const char *label, const char *text)
{
    char lead[32];
    snprintf(lead, sizeof lead, "%-16s", label);
    screen_paragraph(s, INK_BOLD, lead, INK_PLAIN, "%s", text);
}

static void print_times(const struct screen *s, const struct verdict *v)
{
    for (enum manner manner = PLAIN; manner <= FIXED; manner++) {
        char *text = xasprintf("%s (%s to %s)", duration(v->times[manner].median_ns).text,
                               duration(v->times[manner].least_ns).text,
                               duration(v->times[manner].most_ns).text);
        print_row(s, manner == PLAIN ? "without --fix" : "with --fix", text);
        free(text);
    }
    int64_t gain_ns = v->times[PLAIN].median_ns - v->times[FIXED].median_ns;
    char *text = xasprintf(
        "%s%s (%.0f%%)", gain_ns < 0 ? "none: a loss of " : "", duration(llabs(gain_ns)).text,
        100.0 * (double)llabs(gain_ns) / (double)max64(1, v->times[PLAIN].median_ns));
    if (v->times[PLAIN].least_ns <= v->times[FIXED].most_ns &&
        v->times[FIXED].least_ns <= v->times[PLAIN].most_ns)
        append(&text, ", which may be noise: the ranges overlap");
    print_row(s, "measured gain", text);
    free(text);
    text = v->prediction ? xasprintf("%s, for fixing all findings in the source",
                                     duration(v->prediction->predicted_saving_ns).text)
                         : xasprintf("unknown: %s", v->no_prediction.text);
    print_row(s, "predicted gain", text);
    free(text);
}

void print_trial(const struct verdict *v, FILE *out, bool all)
{
    static const char *const verdicts[] = {[SAME] = "the same in every run",
                                           [DIFFERENT] = "DIFFERENT with --fix",
                                           [VARIES] =
                                               "not comparable: it varies without --fix too"};
    struct screen s = screen_of(out);
    print_times(&s, v);
    char *text = xstrdup(verdicts[v->status]);
    if (v->status == SAME)
        append(&text, ", %d", v->first_status);
    print_row(&s, "exit status", text);
    free(text);
    text = xasprintf("%s%s", verdicts[v->output],
                     v->output == SAME ? "" : "; --ignore leaves out lines such as timings");
    print_row(&s, "output", text);
    free(text);
    fputc('\n', out);
    print_fixes(&s, v->fixes, all);
}

void write_trial(const struct verdict *v, FILE *out)
{
    static const char *const likeness_names[] = {"same", "different", "varies"};
    json *j = json_open(out, true);
    json_object(j, NULL);
    json_integer(j, "schema", JSON_SCHEMA);
    for (enum manner manner = PLAIN; manner <= FIXED; manner++) {
        json_array(j, manner == PLAIN ? "plain_ns" : "fixed_ns");
        for (int round = 0; round < v->runs; round++)
            json_integer(j, NULL, v->walls_ns[manner][round]);
        json_array_end(j);
    }
    json_integer(j, "measured_saving_ns", v->times[PLAIN].median_ns - v->times[FIXED].median_ns);
    if (v->prediction)
        json_integer(j, "predicted_saving_ns", v->prediction->predicted_saving_ns);
    else
        json_null(j, "predicted_saving_ns");
    json_text(j, "status", likeness_names[v->status]);
    json_text(j, "output", likeness_names[v->output]);
    write_fixes(j, v->fixes);
    json_object_end(j);
    json_close(j);
}
