/* Words the figures that several writers show. It reads a finding's data, never its words. */
#include "report/phrases.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "diagnose/significance.h"

/* Percentages are printed without decimals, so a smaller one would read "0%". */
#define MIN_PRINTED_PERCENT 0.5

/* A GPU that idles for more of the span than this was not kept busy, whatever was found. */
enum { MAX_HEALTHY_IDLE_PERCENT = 10 };

void separate(char **text, const char *separator)
{
    if (*text)
        append(text, "%s", separator);
}

double percent_of(int64_t part, int64_t whole)
{
    if (whole == 0)
        return 0;
    return 100.0 * (double)part / (double)whole;
}

const char *saving_qualifier(bool is_upper_bound)
{
    return is_upper_bound ? "up to" : "about";
}

bool has_percent_saving(const struct finding *f)
{
    return f->promises_saving && f->saving_percent >= MIN_PRINTED_PERCENT;
}

/* What comes in every step is told by the step, as the budget is. */
static bool is_told_by_step(const struct finding *f)
{
    return has_percent_saving(f) && f->step_saving_ns && comes_in_most_steps(f);
}

char *saving_phrase(const struct finding *f)
{
    if (!f->promises_saving)
        return NULL;

    if (f->part_of)
        return xasprintf("Its saving is a part of finding %u's", f->part_of);
    if (has_percent_saving(f) && has_trait(f->cause, TRAIT_HAS_NO_REMEDY))
        return xasprintf("Without it, the run would be %s shorter (%.0f%%)",
                         duration(f->saving_ns).text, f->saving_percent);
    if (is_told_by_step(f))
        return xasprintf("Saves %s %s a step (%.0f%%)", saving_qualifier(f->is_upper_bound),
                         duration(f->step_saving_ns).text, f->saving_percent);
    if (has_percent_saving(f))
        return xasprintf("Saves %s %s (%.0f%%)", saving_qualifier(f->is_upper_bound),
                         duration(f->saving_ns).text, f->saving_percent);
    if (f->saving_ns >= SIGNIFICANT_NS)
        return xasprintf("Saves only %s here", duration(f->saving_ns).text);
    return xstrdup("That gains next to nothing here");
}

char *larger_loss_phrase(const struct analysis *a)
{
    const struct finding *largest = NULL;
    int64_t largest_ns = a->shown_saving_ns;

    for (uint32_t i = 0; i < a->findings.count; i++) {
        const struct finding *f = &a->findings.at[i];

        if (f->is_shown && has_trait(f->cause, TRAIT_HAS_NO_REMEDY) && f->saving_ns > largest_ns) {
            largest = f;
            largest_ns = f->saving_ns;
        }
    }

    if (!largest)
        return NULL;
    return xasprintf("The largest loss, %s of %s, has no known remedy", duration(largest_ns).text,
                     cause_info(largest->cause)->name);
}

char *saving_alone_phrase(const struct finding *f)
{
    if (f->saving_alone_ns < SIGNIFICANT_NS)
        return NULL;
    if (!is_told_by_step(f) || !f->saving_ns)
        return xstrdup(duration(f->saving_alone_ns).text);

    double share = (double)f->saving_alone_ns / (double)f->saving_ns;
    return xasprintf("%s a step", duration((int64_t)((double)f->step_saving_ns * share)).text);
}

char *ending_phrase(const struct analysis *a)
{
    if (a->signal)
        return xasprintf("was ended by signal %d (%s)", a->signal, strsignal(a->signal));
    if (a->exit_status)
        return xasprintf("failed with status %d", a->exit_status);
    return NULL;
}

char *site_phrase(const struct finding *f)
{
    char *text = location_text(&f->site);

    /* Without a line, location_text() has named the function already. */
    if (f->site.line && f->site.function)
        append(&text, " in %s", f->site.function);
    return text;
}

char *library_phrase(const struct finding *f)
{
    char *text = NULL;

    if (f->library)
        append(&text, "%s", f->library);
    if (f->inside) {
        separate(&text, ": ");
        append(&text, "%s", f->inside);
    }
    return text;
}

/* Allocated: why finding nothing is no all-clear, or NULL if it is one. */
static char *reservation(const struct analysis *a)
{
    double idle_percent = percent_of(a->budget.idle_ns, a->budget.span_ns);

    if (a->signal)
        return xstrdup("the program did not end by itself");
    if (a->exit_status)
        return xasprintf("the program failed, with status %d", a->exit_status);
    if (a->why_incomplete)
        return xstrdup("the recording is incomplete");
    if (!a->budget.gpus)
        return xstrdup("no work on a GPU was recorded");
    if (idle_percent > MAX_HEALTHY_IDLE_PERCENT && !a->pinpointed)
        return xasprintf("the GPU was idle for %.0f%% of the time", idle_percent);
    return NULL;
}

char *health_phrase(const struct analysis *a)
{
    char *why = reservation(a);
    char *text;

    if (why && a->pinpointed)
        text = xasprintf("No failure was found, but that is no all-clear: %s", why);
    else if (a->pinpointed)
        text = xstrdup("No failure was found");
    else if (why && min_warning_ns(a->span_ns) == SIGNIFICANT_NS)
        text = xasprintf("No fix was found that gains %d ms in all, but that is no all-clear: %s",
                         (int)(SIGNIFICANT_NS / MS), why);
    else if (why)
        text = xasprintf("No fix was found that gains %d%%, but that is no all-clear: %s",
                         WARNING_PERCENT, why);
    else if (a->is_worth_fixing)
        text = xasprintf("No single fix gains %d%% of the run", WARNING_PERCENT);
    else
        text = xstrdup("No wait is worth fixing");

    free(why);
    return text;
}
