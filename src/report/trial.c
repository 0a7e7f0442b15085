/* Writes the result of `whywait try`: the times with and without --fix, and whether the program
 * behaved the same. The measured gain is the difference of the medians. */
#include "report/trial.h"

#include <stdlib.h>

#include "report/fix_summary.h"
#include "report/json.h"
#include "report/phrases.h"

static const struct {
    const char *name; /* in JSON */
    const char *phrase;
} likenesses[] = {
    [SAME] = {"same", "the same in every run"},
    [DIFFERENT] = {"different", "DIFFERENT with --fix"},
    [VARIES] = {"varies", "not comparable: it varies without --fix too"},
};

static int64_t measured_gain_ns(const struct trial_result *r)
{
    return r->times[PLAIN].median_ns - r->times[FIXED].median_ns;
}

/* Prints a row of the table, and frees its text. */
static void print_row(const struct screen *s, const char *label, char *text)
{
    char *lead = xasprintf("%-16s", label);

    screen_paragraph(s, INK_BOLD, lead, INK_PLAIN, "%s", text);
    free(lead);
    free(text);
}

static char *spread_text(const struct spread *times)
{
    return xasprintf("%s (%s to %s)", duration(times->median_ns).text, duration(times->min_ns).text,
                     duration(times->max_ns).text);
}

static char *measured_gain_text(const struct trial_result *r)
{
    const struct spread *plain = &r->times[PLAIN];
    const struct spread *fixed = &r->times[FIXED];
    int64_t gain_ns = measured_gain_ns(r);
    char *text = NULL;

    if (gain_ns < 0)
        append(&text, "none: a loss of ");
    append(&text, "%s (%.0f%%)", duration(llabs(gain_ns)).text,
           percent_of(llabs(gain_ns), plain->median_ns));

    bool ranges_overlap = plain->min_ns <= fixed->max_ns && fixed->min_ns <= plain->max_ns;
    if (ranges_overlap)
        append(&text, ", which may be noise: the ranges overlap");
    return text;
}

static char *predicted_gain_text(const struct trial_result *r)
{
    if (!r->prediction)
        return xasprintf("unknown: %s", r->no_prediction.text);

    return xasprintf("%s, for fixing all findings in the source",
                     duration(r->prediction->predicted_saving_ns).text);
}

static char *status_text(const struct trial_result *r)
{
    char *text = xstrdup(likenesses[r->status].phrase);

    if (r->status == SAME)
        append(&text, ", %d", r->first_status);
    return text;
}

static char *output_text(const struct trial_result *r)
{
    char *text = xstrdup(likenesses[r->output].phrase);

    if (r->output != SAME)
        append(&text, "; --ignore leaves out lines such as timings");
    return text;
}

void print_trial(const struct trial_result *r, FILE *out, bool all)
{
    struct screen s = screen_of(out);

    print_row(&s, "without --fix", spread_text(&r->times[PLAIN]));
    print_row(&s, "with --fix", spread_text(&r->times[FIXED]));
    print_row(&s, "measured gain", measured_gain_text(r));
    print_row(&s, "predicted gain", predicted_gain_text(r));
    print_row(&s, "exit status", status_text(r));
    print_row(&s, "output", output_text(r));

    fputc('\n', out);
    print_fixes(&s, r->fixes, all);
}

static void write_times(json *j, const char *key, const int64_t *walls_ns, int64_t runs)
{
    json_array(j, key);
    for (int64_t run = 0; run < runs; run++)
        json_integer(j, NULL, walls_ns[run]);
    json_array_end(j);
}

void write_trial(const struct trial_result *r, FILE *out)
{
    json *j = json_open(out, true);

    json_object(j, NULL);
    json_integer(j, "schema", JSON_SCHEMA);
    write_times(j, "plain_ns", r->walls_ns[PLAIN], r->runs);
    write_times(j, "fixed_ns", r->walls_ns[FIXED], r->runs);

    json_integer(j, "measured_saving_ns", measured_gain_ns(r));
    if (r->prediction)
        json_integer(j, "predicted_saving_ns", r->prediction->predicted_saving_ns);
    else
        json_null(j, "predicted_saving_ns");

    json_text(j, "status", likenesses[r->status].name);
    json_text(j, "output", likenesses[r->output].name);
    write_fixes(j, r->fixes);

    json_object_end(j);
    json_close(j);
}
